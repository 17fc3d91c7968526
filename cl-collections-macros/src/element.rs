//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Generics, Ident, Member, Type, parse_quote};

use crate::body::member_name;
use crate::comparison::{self, Comparison};
use crate::tokens::{generate, is_primitive, runtime};
use crate::types::over_elements;

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "an element cannot borrow; store the values, or derive `Capture`",
        ));
    }
    let comparison = Comparison::asked_for(input)?;
    let compared =
        |types: &[&Type]| comparison.by_fields(input, &requirements(input, types).1, types);
    let tag = parse_quote!(u32);
    let items = match &input.data {
        Data::Struct(data) => [structure(input, &data.fields), compared(&types_of(&data.fields))],
        Data::Enum(data) if data.variants.is_empty() => {
            return Err(Error::new_spanned(&input.ident, "an element needs at least one variant"));
        }
        Data::Enum(data)
            if data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit)) =>
        {
            [fieldless(input, data), comparison::by_variants(input, data)]
        }
        Data::Enum(data) => {
            let fields = data.variants.iter().flat_map(|variant| types_of(&variant.fields));
            let types = Vec::from_iter([&tag].into_iter().chain(fields));
            [with_fields(input, data, &types), compared(&types)]
        }
        Data::Union(data) => {
            return Err(Error::new_spanned(
                data.union_token,
                "a union cannot be an element; use an enum",
            ));
        }
    };
    let runtime = runtime();
    Ok(quote! {
        #[allow(private_bounds)]
        const _: () = {
            use #runtime as __cl;
            #(#items)*
        };
    })
}

fn types_of(fields: &Fields) -> Vec<&Type> {
    fields.iter().map(|field| &field.ty).collect()
}

fn scalars_of(types: &[&Type]) -> TokenStream {
    let counts = types.iter().map(|ty| generate!(ty => <#ty as __cl::Plain>::SCALARS));
    quote!(0 #(+ #counts)*)
}

/// Code that checks once that the struct can be an element, and generics that assume so. The
/// `for<>` keeps rustc from checking the assumptions again, with a dozen errors for one field.
fn requirements(input: &DeriveInput, types: &[&Type]) -> (TokenStream, Generics) {
    let (name, declared) = (&input.ident, over_elements(&input.generics));
    let (parameters, arguments, bounds) = declared.split_for_impl();
    let checks = quote! {
        #[allow(dead_code)]
        impl #parameters #name #arguments #bounds {
            fn __cl_requirements() {
                __cl::require_copy::<#name #arguments>();
                #(__cl::require_element::<#types>();)*
            }
        }
    };
    let mut assuming = declared.clone();
    let assumptions = &mut assuming.make_where_clause().predicates;
    assumptions.push(parse_quote!(for<'__any> #name #arguments: ::core::marker::Copy));
    for ty in types {
        assumptions.push(parse_quote!(for<'__any> #ty: __cl::Element));
    }
    (checks, assuming)
}

pub fn structure(input: &DeriveInput, fields: &Fields) -> TokenStream {
    let DeriveInput { vis, ident: name, .. } = input;
    let types = types_of(fields);
    let (requirements, generics) = requirements(input, &types);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let members: Vec<_> = fields.members().collect();
    let labels: Vec<_> = members.iter().map(member_name).collect();
    let (scalars, offsets) =
        (scalars_of(&types), (0..types.len()).map(|at| scalars_of(&types[..at])));

    // The twin is what a closure without `cl!` receives: the same fields, each symbolic.
    let twin = format_ident!("Symbolic{name}");
    let twin_fields = fields.iter().zip(&members).map(|(field, member)| {
        let (vis, ty) = (&field.vis, &field.ty);
        let label = matches!(member, Member::Named(_)).then(|| quote!(#member:));
        generate!(ty => #vis #label <#ty as __cl::Element>::Sym)
    });
    let twin_body = match fields {
        Fields::Unnamed(_) => quote!((#(#twin_fields),*) #bounds;),
        _ => quote!(#bounds { #(#twin_fields),* }),
    };

    quote! {
        #requirements

        impl #parameters __cl::Plain for #name #arguments #bounds {
            const SCALARS: usize = #scalars;

            fn describe(_layout: &mut __cl::Layout) {
                #(<#types as __cl::Plain>::describe(_layout);)*
            }

            #[inline]
            fn write(&self, _sink: &mut impl ::core::ops::FnMut(__cl::Ty, u64)) {
                #(<#types as __cl::Plain>::write(&{ self.#members }, _sink);)*
            }

            #[inline]
            fn read(_source: &mut impl ::core::ops::FnMut(__cl::Ty) -> u64) -> Self {
                Self { #(#members: <#types as __cl::Plain>::read(_source)),* }
            }

            fn field_offset(name: &str) -> ::core::option::Option<usize> {
                match name {
                    #(#labels => ::core::option::Option::Some(#offsets),)*
                    _ => ::core::option::Option::None,
                }
            }
        }

        impl #parameters __cl::Struct for #name #arguments #bounds {
            type Elem = Self;
        }

        impl #parameters __cl::ConversionTwins for #name #arguments #bounds {}

        #[doc(hidden)]
        #[derive(Clone, Copy)]
        #vis struct #twin #parameters #twin_body

        impl #parameters __cl::Element for #name #arguments #bounds {
            type Sym = #twin #arguments;
            type InRust = Self;

            fn unpack(_value: __cl::Val<Self>) -> Self::Sym {
                #twin { #(#members: <#types as __cl::Element>::unpack(_value.named_part(#labels))),* }
            }
        }

        impl #parameters __cl::Staged for #twin #arguments #bounds {
            type Elem = #name #arguments;

            fn pack(self) -> __cl::Val<Self::Elem> {
                __cl::Val::concat(&[#(__cl::pack(self.#members).untyped()),*])
            }
        }
    }
}

/// `types` are the tag's, and then those of all fields.
fn with_fields(input: &DeriveInput, data: &DataEnum, types: &[&Type]) -> TokenStream {
    let (name, (requirements, generics)) = (&input.ident, requirements(input, types));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let [mut writes, mut reads, mut values, mut offsets] = [const { Vec::new() }; 4];
    let (variants, numbers) = (
        Vec::from_iter(data.variants.iter().map(|it| &it.ident)),
        Vec::from_iter(0..data.variants.len() as u32),
    );
    for (number, syn::Variant { ident: variant, fields, .. }) in data.variants.iter().enumerate() {
        let mut parts = Vec::new();
        for (member, ty) in fields.members().zip(types_of(fields)) {
            let (at, local) = (reads.len() + 1, format_ident!("field{}", reads.len()));
            let (label, offset) =
                (format!("{number}.{}", member_name(&member)), scalars_of(&types[..at]));
            offsets.push(quote!(#label => #offset));
            reads.push(quote!(let #local = <#ty as __cl::Plain>::read(source);));
            parts.push(quote!(#member: #local));
            writes.push(quote! {
                <#ty as __cl::Plain>::write(&match *self {
                    Self::#variant { #member: field, .. } => field,
                    _ => <#ty as __cl::Plain>::read(&mut |_| 0),
                }, sink);
            });
        }
        let (end, offset) = (format!("{number}."), scalars_of(&types[..=reads.len()]));
        offsets.push(quote!(#end => #offset));
        values.push(quote!(Self::#variant { #(#parts),* }));
    }
    let (scalars, count, first) = (scalars_of(types), variants.len() as u64, &values[0]);
    quote! {
        #requirements

        #[allow(unreachable_patterns)]
        impl #parameters __cl::Plain for #name #arguments #bounds {
            const SCALARS: usize = #scalars;

            fn describe(layout: &mut __cl::Layout) {
                #(<#types as __cl::Plain>::describe(layout);)*
            }

            #[inline]
            fn write(&self, sink: &mut impl ::core::ops::FnMut(__cl::Ty, u64)) {
                __cl::Plain::write(&match self { #(Self::#variants { .. } => #numbers,)* }, sink);
                #(#writes)*
            }

            #[inline]
            fn read(source: &mut impl ::core::ops::FnMut(__cl::Ty) -> u64) -> Self {
                let tag = <u32 as __cl::Plain>::read(source);
                #(#reads)*
                match tag {
                    #(#numbers => #values,)*
                    _ => #first,
                }
            }

            fn field_offset(name: &str) -> ::core::option::Option<usize> {
                ::core::option::Option::Some(match name {
                    #(#offsets,)*
                    _ => return ::core::option::Option::None,
                })
            }
        }

        impl #parameters __cl::Struct for #name #arguments #bounds {
            type Elem = Self;
            const VARIANTS: u64 = #count;

            fn variant_of(make: impl ::core::ops::FnOnce() -> Self) -> ::core::option::Option<u64> {
                __cl::variant_number(make())
            }
        }

        impl #parameters __cl::ConversionTwins for #name #arguments #bounds {}

        impl #parameters __cl::Element for #name #arguments #bounds {
            type Sym = __cl::Val<Self>;
            type InRust = Self;

            fn unpack(value: __cl::Val<Self>) -> __cl::Val<Self> {
                value
            }
        }
    }
}

/// The integer that a variant is stored as: its discriminant.
fn representation(input: &DeriveInput, data: &DataEnum) -> Ident {
    let mut declared = None;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        // rustc reports a malformed `repr` itself.
        let _ = attribute.parse_nested_meta(|meta| {
            declared = meta
                .path
                .get_ident()
                .filter(|name| is_primitive(name))
                .cloned()
                .or(declared.take());
            Ok(())
        });
    }
    let is_numbered = data.variants.iter().any(|variant| variant.discriminant.is_some());
    declared.unwrap_or_else(|| format_ident!("{}", if is_numbered { "isize" } else { "i32" }))
}

fn fieldless(input: &DeriveInput, data: &DataEnum) -> TokenStream {
    let (name, integer) = (&input.ident, representation(input, data));
    let (first, others) =
        (&data.variants[0].ident, Vec::from_iter(data.variants.iter().skip(1).map(|it| &it.ident)));
    quote! {
        impl __cl::Plain for #name {
            const SCALARS: usize = 1;

            fn describe(layout: &mut __cl::Layout) {
                <#integer as __cl::Plain>::describe(layout);
            }

            #[inline]
            fn write(&self, sink: &mut impl ::core::ops::FnMut(__cl::Ty, u64)) {
                __cl::Plain::write(&(*self as #integer), sink);
            }

            #[inline]
            fn read(source: &mut impl ::core::ops::FnMut(__cl::Ty) -> u64) -> Self {
                match <#integer as __cl::Plain>::read(source) {
                    #(discriminant if discriminant == Self::#others as #integer => Self::#others,)*
                    _ => Self::#first,
                }
            }
        }

        impl __cl::ConversionTwins for #name {}

        impl __cl::Element for #name {
            type Sym = __cl::Val<Self>;
            type InRust = Self;

            fn unpack(value: __cl::Val<Self>) -> __cl::Val<Self> {
                value
            }
        }

        impl __cl::Castable for #name {
            type Scalar = #integer;
        }
    }
}
