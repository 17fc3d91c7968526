//! `#[cl_fn]`: leaves the item as it is, and adds a staged twin of each function.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Error, FnArg, GenericArgument, Ident, ImplItem, ImplItemFn, Item};
use syn::{GenericParam, Generics, TraitBound, TypeParamBound, WherePredicate};
use syn::{ItemFn, ItemImpl, Pat, PathArguments, ReturnType, Signature, Type, parse_quote};

use crate::body::{Context, Held, Translator};
use crate::tokens::{
    erased, generate, is_primitive, over_elements, runtime, slice_item, twin, ungrouped,
};

const BINARY_OPERATORS: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

pub fn expand(arguments: TokenStream, item: Item) -> TokenStream {
    let twins = match &item {
        _ if !arguments.is_empty() => {
            Err(Error::new_spanned(arguments, "`#[cl_fn]` takes no arguments"))
        }
        Item::Fn(function) => free_function(function),
        Item::Impl(block) => impl_block(block.clone()),
        other => Err(Error::new_spanned(other, "`#[cl_fn]` goes on a `fn` or an `impl` block")),
    };
    let twins = twins.unwrap_or_else(Error::into_compile_error);
    // Kernels call the twin, so the item itself may look unused.
    quote!(#[allow(dead_code)] #item #twins)
}

/// A function's staged form, which takes its arguments as one tuple.
struct Staged {
    names: Vec<Ident>,
    types: Vec<TokenStream>,
    result: TokenStream,
    body: TokenStream,
    is_refused: bool,
}

impl Staged {
    fn new(signature: &Signature, block: &Block, context: Context) -> Staged {
        let runtime = runtime();
        let is_method = matches!(context, Context::Method(_));
        let mut translator = Translator::new(context);
        refuse_unknown_bounds(&mut translator, &signature.generics);
        if signature.asyncness.is_some() || signature.unsafety.is_some() {
            translator.refuse(&signature.ident, "a `#[cl_fn]` cannot be `async` or `unsafe`");
        }
        let (mut names, mut types, mut bindings) = (Vec::new(), Vec::new(), Vec::new());
        for input in &signature.inputs {
            let (pattern, ty) = match input {
                FnArg::Typed(typed) => ((*typed.pat).clone(), &*typed.ty),
                FnArg::Receiver(receiver) => {
                    let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
                    let name = Ident::from(receiver.self_token);
                    (parse_quote!(#mutability #name), &*receiver.ty)
                }
            };
            let name = translator.temporary();
            let is_receiver = is_method && matches!(input, FnArg::Receiver(_));
            let (handle, binding) = parameter(&mut translator, &pattern, (ty, is_receiver), &name);
            let erased = if is_callable(ty) { quote!(()) } else { erased(ty) };
            types.push(generate!(ty => #runtime::#handle<#erased>));
            names.push(name);
            bindings.push(binding);
        }

        let result = match &signature.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, ty) if matches!(ungrouped(ty), Type::Reference(_)) => {
                translator.refuse(ty, "a `#[cl_fn]` cannot return a reference; return the value");
                erased(ty)
            }
            ReturnType::Type(_, ty) => ty.to_token_stream(),
        };
        let value = translator.function_body(block, &result);
        let name = signature.ident.to_string();
        let body = translator.finish(quote!(#(#bindings)* #value));
        let is_refused = body.is_err();
        let body = match body {
            Ok(body) => quote!(#runtime::inline(#name, || #body)),
            // The twin stays, so that its callers add no errors of their own.
            Err(errors) => {
                let errors = errors.into_compile_error();
                quote!({ #errors #runtime::never() })
            }
        };
        Staged { names, types, result: quote!(#runtime::Val<#result>), body, is_refused }
    }
}

fn is_callable(ty: &Type) -> bool {
    matches!(ungrouped(ty), Type::ImplTrait(_) | Type::BareFn(_))
}

/// The kind of handle that a parameter takes, and the statements that bind it.
fn parameter(
    translator: &mut Translator,
    pattern: &Pat,
    (ty, is_receiver): (&Type, bool),
    name: &Ident,
) -> (TokenStream, TokenStream) {
    match ungrouped(ty) {
        Type::Reference(reference) if reference.mutability.is_some() => {
            if matches!(ungrouped(&reference.elem), Type::Reference(inner) if inner.mutability.is_some())
            {
                translator
                    .refuse(ty, "a kernel cannot point a `&mut` elsewhere; take it by itself");
            }
            let place = match slice_item(ty) {
                Some(_) => quote!(#name.0),
                None => quote!(#name.place()),
            };
            (quote!(Mut), translator.irrefutable(pattern, place, &Held::Unique))
        }
        Type::Reference(_) if is_receiver => {
            (quote!(Ref), translator.shared_parameter(pattern, quote!(#name.0)))
        }
        Type::Reference(_) => (quote!(Val), translator.shared_parameter(pattern, quote!(#name))),
        _ if is_callable(ty) => {
            translator.refuse(
                ty,
                "a `#[cl_fn]` takes only values; use a type parameter such as `T: Float`",
            );
            (quote!(Val), TokenStream::new())
        }
        _ => (quote!(Val), translator.irrefutable(pattern, quote!(#name), &Held::Value)),
    }
}

/// A kernel would call a built-in method in place of one of the same name that such a bound brings.
fn refuse_unknown_bounds(translator: &mut Translator, generics: &Generics) {
    const KNOWN: &str = "Element Num Int Float Copy Clone Default Debug Display Send Sync Sized \
                         PartialEq Eq PartialOrd Ord Hash From Into TryFrom TryInto Sum Product \
                         Neg Not Zero One Signed Unsigned Bounded NumCast NumAssign ToPrimitive \
                         FromPrimitive AsPrimitive PrimInt FloatConst Pod Zeroable";
    let inline = generics.type_params().flat_map(|parameter| &parameter.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let after_where = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(bounded) => Some(&bounded.bounds),
        _ => None,
    });
    for bound in inline.chain(after_where.flatten()) {
        let TypeParamBound::Trait(TraitBound { path, .. }) = bound else { continue };
        let name = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let is_known = KNOWN.split_whitespace().any(|known| known == name)
            || BINARY_OPERATORS.contains(&name.trim_end_matches("Assign"))
            || ["std", "core", "num_traits"].iter().any(|root| path.segments[0].ident == root);
        if !is_known {
            let message = "a kernel cannot see this trait's methods; use concrete types, or bound \
                           the parameter by `Num`, `Int` or `Float`";
            translator.refuse(path, message);
        }
    }
}

/// The function's own type and const parameters, as a turbofish.
fn own_turbofish(generics: &Generics) -> TokenStream {
    let names = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(ty) => Some(&ty.ident),
        GenericParam::Const(constant) => Some(&constant.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(::<#(#names),*>)
}

/// Lints have their say on the item itself, and would only repeat it on the twin.
fn no_lints() -> TokenStream {
    quote!(#[allow(unused, nonstandard_style, private_interfaces, clippy::all, clippy::pedantic)])
}

fn conditions(attributes: &[Attribute]) -> TokenStream {
    let kept = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#kept)*)
}

fn type_of(input: &FnArg) -> Option<&Type> {
    if let FnArg::Typed(typed) = input { Some(&typed.ty) } else { None }
}

/// A type of the same name follows the function through imports and renames.
fn free_function(ItemFn { vis, sig, block, .. }: &ItemFn) -> syn::Result<TokenStream> {
    if let Some(receiver) = sig.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "put `#[cl_fn]` on the `impl` block, not on its method",
        ));
    }
    let name = &sig.ident;
    let Staged { names, types, result, body, is_refused } =
        Staged::new(sig, block, Context::Function(name.clone()));
    let generics = over_elements(&sig.generics);
    let (generics, _, bounds) = generics.split_for_impl();
    let lints = no_lints();
    let twin = generate!(name => #vis enum #name {});
    let (runtime, turbofish, label) = (runtime(), own_turbofish(&sig.generics), name.to_string());
    let (plain_types, plain_result) = (sig.inputs.iter().filter_map(type_of), &sig.output);
    // A refused signature may be one that `Fn` cannot spell, and its callers should add no errors.
    let (like_the_function, check) = match is_refused {
        true => (quote!(Sized), quote!()),
        false => (
            quote!(Fn(#(#plain_types),*) #plain_result + 'static),
            quote!(#runtime::require_marked(#label, &called, &#name #turbofish);),
        ),
    };
    Ok(quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #twin

        #lints
        impl #name {
            #[doc(hidden)]
            pub fn twin_of #generics(
                called: impl #like_the_function,
            ) -> fn((#(#types,)*)) -> #result #bounds {
                #check
                Self::stage #turbofish
            }

            fn stage #generics((#(#names,)*): (#(#types,)*)) -> #result #bounds {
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

fn impl_block(mut block: ItemImpl) -> syn::Result<TokenStream> {
    let associated = block.items.iter().filter_map(|item| match item {
        ImplItem::Type(ty) => Some((ty.ident.clone(), ty.ty.clone())),
        _ => None,
    });
    AssociatedTypes(associated.collect()).visit_item_impl_mut(&mut block);
    let methods: Vec<_> = (block.items.iter())
        .filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
        .collect();
    let mut bounds_checker = Translator::new(Context::Operator);
    refuse_unknown_bounds(&mut bounds_checker, &block.generics);
    let refusals = bounds_checker.finish(TokenStream::new()).err().map(Error::into_compile_error);
    if let Some(operator) = Operator::of(&block)? {
        let twins = operator.expand(&block, &methods);
        return Ok(quote!(#refusals #twins));
    }
    if let Type::Path(path) = ungrouped(&block.self_ty)
        && path.path.get_ident().is_some_and(is_primitive)
    {
        let message = "only operator traits can be marked on a primitive type; write a function";
        return Err(Error::new_spanned(&block.self_ty, message));
    }

    let twins = methods.iter().map(|ImplItemFn { attrs, vis, sig, block: body, .. }| {
        let Staged { names, types, result, body, is_refused } =
            Staged::new(sig, body, Context::Method(sig.ident.clone()));
        let vis = if block.trait_.is_some() { quote!(pub) } else { quote!(#vis) };
        let (conditions, twin) = (conditions(attrs), twin(&sig.ident));
        let generics = over_elements(&sig.generics);
        let (generics, _, bounds) = generics.split_for_impl();
        // A call by this name must mean the trait's method, and not an unmarked one of the type.
        let is_not_hidden = block.trait_.as_ref().filter(|_| !is_refused).map(|(_, path, _)| {
            let (runtime, name, turbofish) = (runtime(), &sig.ident, own_turbofish(&sig.generics));
            let mut import = path.clone();
            import.segments.iter_mut().for_each(|part| part.arguments = PathArguments::None);
            generate!(name => if false {
                use #import as _;
                #runtime::same_function(<Self as #path>::#name #turbofish, Self::#name #turbofish);
            })
        });
        quote! {
            #conditions
            #[doc(hidden)]
            #vis fn #twin #generics(&self) -> fn((#(#types,)*)) -> #result #bounds {
                #is_not_hidden
                |(#(#names,)*)| #body
            }
        }
    });
    let generics = over_elements(&block.generics);
    let (generics, _, bounds) = generics.split_for_impl();
    let (ty, lints) = (&block.self_ty, no_lints());
    Ok(quote! {
        #refusals
        #lints
        impl #generics #ty #bounds {
            #(#twins)*
        }
    })
}

/// The library's trait that stands for one of std's operator traits.
struct Operator {
    staged_trait: TokenStream,
    is_equality: bool,
}

impl Operator {
    fn of(block: &ItemImpl) -> syn::Result<Option<Operator>> {
        let Some(segment) = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last())
        else {
            return Ok(None);
        };
        let right = match &segment.arguments {
            PathArguments::AngleBracketed(list) => match list.args.first() {
                Some(GenericArgument::Type(ty)) => ty,
                _ => &block.self_ty,
            },
            _ => &block.self_ty,
        };
        let (runtime, name) = (runtime(), segment.ident.to_string());
        let base = name.trim_end_matches("Assign");
        let marker = format_ident!("{}", if base.is_empty() { &name } else { base });
        let staged_trait = match base {
            "PartialEq" => quote!(#runtime::Equal),
            "Neg" | "Not" => quote!(#runtime::Unary<#runtime::op::#marker>),
            _ if !BINARY_OPERATORS.contains(&base) => return Ok(None),
            _ if base == name => quote!(#runtime::Binary<#runtime::op::#marker, #right>),
            _ => quote!(#runtime::Compound<#runtime::op::#marker, #right>),
        };
        match [&*block.self_ty, right]
            .into_iter()
            .find(|ty| matches!(ungrouped(ty), Type::Reference(_)))
        {
            Some(reference) => Err(Error::new_spanned(
                reference,
                "kernels have no references; mark the operator's `impl` for plain values",
            )),
            None => Ok(Some(Operator { staged_trait, is_equality: base == "PartialEq" })),
        }
    }

    fn expand(&self, block: &ItemImpl, methods: &[&ImplItemFn]) -> TokenStream {
        let (runtime, staged_trait, ty) = (runtime(), &self.staged_trait, &block.self_ty);
        let twins = methods.iter().map(|ImplItemFn { attrs, sig, block: body, .. }| {
            let Staged { names, types, result, body, .. } =
                Staged::new(sig, body, Context::Operator);
            let (name, output, finish) = match self.is_equality {
                true if sig.ident == "ne" => (quote!(not_equal), result.clone(), quote!()),
                true => (quote!(equal), result.clone(), quote!()),
                false => (quote!(stage), quote!(#runtime::Untyped), quote!(.untyped())),
            };
            let conditions = conditions(attrs);
            quote! {
                #conditions
                fn #name(#(#names: #types),*) -> #output {
                    let result: #result = #body;
                    result #finish
                }
            }
        });
        let generics = over_elements(&block.generics);
        let (generics, _, bounds) = generics.split_for_impl();
        let lints = no_lints();
        quote! {
            #lints
            impl #generics #staged_trait for #ty #bounds {
                #(#twins)*
            }
        }
    }
}
