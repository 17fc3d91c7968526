//! `cl!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, Pat};

use crate::body::{Context, Held, Translator, peeled};
use crate::tokens::{generate, runtime};
use crate::types::erased;

pub fn expand(input: TokenStream) -> TokenStream {
    translate(input).unwrap_or_else(|errors| {
        let errors = errors.into_iter().map(Error::into_compile_error);
        quote!({ #(#errors)* })
    })
}

fn translate(input: TokenStream) -> syn::Result<TokenStream> {
    let input: Expr = syn::parse2(input)?;
    let (runtime, mut translator) = (runtime(), Translator::new(Context::Closure));
    let closure = match peeled(&input) {
        Expr::Closure(closure) => closure.clone(),
        Expr::Path(path) => match translator.closure_around(path) {
            Some(closure) => closure,
            None => {
                let twin = translator.twin_of(path);
                let function =
                    generate!(path => __cl::Twin::outer(#twin, ::core::cfg!(debug_assertions)));
                return translator.finish_outside(function);
            }
        },
        _ => {
            return Err(Error::new_spanned(
                input,
                "`cl!` takes a closure, or the name of a function",
            ));
        }
    };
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
        translator.end_parameter(bindings.len() == 1);
    }
    let closure = translator.with_iterator_flattened(&closure);
    let result = translator.closure_body(&closure);
    let body = translator.finish(quote!(#(#bindings)* #result))?;
    let capture = closure.capture;
    Ok(quote!(#capture |#(#parameters),*| #body))
}
