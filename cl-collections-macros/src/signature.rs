//! A function's signature, as its twin has it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{
    FnArg, GenericArgument, GenericParam, Generics, Ident, ParenthesizedGenericArguments, Pat,
};
use syn::{
    PathArguments, ReturnType, Signature, Type, TypeParamBound, WherePredicate, parse_quote,
};

use crate::body::Context;
use crate::tokens::{generate, runtime};
use crate::types::{Static, erased_among, iterator_item, mutably_borrowed, slice_item, ungrouped};

pub const BINARY_OPERATORS: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

pub enum Kind {
    Value,
    /// A `&` parameter, which a method takes as `Ref`.
    Shared {
        is_receiver: bool,
    },
    Unique,
    Slice {
        is_mutable: bool,
    },
    Iterator,
    /// With the types of its parameters.
    Callable(Vec<Type>),
}

pub struct Parameter {
    pub pattern: Pat,
    pub kind: Kind,
    /// As it is written, with a name for any `impl`.
    pub ty: Type,
    pub staged: TokenStream,
    /// A type that the plain function can take there.
    pub plain: Type,
}

pub struct TwinSignature {
    pub generics: Generics,
    pub parameters: Vec<Parameter>,
    pub result: TokenStream,
    /// The plain function's own type and const arguments, for those `plain` types.
    pub turbofish: TokenStream,
}

fn callable<'a>(bounds: &[&'a TypeParamBound]) -> Option<&'a ParenthesizedGenericArguments> {
    bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        if let PathArguments::Parenthesized(it) = &bound.path.segments.last()?.arguments {
            Some(it)
        } else {
            None
        }
    })
}

fn is_named(ty: &Type, name: &Ident) -> bool {
    matches!(ungrouped(ty), Type::Path(path) if path.path.is_ident(name))
}

fn behind_reference(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. }) => behind_reference(elem),
        other => other,
    }
}

/// The same with each parameter's bounds in one place, and no lifetimes.
fn gathered(generics: &Generics) -> Generics {
    let mut generics = generics.clone();
    let is_lifetime = |it: &GenericParam| matches!(it, GenericParam::Lifetime(_));
    generics.params = generics.params.into_iter().filter(|it| !is_lifetime(it)).collect();
    Static.visit_generics_mut(&mut generics);
    for predicate in generics.where_clause.take().into_iter().flat_map(|clause| clause.predicates) {
        let WherePredicate::Type(predicate) = predicate else { continue };
        let bounded =
            generics.type_params_mut().find(|it| is_named(&predicate.bounded_ty, &it.ident));
        match bounded {
            Some(parameter) => parameter.bounds.extend(predicate.bounds),
            None => generics.make_where_clause().predicates.push(predicate.into()),
        }
    }
    generics
}

/// The library's trait that stands for an operator's trait of std.
pub fn staged_operator(path: &syn::Path, own: &Type) -> Option<TokenStream> {
    let segment = path.segments.last()?;
    let right = right_side(segment).unwrap_or(own);
    let (runtime, name) = (runtime(), segment.ident.to_string());
    let base = name.strip_suffix("Assign").filter(|base| !base.is_empty()).unwrap_or(&name);
    let marker = format_ident!("{base}");
    Some(match base {
        "PartialEq" => quote!(#runtime::Equal),
        "Neg" | "Not" => quote!(#runtime::Unary<#runtime::op::#marker>),
        _ if !BINARY_OPERATORS.contains(&base) => return None,
        _ if base == name => quote!(#runtime::Binary<#runtime::op::#marker, #right>),
        _ => quote!(#runtime::Compound<#runtime::op::#marker, #right>),
    })
}

pub fn right_side(segment: &syn::PathSegment) -> Option<&Type> {
    let PathArguments::AngleBracketed(list) = &segment.arguments else { return None };
    if let GenericArgument::Type(ty) = list.args.first()? { Some(ty) } else { None }
}

/// What a kernel needs of a type to use the operators that these bounds give it.
pub fn staged_bounds(bounds: &[&TypeParamBound], own: &Type) -> Vec<TypeParamBound> {
    let paths = bounds
        .iter()
        .filter_map(|it| if let TypeParamBound::Trait(it) = it { Some(&it.path) } else { None });
    let is_one_of = |path: &syn::Path, names: &[&str]| {
        path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
    };
    if paths.clone().any(|path| is_one_of(path, &["Num", "Int", "Float"])) {
        return Vec::new();
    }
    let runtime = runtime();
    let staged = |path| match () {
        _ if is_one_of(path, &["Eq"]) => Some(quote!(#runtime::Equal)),
        _ if is_one_of(path, &["PartialOrd", "Ord"]) => Some(quote!(#runtime::Ordered)),
        _ => staged_operator(path, own),
    };
    paths.filter_map(staged).map(|bound| parse_quote!(#bound)).collect()
}

/// The generics of an `impl` block's twins.
pub fn bounded_for_kernels(generics: &Generics) -> Generics {
    let (gathered, mut generics) = (gathered(generics), generics.clone());
    for (parameter, all) in generics.type_params_mut().zip(gathered.type_params()) {
        let name = &all.ident;
        parameter.bounds.extend(staged_bounds(&Vec::from_iter(&all.bounds), &parse_quote!(#name)));
        parameter.bounds.push(parse_quote!(::cl_collections::Element));
    }
    generics
}

impl TwinSignature {
    /// `outer` has the type parameters of its `impl` block or its trait.
    pub fn of(signature: &Signature, outer: &Generics, context: &Context) -> TwinSignature {
        let (runtime, is_method) = (runtime(), matches!(context, Context::Method(_)));
        let mut generics = gathered(&signature.generics);
        let explicit = generics.params.len();
        let mut inputs = Vec::new();
        for input in &signature.inputs {
            let (pattern, written) = match input {
                FnArg::Typed(typed) => ((*typed.pat).clone(), &*typed.ty),
                FnArg::Receiver(receiver) => {
                    let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
                    let name = Ident::from(receiver.self_token);
                    (parse_quote!(#mutability #name), &*receiver.ty)
                }
            };
            let (mut ty, name) = (written.clone(), format_ident!("__P{}", generics.params.len()));
            let inner = behind_reference(&mut ty);
            let is_opaque = matches!(inner, Type::ImplTrait(_));
            let bounds = match &*inner {
                Type::ImplTrait(it) => Some(it.bounds.to_token_stream()),
                Type::TraitObject(it) => Some(it.bounds.to_token_stream()),
                Type::BareFn(syn::TypeBareFn { inputs, output, .. }) => {
                    let inputs = inputs.iter().map(|input| &input.ty);
                    Some(quote!(Fn(#(#inputs),*) #output))
                }
                _ => None,
            };
            if let Some(bounds) = bounds {
                generics.params.push(parse_quote!(#name: #bounds));
                *inner = parse_quote!(#name);
            }
            let plain = if is_opaque { ty.clone() } else { written.clone() };
            inputs.push((pattern, ty, plain, is_method && matches!(input, FnArg::Receiver(_))));
        }
        Static.visit_generics_mut(&mut generics);

        let names = Vec::from_iter(
            outer.type_params().chain(generics.type_params()).map(|it| it.ident.clone()),
        );
        let erased = |ty: &Type| erased_among(ty, &names);
        let handle = |ty: &Type| {
            let (kind, erased) = (
                if mutably_borrowed(ty).is_some() { quote!(Mut) } else { quote!(Val) },
                erased(ty),
            );
            generate!(ty => #runtime::#kind<#erased>)
        };
        let result_of = |output: &ReturnType| match output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, ty) => erased(ty),
        };
        // For each parameter that is no element: its name, its own parameters, and its plain type.
        let mut stand_ins = Vec::<(Ident, Option<Vec<Type>>, Type)>::new();
        for parameter in generics.type_params_mut() {
            let (name, written) = (parameter.ident.clone(), std::mem::take(&mut parameter.bounds));
            let bounds = Vec::from_iter(&written);
            if let Some(ParenthesizedGenericArguments { inputs, output, .. }) = callable(&bounds) {
                let (handles, result) = (inputs.iter().map(handle), result_of(output));
                parameter.bounds.push(parse_quote!(Fn(#(#handles),*) -> #runtime::Val<#result>));
                stand_ins.push((
                    name,
                    Some(inputs.iter().cloned().collect()),
                    parse_quote!(fn(#inputs) #output),
                ));
            } else if let Some(item) = iterator_item(bounds.iter().copied()) {
                let erased = erased(item);
                parameter.bounds.push(parse_quote!(#runtime::Iterable<Item = #erased>));
                stand_ins.push((name, None, parse_quote!(::core::iter::Empty<#item>)));
            } else {
                parameter.bounds.extend(
                    written.iter().cloned().chain(staged_bounds(&bounds, &parse_quote!(#name))),
                );
                parameter.bounds.push(parse_quote!(::cl_collections::Element));
            }
        }

        let parameter = |(pattern, ty, mut plain, is_receiver): (Pat, Type, Type, bool)| {
            let inner = behind_reference(&mut ty.clone()).clone();
            let stand_in = stand_ins.iter().find(|(name, ..)| is_named(&inner, name));
            if let Some((name, _, concrete)) = stand_in
                && is_named(behind_reference(&mut plain), name)
            {
                *behind_reference(&mut plain) = concrete.clone();
            }
            Static.visit_type_mut(&mut plain);
            let (kind, staged) = match (stand_in, ungrouped(&ty)) {
                (Some((_, Some(inputs), _)), _) => (Kind::Callable(inputs.clone()), quote!(#inner)),
                (Some(_), _) => (Kind::Iterator, handle(&inner)),
                _ if slice_item(&ty).is_some() && !matches!(context, Context::Operator) => {
                    let (is_mutable, item) =
                        (mutably_borrowed(&ty).is_some(), slice_item(&ty).map(erased));
                    let handle = if is_mutable { quote!(SlicedMut) } else { quote!(Sliced) };
                    (Kind::Slice { is_mutable }, generate!(ty => #runtime::#handle<#item>))
                }
                _ if mutably_borrowed(&ty).is_some() => (Kind::Unique, handle(&ty)),
                (_, Type::Reference(_)) if is_receiver => {
                    let erased = erased(&ty);
                    (Kind::Shared { is_receiver }, generate!(ty => #runtime::Ref<#erased>))
                }
                (_, Type::Reference(_)) => (Kind::Shared { is_receiver }, handle(&ty)),
                _ => (Kind::Value, handle(&ty)),
            };
            Parameter { pattern, kind, ty, staged, plain }
        };
        let arguments = generics.params.iter().take(explicit).map(|parameter| match parameter {
            GenericParam::Type(ty) => (stand_ins.iter().find(|(name, ..)| *name == ty.ident))
                .map_or_else(
                    || ty.ident.to_token_stream(),
                    |(.., concrete)| concrete.to_token_stream(),
                ),
            GenericParam::Const(constant) => constant.ident.to_token_stream(),
            GenericParam::Lifetime(_) => TokenStream::new(),
        });
        let turbofish = quote!(::<#(#arguments),*>);
        let parameters = inputs.into_iter().map(parameter).collect();
        TwinSignature { parameters, result: result_of(&signature.output), turbofish, generics }
    }

    /// The type of the staged function, which takes its arguments as one tuple.
    pub fn pointer(&self) -> TokenStream {
        let (runtime, types, result) =
            (runtime(), self.parameters.iter().map(|it| &it.staged), &self.result);
        quote!(fn((#(#types,)*)) -> #runtime::Val<#result>)
    }

    /// Its own type and const parameters, as arguments.
    pub fn arguments(&self) -> TokenStream {
        let (_, arguments, _) = self.generics.split_for_impl();
        arguments.as_turbofish().to_token_stream()
    }
}
