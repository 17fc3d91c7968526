//! The macros of std that a kernel understands.

use proc_macro2::TokenStream;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Macro, Pat, Token, parse_quote_spanned};

use super::{Code, Translator, location};
use crate::tokens::generate;

impl Translator {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Code {
        self.known_macro(call).unwrap_or_else(|error| Code::Value(self.refuse(call, error)))
    }

    fn known_macro(&mut self, call: &Macro) -> syn::Result<Code> {
        let refusal = |message: &str| Err(syn::Error::new_spanned(call, message));
        let Some(name) = call.path.segments.last().map(|segment| &segment.ident) else {
            return refusal("this macro has no name");
        };
        let (at, span) = (location(name), name.span());
        let condition: Expr = match name.to_string().as_str() {
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                return Ok(Code::Diverges(generate!(name => __cl::panic(#at);)));
            }
            // Kernels behave as a release build does.
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                return Ok(Code::Unit(TokenStream::new()));
            }
            "matches" => return Ok(self.code(&call.parse_body_with(matches_as_match)?)),
            assertion @ ("assert" | "assert_eq" | "assert_ne") => {
                let arguments =
                    call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
                match (assertion, arguments.first(), arguments.get(1)) {
                    ("assert", Some(condition), _) => condition.clone(),
                    ("assert_eq", Some(a), Some(b)) => parse_quote_spanned!(span=> (#a) == (#b)),
                    ("assert_ne", Some(a), Some(b)) => parse_quote_spanned!(span=> (#a) != (#b)),
                    _ => return refusal("this assertion lacks an argument"),
                }
            }
            "vec" | "format" => {
                return refusal("a kernel cannot allocate; use an array, or capture a collection");
            }
            "print" | "println" | "eprint" | "eprintln" | "dbg" => {
                return refusal("a kernel cannot print; return the value, and print it afterwards");
            }
            _ => {
                return refusal(
                    "`cl!` cannot see inside this macro; write its expansion, or a function with `#[cl_fn]`",
                );
            }
        };
        let condition = self.value(&condition);
        Ok(Code::Unit(generate!(name => __cl::assert(#at, #condition);)))
    }
}

fn matches_as_match(input: ParseStream) -> syn::Result<Expr> {
    let value: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = match input.parse::<Option<Token![if]>>()? {
        Some(_) => Some(input.parse::<Expr>()?),
        None => None,
    };
    input.parse::<Option<Token![,]>>()?;
    let guard = guard.into_iter();
    Ok(syn::parse_quote!(match (#value) { #pattern #(if #guard)* => true, _ => false }))
}
