//! `#[cl_fn]`: leaves the item as it is, and adds a staged twin of each function.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, Generics, Ident, ImplItem, ImplItemFn, Item, ItemFn, ItemImpl};
use syn::{ReturnType, Signature, Type};

use crate::body::{Context, Held, Passing, Translator};
use crate::signature::{
    Kind, Parameter, TwinSignature, bounded_for_kernels, right_side, staged_operator,
};
use crate::tokens::{generate, is_primitive, runtime, twin};
use crate::traits;
use crate::types::{Static, erased_among, has_part, mutably_borrowed, ungrouped};

pub fn expand(arguments: TokenStream, item: Item) -> TokenStream {
    let is_kernel_only = arguments.to_string() == "kernel_only";
    let expansion = match &item {
        _ if !arguments.is_empty() && !is_kernel_only => {
            Err(Error::new_spanned(arguments, "the one argument of `#[cl_fn]` is `kernel_only`"))
        }
        Item::Fn(function) => free_function(function, is_kernel_only),
        Item::Impl(block) if block.trait_.is_none() => Ok(inherent_impl(block, is_kernel_only)),
        Item::Impl(_) | Item::Trait(_) if is_kernel_only => {
            Err(Error::new_spanned(arguments, "a trait's methods are also plain Rust; remove this"))
        }
        Item::Impl(block) => trait_impl(block),
        Item::Trait(definition) => Ok(traits::marked(definition)),
        other => {
            Err(Error::new_spanned(other, "`#[cl_fn]` goes on a `fn`, an `impl` block or a trait"))
        }
    };
    expansion
        .unwrap_or_else(|error| [kept(&item), error.into_compile_error()].into_iter().collect())
}

/// Kernels call the twin, so the item itself may look unused. std has an unstable `erf` of its own.
pub fn kept(item: impl ToTokens) -> TokenStream {
    quote!(#[allow(dead_code, unstable_name_collisions)] #item)
}

/// A function's staged form.
pub struct Staged {
    pub signature: TwinSignature,
    pub names: Vec<Ident>,
    pub body: TokenStream,
    is_refused: bool,
}

impl Staged {
    pub fn new(plain: &Signature, outer: &Generics, block: &Block, context: Context) -> Staged {
        let runtime = runtime();
        let signature = TwinSignature::of(plain, outer, &context);
        let mut translator = Translator::new(context);
        if plain.asyncness.is_some() || plain.unsafety.is_some() {
            translator.refuse(&plain.ident, "a `#[cl_fn]` cannot be `async` or `unsafe`");
        }
        let names = Vec::from_iter(signature.parameters.iter().map(|_| translator.temporary()));
        let bindings = signature.parameters.iter().zip(&names);
        let bindings =
            TokenStream::from_iter(bindings.map(|(it, name)| bind(&mut translator, it, name)));
        if let ReturnType::Type(_, ty) = &plain.output
            && has_part(ty, |part| mutably_borrowed(part).is_some())
        {
            translator.refuse(ty, "a `#[cl_fn]` cannot return a `&mut`; return an index");
        }
        let value = translator.function_body(block, &plain.output);
        let (name, checks) = (plain.ident.to_string(), traits::require_marked(&signature.generics));
        let body = translator.finish(quote!(#checks #bindings #value));
        let is_refused = body.is_err();
        let body = match body {
            Ok(body) => quote!(#runtime::inline(#name, || #body)),
            // The twin stays, so that its callers add no errors of their own.
            Err(errors) => {
                let errors = errors.into_compile_error();
                quote!({ #errors #runtime::never() })
            }
        };
        Staged { signature, names, body, is_refused }
    }

    /// The twin of a method, which gives the staged function after `checks`.
    pub fn method(
        &self,
        name: &Ident,
        attributes: &[Attribute],
        vis: impl ToTokens,
        checks: TokenStream,
    ) -> TokenStream {
        let Staged { signature, names, body, .. } = self;
        method_twin(name, attributes, vis, signature, quote!(#checks |(#(#names,)*)| #body))
    }
}

pub fn method_twin(
    name: &Ident,
    attributes: &[Attribute],
    vis: impl ToTokens,
    signature: &TwinSignature,
    body: TokenStream,
) -> TokenStream {
    let (conditions, lints, twin, pointer) =
        (conditions(attributes), no_lints(), twin(name), signature.pointer());
    let (generics, _, bounds) = signature.generics.split_for_impl();
    quote! {
        #conditions
        #lints
        #[doc(hidden)]
        #vis fn #twin #generics(&self) -> #pointer #bounds {
            #body
        }
    }
}

fn bind(
    translator: &mut Translator,
    Parameter { pattern, kind, ty, .. }: &Parameter,
    name: &Ident,
) -> TokenStream {
    let inner = mutably_borrowed(ty).unwrap_or(ty);
    if has_part(inner, |part| mutably_borrowed(part).is_some()) {
        translator
            .refuse(ty, "a kernel cannot keep a `&mut` inside another value; take it by itself");
    }
    match kind {
        Kind::Slice { is_mutable: true } => {
            translator.irrefutable(pattern, quote!(__cl::read(#name.0)), &Held::Unique)
        }
        Kind::Slice { .. } => translator.irrefutable(pattern, quote!(#name.0), &Held::Shared),
        Kind::Unique => translator.irrefutable(pattern, quote!(#name.place()), &Held::Unique),
        Kind::Shared { is_receiver: true } => translator.shared_parameter(pattern, quote!(#name.0)),
        Kind::Shared { .. } => translator.shared_parameter(pattern, quote!(#name)),
        Kind::Iterator => translator.irrefutable(
            pattern,
            quote!(__cl::items(#name).stored()),
            &Held::Items(Held::Value.into()),
        ),
        Kind::Callable(inputs) => translator.callable(
            pattern,
            quote!(&#name),
            inputs.iter().map(|ty| Passing::to(Some(ty))).collect(),
        ),
        Kind::Value => translator.irrefutable(pattern, quote!(#name), &Held::Value),
    }
}

/// Lints have their say on the item itself, and would only repeat it on the twin.
fn no_lints() -> TokenStream {
    quote!(#[allow(unused, nonstandard_style, private_interfaces, private_bounds, clippy::all, clippy::pedantic)])
}

fn conditions(attributes: &[Attribute]) -> TokenStream {
    let kept = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#kept)*)
}

/// A type of the same name follows the function through imports and renames.
fn free_function(
    function @ ItemFn { attrs, vis, sig, block }: &ItemFn,
    is_kernel_only: bool,
) -> syn::Result<TokenStream> {
    if let Some(receiver) = sig.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "put `#[cl_fn]` on the `impl` block, not on its method",
        ));
    }
    let (runtime, name, label) = (runtime(), &sig.ident, sig.ident.to_string());
    let Staged { signature, names, body, is_refused } =
        Staged::new(sig, &Generics::default(), block, Context::Function(name.clone()));
    let (generics, _, bounds) = signature.generics.split_for_impl();
    let (pointer, arguments, turbofish, result) =
        (signature.pointer(), signature.arguments(), &signature.turbofish, &signature.result);
    let (types, plain_types): (Vec<_>, Vec<_>) =
        signature.parameters.iter().map(|it| (&it.staged, &it.plain)).unzip();
    let mut plain_result = sig.output.clone();
    Static.visit_return_type_mut(&mut plain_result);
    let is_opaque = |ty: &Type| matches!(ty, Type::ImplTrait(_));
    let like_the_function = match &plain_result {
        // A refused signature may be one that `Fn` cannot spell, and its callers should add no errors.
        _ if is_refused || is_kernel_only => quote!(Sized + 'static),
        ReturnType::Type(_, ty) if has_part(ty, is_opaque) => {
            quote!(#runtime::Takes<(#(#plain_types,)*)>)
        }
        _ => quote!(Fn(#(#plain_types),*) #plain_result + 'static),
    };
    let check = match (is_refused, is_kernel_only) {
        (true, _) => quote!(),
        (_, true) => quote!(#runtime::require_marked(#label, &called, &#name);),
        _ => quote! {
            let marked = #name #turbofish;
            if false {
                let _ = marked(#(#runtime::unreached_as::<#plain_types>()),*);
            }
            #runtime::require_marked(#label, &called, &marked);
        },
    };
    let plain = match is_kernel_only {
        true => kept(quote!(#(#attrs)* #vis fn #name(_: #runtime::OnlyInKernels) {})),
        false => kept(function),
    };
    let (lints, twin) = (no_lints(), generate!(name => #vis enum #name {}));
    Ok(quote! {
        #plain

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #twin

        #lints
        impl #name {
            #[doc(hidden)]
            pub fn twin_of #generics(called: impl #like_the_function) -> #pointer #bounds {
                #check
                Self::stage #arguments
            }

            fn stage #generics((#(#names,)*): (#(#types,)*)) -> #runtime::Val<#result> #bounds {
                #body
            }
        }
    })
}

/// Spells out `Self::Output` and its kin, which a twin's `impl` does not have.
struct AssociatedTypes(Vec<(Ident, Type)>);

impl VisitMut for AssociatedTypes {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let names: Vec<_> = match &*ty {
            Type::Path(path) => path.path.segments.iter().map(|segment| &segment.ident).collect(),
            _ => Vec::new(),
        };
        match self
            .0
            .iter()
            .find(|(name, _)| matches!(names[..], [owner, last] if owner == "Self" && last == name))
        {
            Some((_, definition)) => *ty = definition.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

fn methods(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block
        .items
        .iter()
        .filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
}

fn staged_methods(block: &ItemImpl) -> impl Iterator<Item = (&ImplItemFn, Staged)> {
    let staged = |it: &ImplItemFn| {
        Staged::new(&it.sig, &block.generics, &it.block, Context::Method(it.sig.ident.clone()))
    };
    methods(block).map(move |method| (method, staged(method)))
}

/// An `impl` for the block's type, of the trait if there is one.
fn beside(block: &ItemImpl, of_trait: Option<TokenStream>, items: TokenStream) -> TokenStream {
    let (generics, checks) =
        (bounded_for_kernels(&block.generics), traits::require_marked(&block.generics));
    let (generics, _, bounds) = generics.split_for_impl();
    let (ty, lints, of_trait) = (&block.self_ty, no_lints(), of_trait.into_iter());
    quote!(#checks #lints impl #generics #(#of_trait for)* #ty #bounds { #items })
}

fn inherent_impl(block: &ItemImpl, is_kernel_only: bool) -> TokenStream {
    let twins = staged_methods(block)
        .map(|(it, staged)| staged.method(&it.sig.ident, &it.attrs, &it.vis, quote!()));
    let (twins, mut plain) = (beside(block, None, twins.collect()), block.clone());
    plain.items.retain(|item| !(is_kernel_only && matches!(item, ImplItem::Fn(_))));
    [kept(plain), twins].into_iter().collect()
}

fn trait_impl(plain: &ItemImpl) -> syn::Result<TokenStream> {
    let mut block = plain.clone();
    let associated = plain.items.iter().filter_map(|item| match item {
        ImplItem::Type(ty) => Some((ty.ident.clone(), ty.ty.clone())),
        _ => None,
    });
    AssociatedTypes(associated.collect()).visit_item_impl_mut(&mut block);
    let Some((_, path, _)) = &block.trait_ else { return Ok(kept(plain)) };
    if let Some(twins) = operator(&block, path)? {
        return Ok([kept(plain), twins].into_iter().collect());
    }

    let (runtime, import) = (runtime(), traits::without_arguments(path));
    let (mut in_trait, mut in_type) = (TokenStream::new(), TokenStream::new());
    for (ImplItemFn { attrs, sig, .. }, staged) in staged_methods(&block) {
        let (name, turbofish) = (&sig.ident, &staged.signature.turbofish);
        let plain_types = staged.signature.parameters.iter().map(|it| &it.plain);
        // A call by this name must mean the trait's method, and not an unmarked one of the type.
        let is_not_hidden = (!staged.is_refused).then(|| {
            generate!(name => if false {
                use #import as _;
                let method = #runtime::same_function(<Self as #path>::#name #turbofish, Self::#name #turbofish);
                let _ = method(#(#runtime::unreached_as::<#plain_types>()),*);
            })
        });
        let is_not_hidden = is_not_hidden.unwrap_or_default();
        in_trait.extend(staged.method(name, attrs, quote!(), is_not_hidden.clone()));
        in_type.extend(staged.method(name, attrs, quote!(pub), is_not_hidden));
    }
    let if_unmarked = match ungrouped(&block.self_ty) {
        Type::Path(ty) if ty.path.get_ident().is_some_and(is_primitive) => {
            Error::new_spanned(path, "put `#[cl_fn]` on this trait too, or write a function")
                .into_compile_error()
        }
        _ => beside(&block, None, in_type),
    };
    Ok(traits::implementation(plain, path, in_trait, if_unmarked))
}

/// The staged form of an operator's `impl`, or of a conversion's.
fn operator(block: &ItemImpl, path: &syn::Path) -> syn::Result<Option<TokenStream>> {
    let (runtime, last) = (runtime(), path.segments.last());
    let right = last.and_then(right_side).unwrap_or(&block.self_ty);
    let staged_trait = match staged_operator(path, &block.self_ty) {
        _ if last.is_some_and(|last| last.ident == "From") => {
            let source = erased_among(
                right,
                &Vec::from_iter(block.generics.type_params().map(|it| it.ident.clone())),
            );
            quote!(#runtime::Converted<#source>)
        }
        Some(staged_trait) => {
            if let Some(reference) = [&*block.self_ty, right]
                .into_iter()
                .find(|ty| matches!(ungrouped(ty), Type::Reference(_)))
            {
                return Err(Error::new_spanned(
                    reference,
                    "kernels have no references; mark the operator's `impl` for plain values",
                ));
            }
            staged_trait
        }
        None => return Ok(None),
    };
    let twins = methods(block).map(|ImplItemFn { attrs, sig, block: body, .. }| {
        let Staged { signature, names, body, .. } =
            Staged::new(sig, &block.generics, body, Context::Operator);
        let (types, result) = (signature.parameters.iter().map(|it| &it.staged), &signature.result);
        let (name, output) = match sig.ident.to_string().as_str() {
            "eq" => (quote!(equal), result.clone()),
            "ne" => (quote!(not_equal), result.clone()),
            "from" => (quote!(converted), result.clone()),
            _ => (quote!(stage), quote!(())),
        };
        let conditions = conditions(attrs);
        quote! {
            #conditions
            fn #name(#(#names: #types),*) -> #runtime::Val<#output> {
                let result: #runtime::Val<#result> = #body;
                #runtime::Val::concat(&[result.untyped()])
            }
        }
    });
    Ok(Some(beside(block, Some(staged_trait), twins.collect())))
}
