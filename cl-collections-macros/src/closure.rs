//! `cl!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, Pat};

use crate::body::{Context, Held, Translator, peeled, with_iterator_flattened};
use crate::tokens::{erased, generate, runtime};

pub fn expand(input: TokenStream) -> TokenStream {
    translate(input).unwrap_or_else(|errors| {
        let errors = errors.into_iter().map(Error::into_compile_error);
        quote!({ #(#errors)* })
    })
}

fn translate(input: TokenStream) -> syn::Result<TokenStream> {
    let input: Expr = syn::parse2(input)?;
    let Expr::Closure(closure) = peeled(&input) else {
        return Err(Error::new_spanned(input, "`cl!` takes a closure, such as `cl!(|x| f(x))`"));
    };

    let runtime = runtime();
    let mut translator = Translator::new(Context::Closure);
    translator.refuse_conditional_code(&input);
    let (mut parameters, mut bindings) = (Vec::new(), Vec::new());
    for pattern in &closure.inputs {
        let name = translator.temporary();
        parameters.push(match pattern {
            Pat::Type(typed) => {
                let ty = erased(&typed.ty);
                generate!(typed.ty => #name: <#ty as #runtime::Element>::Sym)
            }
            _ => quote!(#name),
        });
        let value = generate!(pattern => __cl::pack(#name));
        bindings.push(translator.irrefutable(pattern, value, &Held::Value));
    }
    let result = translator.closure_body(&with_iterator_flattened(closure));
    let body = translator.finish(quote!(#(#bindings)* #result))?;
    let capture = closure.capture;
    Ok(quote!(#capture |#(#parameters),*| #body))
}
