//! Types as they are written, and what they are inside a kernel.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Generics, Ident, Lifetime, PathArguments, Type, TypeParamBound, parse_quote,
};

use crate::tokens::{generate, is_primitive, runtime};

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

/// The `T` of `&mut T`.
pub fn mutably_borrowed(ty: &Type) -> Option<&Type> {
    match ungrouped(ty) {
        Type::Reference(reference) if reference.mutability.is_some() => Some(&reference.elem),
        _ => None,
    }
}

/// The `T` of `&[T]`, `&Vec<T>`, `&CLVec<T>` or their `&mut` kin.
pub fn slice_item(ty: &Type) -> Option<&Type> {
    let Type::Reference(reference) = ungrouped(ty) else { return None };
    match ungrouped(&reference.elem) {
        Type::Slice(slice) => Some(&slice.elem),
        other => argument_of(other, &["Vec", "CLVec"]),
    }
}

/// Whether the type or a part of it is one that `is_wanted` accepts.
pub fn has_part(ty: &Type, is_wanted: fn(&Type) -> bool) -> bool {
    struct Search(fn(&Type) -> bool, bool);
    impl VisitMut for Search {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            self.1 |= self.0(ty);
            visit_mut::visit_type_mut(self, ty);
        }
    }
    let mut search = Search(is_wanted, false);
    search.visit_type_mut(&mut ty.clone());
    search.1
}

/// The `T` of a bound such as `Iterator<Item = T>`.
pub fn iterator_item<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> Option<&'a Type> {
    bounds.into_iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let last =
            bound.path.segments.last().filter(|it| it.ident.to_string().ends_with("Iterator"))?;
        let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
        if let GenericArgument::AssocType(item) = arguments.args.first()? {
            Some(&item.ty)
        } else {
            None
        }
    })
}

/// Makes every lifetime `'static`, but for those that a function's type binds.
pub struct Static;

impl VisitMut for Static {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('static);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        self.visit_type_mut(&mut reference.elem);
    }

    fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}

    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        _: &mut syn::ParenthesizedGenericArguments,
    ) {
    }
}

/// Removes references, and has rustc look up what each named type is in a kernel.
struct Erase<'a> {
    /// These stay as they are, since rustc cannot infer them through that lookup.
    parameters: &'a [Ident],
}

impl VisitMut for Erase<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let runtime = runtime();
        let item =
            if let Type::ImplTrait(it) = &*ty { iterator_item(&it.bounds).cloned() } else { None };
        if let Some(mut item) = item {
            self.visit_type_mut(&mut item);
            return *ty = parse_quote!(#runtime::Stored<#item>);
        }
        // A qualified path names the trait of a real type.
        if !matches!(ty, Type::Path(path) if path.qself.is_some()) {
            visit_mut::visit_type_mut(self, ty);
        }
        let erased = match &*ty {
            Type::Reference(reference) => reference.elem.to_token_stream(),
            Type::Slice(syn::TypeSlice { elem, .. }) => generate!(ty => #runtime::Slice<#elem>),
            Type::Path(path) => match path.path.get_ident() {
                Some(name) if is_primitive(name) || self.parameters.contains(name) => return,
                _ if argument_of(ty, &["Option", "Result"]).is_some() => return,
                _ => generate!(ty => <#path as #runtime::InKernel>::Elem),
            },
            _ => return,
        };
        *ty = Type::Verbatim(erased);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        Static.visit_lifetime_mut(lifetime);
    }

    // It may be a constant, which is spelled as a type is.
    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        if !matches!(argument, GenericArgument::Type(Type::Path(it)) if it.path.get_ident().is_some_and(|name| !name.to_string().contains(char::is_lowercase)))
        {
            visit_mut::visit_generic_argument_mut(self, argument);
        }
    }

    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}

/// The type inside a kernel, in a signature with these type parameters.
pub fn erased_among(ty: &Type, parameters: &[Ident]) -> TokenStream {
    let mut ty = ty.clone();
    Erase { parameters }.visit_type_mut(&mut ty);
    quote!(#ty)
}

pub fn erased(ty: &Type) -> TokenStream {
    erased_among(ty, &[])
}

/// The generics, with every type parameter required to be an element.
pub fn over_elements(generics: &Generics) -> Generics {
    let mut bounded = generics.clone();
    for parameter in bounded.type_params_mut() {
        parameter.bounds.push(parse_quote!(::cl_collections::Element));
    }
    bounded
}
