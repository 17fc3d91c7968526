//! `#[builtin(Trait)]`, for the library's own `impl Val<X>` blocks: declares `Trait` on `X` with
//! a twin of each method, so that `cl!` finds it as it finds those of a `#[cl_fn]` block.
//!
//! On a method, `#[receiver(Handle)]` says that std's takes a reference, and `#[twin_needs(..)]`
//! adds a bound that holds only under `cl!`. A trailing `_` keeps apart two methods of one name.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    FnArg, GenericArgument, Ident, ImplItem, ImplItemFn, ItemImpl, PathArguments, ReturnType,
};
use syn::{Type, TypeParamBound, Visibility, WherePredicate, parse_quote};

use crate::tokens::twin;
use crate::types::argument_of;

pub fn expand(name: &Ident, mut block: ItemImpl) -> TokenStream {
    let value = block.self_ty.clone();
    let plain = argument_of(&value, &["Val"]);
    let mut twins = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        twins.push(twin_of(method, &value));
        if matches!(method.vis, Visibility::Public(_))
            && !method.attrs.iter().any(|it| it.path().is_ident("doc"))
        {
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

/// For a trait of twins that a `macro_rules!` writes, which cannot spell their names.
pub fn named_as_twins(mut twins: syn::ItemTrait) -> TokenStream {
    for item in &mut twins.items {
        if let syn::TraitItem::Fn(method) = item {
            method.sig.ident = twin(&method.sig.ident);
        }
    }
    quote!(#[allow(clippy::type_complexity)] #twins)
}

/// Removes an attribute, and gives what its parentheses held.
fn take_attribute(method: &mut ImplItemFn, name: &str) -> Option<TokenStream> {
    let position = method.attrs.iter().position(|attribute| attribute.path().is_ident(name))?;
    method.attrs.remove(position).parse_args().ok()
}

fn twin_of(method: &mut ImplItemFn, value: &Type) -> TokenStream {
    let (handle, needs) =
        (take_attribute(method, "receiver"), take_attribute(method, "twin_needs"));
    let (signature, plain) = (&method.sig, argument_of(value, &["Val"]));
    let types = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(_) if handle.is_some() => quote!(crate::stage::call::#handle<#plain>),
        FnArg::Receiver(_) => quote!(#value),
        FnArg::Typed(typed) => match staged_element(&typed.ty) {
            Some(element) => quote!(crate::stage::Val<#element>),
            None => match slice_item(&typed.ty) {
                Some(item) => quote!(crate::stage::call::Sliced<#item>),
                None => quote::ToTokens::to_token_stream(&typed.ty),
            },
        },
    });
    let result = match &signature.output {
        ReturnType::Type(_, ty) if quote!(#ty).to_string() != "Self" => ty,
        _ => value,
    };
    let operands: Vec<_> =
        (0..signature.inputs.len()).map(|n| quote::format_ident!("a{n}")).collect();
    let name = &signature.ident;
    let twin = twin(&Ident::new(name.to_string().trim_end_matches('_'), name.span()));
    let mut generics = signature.generics.clone();
    generics
        .make_where_clause()
        .predicates
        .extend(needs.map(|bound| -> WherePredicate { parse_quote!(#bound) }));
    let (generics, _, bounds) = generics.split_for_impl();
    let is_wrapped = |input: &FnArg| match input {
        FnArg::Receiver(_) => handle.is_some(),
        FnArg::Typed(typed) => slice_item(&typed.ty).is_some(),
    };
    let wrapped = signature.inputs.iter().zip(&operands).filter(|(input, _)| is_wrapped(input));
    let unwrapped = TokenStream::from_iter(wrapped.map(|(_, name)| quote!(let #name = #name.0;)));
    quote! {
        fn #twin #generics(&self) -> fn((#(#types,)*)) -> #result #bounds {
            |(#(#operands,)*)| {
                #unwrapped
                <#value>::#name(#(#operands),*)
            }
        }
    }
}

/// The `X` of `impl Staged<Elem = X>` or `impl Borrow<Val<X>>`.
fn staged_element(ty: &Type) -> Option<&Type> {
    let Type::ImplTrait(opaque) = ty else { return None };
    let TypeParamBound::Trait(bound) = opaque.bounds.first()? else { return None };
    let PathArguments::AngleBracketed(list) = &bound.path.segments.last()?.arguments else {
        return None;
    };
    match list.args.first()? {
        GenericArgument::AssocType(element) => Some(&element.ty),
        GenericArgument::Type(borrowed) => argument_of(borrowed, &["Val"]),
        _ => None,
    }
}

/// The `X` of `Val<Slice<X>>`.
fn slice_item(ty: &Type) -> Option<&Type> {
    argument_of(argument_of(ty, &["Val"])?, &["Slice"])
}
