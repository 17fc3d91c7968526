//! How a derived element compares, sorts and groups.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, DeriveInput, Generics, Type, parse_quote};

/// What `#[element(..)]` asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    None,
    Equality,
    Order,
}

/// Nested tuples, since one holds only twelve.
fn tuple_of(types: &[TokenStream]) -> TokenStream {
    match types.len() {
        ..=12 => quote!((#(#types,)*)),
        _ => tuple_of(&Vec::from_iter(types.chunks(12).map(tuple_of))),
    }
}

/// `Ordered::hides`, and what it needs. With `Ord` out of scope, a path finds the type's own method or
/// else one that every type has.
fn hides(DeriveInput { ident: name, generics, .. }: &DeriveInput) -> [TokenStream; 2] {
    if !generics.params.is_empty() {
        return Default::default();
    }
    let methods = [quote!(min), quote!(max), quote!(cmp), quote!(partial_cmp)];
    let labels = methods.iter().map(TokenStream::to_string);
    let items = quote! {
        #[no_implicit_prelude]
        mod __cl_methods {
            pub(super) trait Named { type Type; }
            trait Absent { #(fn #methods() {})* }
            impl<T> Absent for T {}
            type Own = <() as Named>::Type;

            pub(super) fn has_own(method: &str) -> bool {
                use ::cl_collections::__private::are_one_function;
                match method {
                    #(#labels => !are_one_function(&Own::#methods, &<Own as Absent>::#methods),)*
                    _ => false,
                }
            }
        }

        impl __cl_methods::Named for () { type Type = #name; }
    };
    [
        items,
        quote!(
            fn hides(method: &str) -> bool {
                __cl_methods::has_own(method)
            }
        ),
    ]
}

impl Comparison {
    pub fn asked_for(input: &DeriveInput) -> syn::Result<Comparison> {
        let mut most = Comparison::None;
        for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("element"))
        {
            attribute.parse_nested_meta(|meta| {
                most = most.max(match meta.path.get_ident() {
                    Some(name) if name == "eq" => Comparison::Equality,
                    Some(name) if name == "ord" => Comparison::Order,
                    _ => return Err(meta.error("write `#[element(eq)]` or `#[element(ord)]`")),
                });
                Ok(())
            })?;
        }
        Ok(most)
    }

    pub fn by_fields(
        self,
        input: &DeriveInput,
        generics: &Generics,
        types: &[&Type],
    ) -> TokenStream {
        let (name, fields) =
            (&input.ident, tuple_of(&Vec::from_iter(types.iter().map(|ty| quote!(#ty)))));
        let implement = |of: TokenStream, bound: Option<&TokenStream>, items: TokenStream| {
            let mut generics = generics.clone();
            let predicates = &mut generics.make_where_clause().predicates;
            predicates.extend(bound.map(|bound| -> syn::WherePredicate {
                parse_quote!(for<'__any> #fields: __cl::#bound)
            }));
            let (parameters, arguments, bounds) = generics.split_for_impl();
            quote!(impl #parameters __cl::#of for #name #arguments #bounds { #items })
        };
        let like_fields = |of: TokenStream, items| implement(of.clone(), Some(&of), items);
        let same_order = (self == Comparison::Order)
            .then(|| quote!(&&__cl::agree((&&own).order(), (&&fields).order())));
        let fieldwise = implement(
            quote!(Fieldwise),
            None,
            quote! {
                type Fields = #fields;

                fn is_like_its_own() -> bool {
                    static IS_ALIKE: ::std::sync::OnceLock<bool> = ::std::sync::OnceLock::new();
                    #[allow(unused_imports)]
                    use __cl::comparisons::*;
                    let (own, fields) = (__cl::Compared::<Self>(&[]), __cl::Compared::<#fields>(&[]));
                    *IS_ALIKE.get_or_init(|| __cl::agree((&own).equality(), (&fields).equality()) #same_order)
                }
            },
        );
        let equal = like_fields(
            quote!(Equal),
            quote! {
                fn equal(a: __cl::Val<Self>, b: __cl::Val<Self>) -> __cl::Val<bool> {
                    __cl::eq(__cl::fields_of(a), __cl::fields_of(b))
                }

                fn is_bitwise() -> bool {
                    <Self as __cl::Struct>::VARIANTS == 0 && <#fields as __cl::Equal>::is_bitwise()
                }
            },
        );
        let [methods, hides] = hides(input);
        let ordered = like_fields(
            quote!(Ordered),
            quote! {
                fn less(a: __cl::Val<Self>, b: __cl::Val<Self>, or_equal: bool) -> __cl::Val<bool> {
                    __cl::Ordered::less(__cl::fields_of(a), __cl::fields_of(b), or_equal)
                }

                #hides
            },
        );
        let sort_key = like_fields(
            quote!(SortKey),
            quote! {
                fn encode(key: __cl::Val<Self>, words: &mut __cl::KeyWords) {
                    __cl::SortKey::encode(__cl::fields_of(key), words);
                }
            },
        );
        let group_key = like_fields(quote!(GroupKey), quote!());
        match self {
            Comparison::None => quote!(),
            Comparison::Equality => quote!(#fieldwise #equal),
            Comparison::Order => quote!(#fieldwise #equal #methods #ordered #sort_key #group_key),
        }
    }
}

/// A fieldless enum compares by its own traits, which the host asks about every pair of variants.
pub fn by_variants(input: &DeriveInput, data: &DataEnum) -> TokenStream {
    let (name, variants, [methods, hides]) =
        (&input.ident, data.variants.iter().map(|it| &it.ident), hides(input));
    quote! {
        #methods

        impl __cl::Ordered for #name {
            fn less(a: __cl::Val<Self>, b: __cl::Val<Self>, or_equal: bool) -> __cl::Val<bool> {
                variants().less(a, b, or_equal)
            }

            #hides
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
    }
}
