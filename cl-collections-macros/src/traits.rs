//! `#[cl_fn]` on a trait, and on what uses one.
//!
//! A marked trait has a twin of each method, which its marked `impl`s override. Their macro cannot see
//! the trait, so the trait comes with a macro of its own name, and that picks the expansion.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Generics, ItemImpl, ItemTrait, Path, PathArguments, TraitItem, TraitItemFn};
use syn::{TypeParamBound, Visibility, WherePredicate, parse_quote};

use crate::body::Context;
use crate::function::{Staged, kept, method_twin};
use crate::signature::{BINARY_OPERATORS, TwinSignature, staged_bounds};
use crate::tokens::runtime;
use crate::types::has_part;

pub fn without_arguments(path: &Path) -> Path {
    let mut path = path.clone();
    path.segments.iter_mut().for_each(|part| part.arguments = PathArguments::None);
    path
}

/// Whether it is a trait of std's or of this library's, which hides none of a kernel's methods.
fn is_known(path: &Path) -> bool {
    const KNOWN: &str = "Element Num Int Float Equal Ordered SortKey GroupKey Iterable Fn Copy Clone \
                         Default Debug Display Send Sync Sized PartialEq Eq PartialOrd Ord Hash From Into \
                         TryFrom TryInto Sum Product Neg Not Zero One Signed Unsigned Bounded NumCast \
                         NumAssign ToPrimitive FromPrimitive AsPrimitive PrimInt FloatConst Pod Zeroable";
    let name = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    KNOWN.split_whitespace().any(|known| known == name)
        || BINARY_OPERATORS.contains(&name.trim_end_matches("Assign"))
        || ["std", "core", "num_traits", "cl_collections"]
            .iter()
            .any(|root| path.segments[0].ident == root)
}

/// Calls the trait's macro. If it has none, the import finds no macro, and the outer name stands.
fn ask(path: &Path, question: TokenStream) -> TokenStream {
    let (runtime, import) = (runtime(), without_arguments(path));
    quote! {
        #[allow(unused_imports, non_local_definitions)]
        const _: () = {
            use #runtime::unmarked_trait as __Trait;
            const _: () = {
                use #import as __Trait;
                // Beside the import, the call could define the very name that is imported.
                const _: () = { __Trait! { #question } };
            };
        };
    }
}

fn require_each<'a>(bounds: impl Iterator<Item = &'a TypeParamBound>) -> TokenStream {
    let check = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) if !is_known(&bound.path) => {
            let message = "a kernel cannot see this trait's methods; put `#[cl_fn]` on the trait";
            let error = Error::new_spanned(&bound.path, message).into_compile_error();
            ask(&bound.path, quote!([] [] {} { #error }))
        }
        _ => TokenStream::new(),
    };
    bounds.map(check).collect()
}

/// A kernel would call a built-in method in place of one of the same name that an unmarked bound brings.
pub fn require_marked(generics: &Generics) -> TokenStream {
    let inline = generics.type_params().flat_map(|parameter| &parameter.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let after_where = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(bounded) => Some(&bounded.bounds),
        _ => None,
    });
    require_each(inline.chain(after_where.flatten()))
}

/// The block with `twins` inside it if its trait is marked, and else with `beside` after it.
pub fn implementation(
    block: &ItemImpl,
    path: &Path,
    twins: TokenStream,
    beside: TokenStream,
) -> TokenStream {
    let if_unmarked = [kept(block), beside].into_iter().collect();
    if is_known(path) {
        return if_unmarked;
    }
    let ItemImpl { attrs, unsafety, generics, self_ty, items, .. } = block;
    let (generics, _, bounds) = generics.split_for_impl();
    let head = kept(quote!(#(#attrs)* #unsafety impl #generics #path for #self_ty #bounds));
    ask(path, quote!([#head] [#path] { #(#items)* #twins } { #if_unmarked }))
}

pub fn marked(definition: &ItemTrait) -> TokenStream {
    let (runtime, ItemTrait { vis, ident: name, generics, supertraits, .. }) =
        (runtime(), definition);
    let (_, arguments, _) = generics.split_for_impl();
    let (label, mut twins, mut defaults) = (name.to_string(), TokenStream::new(), Vec::new());
    let associated = definition.items.iter().filter_map(|item| match item {
        TraitItem::Type(ty) if ty.generics.params.is_empty() => Some(&ty.ident),
        _ => None,
    });
    let elements = associated.map(|it| quote!(Self::#it)).chain(generics.type_params().map(|it| {
        let name = &it.ident;
        quote!(#name)
    }));
    let elements = Vec::<WherePredicate>::from_iter(
        elements.map(|ty| parse_quote!(#ty: ::cl_collections::Element)),
    );
    for item in &definition.items {
        let TraitItem::Fn(TraitItemFn { attrs, sig, default, .. }) = item else { continue };
        let is_marked = default
            .as_ref()
            .map_or(quote!(false), |_| quote!(<Self as #name #arguments>::__cl__is_marked()));
        let check = quote!(#runtime::require_marked_impl(#is_marked, [#label, ::core::any::type_name::<Self>()]););
        let bound = |signature: &mut TwinSignature, own: WherePredicate| {
            signature
                .generics
                .make_where_clause()
                .predicates
                .extend(elements.iter().cloned().chain([own]));
        };
        let Some(block) = default else {
            let mut signature =
                TwinSignature::of(sig, generics, &Context::Method(sig.ident.clone()));
            bound(&mut signature, parse_quote!(Self: Sized + #runtime::InKernel));
            twins.extend(method_twin(
                &sig.ident,
                attrs,
                quote!(),
                &signature,
                quote!(#check |_| #runtime::never()),
            ));
            continue;
        };
        let mut staged = Staged::new(sig, generics, block, Context::Method(sig.ident.clone()));
        bound(&mut staged.signature, parse_quote!(Self: ::cl_collections::Element));
        twins.extend(staged.method(&sig.ident, attrs, quote!(), check));
        let has_impl = sig.inputs.iter().any(|input| {
            matches!(input, syn::FnArg::Typed(it) if has_part(&it.ty, |ty| matches!(ty, syn::Type::ImplTrait(_))))
        });
        defaults.extend((sig.generics.params.is_empty() && !has_impl).then_some(&sig.ident));
    }

    let mut plain = definition.clone();
    plain.supertraits.extend(staged_bounds(&Vec::from_iter(supertraits), &parse_quote!(Self)));
    plain.items.push(TraitItem::Verbatim(quote! {
        #twins

        #[doc(hidden)]
        #[allow(non_snake_case)]
        fn __cl__is_marked() -> bool where Self: Sized {
            false
        }
    }));
    // An exported macro's name is the whole crate's.
    let (span, mut hasher) = (name.span().unwrap(), DefaultHasher::new());
    (span.file(), span.line(), span.column()).hash(&mut hasher);
    let own_macro = format_ident!("__cl_trait_{name}_{:x}", hasher.finish());
    let export = matches!(vis, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let (plain, checks) = (kept(plain), require_each(supertraits.iter()));
    quote! {
        #plain
        #checks

        #[doc(hidden)]
        #[allow(non_local_definitions, unused_macros)]
        #export
        macro_rules! #own_macro {
            ([] $($check:tt)*) => {};
            ([$($head:tt)*] [$path:path] { $($items:tt)* } $if_unmarked:tt) => {
                $($head)* {
                    $($items)*

                    #[allow(non_snake_case)]
                    fn __cl__is_marked() -> bool where Self: Sized {
                        // A call by these names must mean the trait's methods.
                        #(#runtime::same_function(<Self as $path>::#defaults, Self::#defaults);)*
                        true
                    }
                }
            };
        }

        #[doc(hidden)]
        #[allow(unused_imports)]
        #vis use #own_macro as #name;
    }
}
