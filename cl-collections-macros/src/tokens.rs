//! Names, spans and types that every expansion shares.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericArgument, Generics, Ident, PathArguments, Type, parse_quote};

/// `quote!` for code that errors should point at `$at` for, but lints should see as generated.
macro_rules! generate {
    ($at:expr => $($tokens:tt)*) => {{
        let span = $crate::tokens::generated(syn::spanned::Spanned::span(&$at));
        quote::quote_spanned!(span=> $($tokens)*)
    }};
}
pub(crate) use generate;

pub fn generated(at: Span) -> Span {
    Span::mixed_site().located_at(at)
}

/// The module that expansions call into. Bodies import it as `__cl`.
pub fn runtime() -> TokenStream {
    quote!(::cl_collections::__private)
}

/// The name of a method's staged twin.
pub fn twin(method: &Ident) -> Ident {
    format_ident!("__cl_{}", method, span = generated(method.span()))
}

/// Constants, variants and types are told from variables and functions by letter case.
pub fn is_capitalized(name: &Ident) -> bool {
    name.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether two names are spelled alike, and were written in the same expansion of `macro_rules!`.
pub fn is_same_name(a: &Ident, b: &Ident) -> bool {
    // Stable Rust shows a span's hygiene only in print.
    let printed = |span: Span| format!("{span:?}");
    a.unraw() == b.unraw()
        && (a == "self" || printed(a.span().resolved_at(b.span())) == printed(a.span()))
}

pub fn is_primitive(name: &Ident) -> bool {
    const NAMES: &str = "bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 f32 f64";
    NAMES.split(' ').any(|primitive| name == primitive)
}

pub fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// The only type argument of a path's last segment, if that is named one of `names`.
pub fn argument_of<'a>(ty: &'a Type, names: &[&str]) -> Option<&'a Type> {
    let Type::Path(path) = ungrouped(ty) else { return None };
    let segment = path.path.segments.last()?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(ty) if names.iter().any(|name| segment.ident == name) => Some(ty),
        _ => None,
    }
}

/// The item type of a reference to a sequence.
pub fn slice_item(ty: &Type) -> Option<&Type> {
    let Type::Reference(reference) = ungrouped(ty) else { return None };
    match ungrouped(&reference.elem) {
        Type::Slice(slice) => Some(&slice.elem),
        other => argument_of(other, &["Vec", "CLVec"]),
    }
}

/// The type inside a kernel, where references are erased.
pub fn erased(ty: &Type) -> TokenStream {
    let runtime = runtime();
    match (slice_item(ty), ungrouped(ty)) {
        (Some(item), _) => quote!(#runtime::Slice<#item>),
        (None, Type::Reference(reference)) => erased(&reference.elem),
        _ => quote!(#ty),
    }
}

/// The generics, with every type parameter required to be an element.
pub fn over_elements(generics: &Generics) -> Generics {
    let mut bounded = generics.clone();
    for parameter in bounded.type_params_mut() {
        parameter.bounds.push(parse_quote!(::cl_collections::Element));
    }
    bounded
}
