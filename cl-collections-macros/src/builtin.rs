//! `#[builtin(Trait)]`, for the library's own `impl Val<X>` blocks: declares `Trait` on `X` with
//! a twin of each method, so that `cl!` finds it as it finds those of a `#[cl_fn]` block.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    FnArg, GenericArgument, Ident, ImplItem, ImplItemFn, ItemImpl, PathArguments, ReturnType,
};
use syn::{Type, TypeParamBound, Visibility, parse_quote};

use crate::tokens::{argument_of, twin};

pub fn expand(name: &Ident, mut block: ItemImpl) -> TokenStream {
    let value = block.self_ty.clone();
    let plain = argument_of(&value, &["Val"]);
    let mut twins = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        twins.push(twin_of(method, &value));
        if matches!(method.vis, Visibility::Public(_)) && method.attrs.is_empty() {
            let doc =
                format!("Records `{}`, with the meaning that it has in std.", method.sig.ident);
            method.attrs.push(parse_quote!(#[doc = #doc]));
        }
    }
    let (generics, arguments, _) = block.generics.split_for_impl();
    quote! {
        #block

        #[allow(clippy::type_complexity)]
        pub trait #name #generics {
            #(#twins)*
        }

        impl #generics #name #arguments for #plain {}
    }
}

fn twin_of(method: &ImplItemFn, value: &Type) -> TokenStream {
    let signature = &method.sig;
    let types = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(_) => quote!(#value),
        FnArg::Typed(typed) => match staged_element(&typed.ty) {
            Some(element) => quote!(crate::stage::Val<#element>),
            None => quote::ToTokens::to_token_stream(&typed.ty),
        },
    });
    let result = match &signature.output {
        ReturnType::Type(_, ty) if quote!(#ty).to_string() != "Self" => ty,
        _ => value,
    };
    let operands: Vec<_> =
        (0..signature.inputs.len()).map(|n| quote::format_ident!("a{n}")).collect();
    let (name, twin) = (&signature.ident, twin(&signature.ident));
    let (generics, _, bounds) = signature.generics.split_for_impl();
    quote! {
        fn #twin #generics(&self) -> fn((#(#types,)*)) -> #result #bounds {
            |(#(#operands,)*)| <#value>::#name(#(#operands),*)
        }
    }
}

/// The `X` of `impl Staged<Elem = X>`.
fn staged_element(ty: &Type) -> Option<&Type> {
    let Type::ImplTrait(opaque) = ty else { return None };
    let TypeParamBound::Trait(bound) = opaque.bounds.first()? else { return None };
    let PathArguments::AngleBracketed(list) = &bound.path.segments.last()?.arguments else {
        return None;
    };
    match list.args.first()? {
        GenericArgument::AssocType(element) => Some(&element.ty),
        _ => None,
    }
}
