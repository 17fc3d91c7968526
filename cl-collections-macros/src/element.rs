//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Generics, Ident, Member, parse_quote};

use crate::tokens::{generate, is_primitive, over_elements, runtime};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(lifetime, "an element cannot borrow; store the values"));
    }
    let items = match &input.data {
        Data::Struct(data) => structure(input, &data.fields),
        Data::Enum(data) => enumeration(input, data)?,
        Data::Union(data) => {
            return Err(Error::new_spanned(
                data.union_token,
                "a union cannot be an element; use a struct",
            ));
        }
    };
    let runtime = runtime();
    Ok(quote! {
        #[allow(private_bounds)]
        const _: () = {
            use #runtime as __cl;
            #items
        };
    })
}

/// Code that checks once that the struct can be an element, and generics that assume so. The
/// `for<>` keeps rustc from checking the assumptions again, with a dozen errors for one field.
fn requirements(input: &DeriveInput, fields: &Fields) -> (TokenStream, Generics) {
    let (name, declared) = (&input.ident, over_elements(&input.generics));
    let (parameters, arguments, bounds) = declared.split_for_impl();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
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

fn structure(input: &DeriveInput, fields: &Fields) -> TokenStream {
    let DeriveInput { vis, ident: name, .. } = input;
    let (requirements, generics) = requirements(input, fields);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let members: Vec<_> = fields.members().collect();
    let labels: Vec<_> = members.iter().map(crate::body::member_name).collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let scalars: Vec<_> =
        types.iter().map(|ty| generate!(ty => <#ty as __cl::Plain>::SCALARS)).collect();
    let offsets = (0..types.len()).map(|field| {
        let before = &scalars[..field];
        quote!(0 #(+ #before)*)
    });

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
            const SCALARS: usize = 0 #(+ #scalars)*;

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

        impl #parameters __cl::Struct for #name #arguments #bounds {}

        #[doc(hidden)]
        #[derive(Clone, Copy)]
        #vis struct #twin #parameters #twin_body

        impl #parameters __cl::Element for #name #arguments #bounds {
            type Sym = #twin #arguments;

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

fn enumeration(input: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    let name = &input.ident;
    if let Some(variant) =
        data.variants.iter().find(|variant| !matches!(variant.fields, Fields::Unit))
    {
        let message = "an element's variants cannot have fields; use a struct with a fieldless enum as its tag";
        return Err(Error::new_spanned(&variant.fields, message));
    }
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let Some((first, others)) = variants.split_first() else {
        return Err(Error::new_spanned(name, "an element needs at least one variant"));
    };
    let integer = representation(input, data);
    Ok(quote! {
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

        impl __cl::Element for #name {
            type Sym = __cl::Val<Self>;

            fn unpack(value: __cl::Val<Self>) -> __cl::Val<Self> {
                value
            }
        }

        impl __cl::Castable for #name {
            type Scalar = #integer;
        }

        fn variants() -> &'static __cl::Variants {
            static VARIANTS: ::std::sync::OnceLock<__cl::Variants> = ::std::sync::OnceLock::new();
            #[allow(unused_imports)]
            use __cl::comparisons::*;
            let all = __cl::Compared(&[#(#name::#variants),*]);
            VARIANTS.get_or_init(|| all.variants((&all).equality(), (&&all).order()))
        }

        impl __cl::SortKey for #name {
            fn encode(key: __cl::Val<Self>, words: &mut __cl::KeyWords) {
                variants().encode(key, words);
            }
        }

        impl __cl::GroupKey for #name {}

        impl __cl::Equal for #name {
            fn equal(a: __cl::Val<Self>, b: __cl::Val<Self>) -> __cl::Val<bool> {
                variants().equal(a, b)
            }

            fn is_bitwise() -> bool {
                variants().are_distinct()
            }
        }
    })
}
