//! `#[derive(Capture)]`.
//!
//! In a kernel the struct is an element of the same fields, each as it is there.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Data, DeriveInput, Error, Fields, GenericParam, Type, parse_quote};

use crate::element;
use crate::tokens::{generate, runtime};
use crate::types::{Static, erased_among, has_part, mutably_borrowed, over_elements, ungrouped};

fn placeholder(ty: &Type) -> TokenStream {
    let is_unsized = |ty: &Type| {
        matches!(ty, Type::Slice(_)) || matches!(ty, Type::Path(it) if it.path.is_ident("str"))
    };
    match ungrouped(ty) {
        Type::Reference(it) if !is_unsized(ungrouped(&it.elem)) => {
            generate!(ty => __cl::shared_placeholder())
        }
        _ => generate!(ty => __cl::Placeholder::placeholder()),
    }
}

pub fn expand(
    input @ DeriveInput { vis, ident: name, .. }: &DeriveInput,
) -> syn::Result<TokenStream> {
    let Data::Struct(syn::DataStruct { fields, .. }) = &input.data else {
        return Err(Error::new_spanned(
            name,
            "only a struct can derive `Capture`; an enum can derive `Element`",
        ));
    };
    if let Some(field) =
        fields.iter().find(|it| has_part(&it.ty, |ty| mutably_borrowed(ty).is_some()))
    {
        return Err(Error::new_spanned(
            &field.ty,
            "a kernel cannot change what it captures; pass this to `for_each`",
        ));
    }
    let own = over_elements(&input.generics);
    let (own_parameters, own_arguments, own_bounds) = own.split_for_impl();
    let mut lasting: Type = parse_quote!(#name #own_arguments);
    Static.visit_type_mut(&mut lasting);
    let mut generics = own.clone();
    generics.params =
        own.params.iter().filter(|it| !matches!(it, GenericParam::Lifetime(_))).cloned().collect();
    Static.visit_generics_mut(&mut generics);
    let (parameters, arguments, bounds) = generics.split_for_impl();

    let (names, mut staged) =
        (Vec::from_iter(own.type_params().map(|it| it.ident.clone())), fields.clone());
    for field in &mut staged {
        (field.ty, field.attrs) = (Type::Verbatim(erased_among(&field.ty, &names)), Vec::new());
    }
    let mirror = format_ident!("Captured{name}");
    let declared = &generics.params;
    let definition = match fields {
        Fields::Named(_) => quote!(#vis struct #mirror<#declared> #bounds #staged),
        _ => quote!(#vis struct #mirror<#declared> #staged #bounds;),
    };
    let as_element = element::structure(&syn::parse2(definition.clone())?, &staged);
    let (members, types) = (Vec::from_iter(fields.members()), staged.iter().map(|field| &field.ty));
    let (runtime, placeholders) = (runtime(), fields.iter().map(|field| placeholder(&field.ty)));
    Ok(quote! {
        #[allow(private_bounds, private_interfaces, dead_code)]
        const _: () = {
            use #runtime as __cl;

            #[doc(hidden)]
            #[derive(Clone, Copy)]
            #definition
            #as_element

            impl #parameters #mirror #arguments #bounds {
                pub fn __cl_methods(self) -> &'static #lasting {
                    __cl::shared_placeholder()
                }
            }

            impl #parameters #lasting #bounds {
                #[doc(hidden)]
                pub fn __cl_dummy() -> &'static Self {
                    __cl::shared_placeholder()
                }
            }

            impl #parameters __cl::Placeholder for #lasting #bounds {
                fn placeholder() -> Self {
                    Self { #(#members: #placeholders),* }
                }
            }

            impl #own_parameters __cl::InKernel for #name #own_arguments #own_bounds {
                type Elem = #mirror #arguments;
            }

            impl #own_parameters __cl::Struct for #name #own_arguments #own_bounds {
                type Elem = #mirror #arguments;
            }

            impl #own_parameters __cl::Capture<()> for #name #own_arguments #own_bounds {
                type Elem = #mirror #arguments;

                fn capture(&self, _source: __cl::Source) -> __cl::Val<#mirror #arguments> {
                    __cl::Val::concat(&[#(__cl::field_of::<_, _, #types>(&self.#members, _source).untyped()),*])
                }
            }
        };
    })
}
