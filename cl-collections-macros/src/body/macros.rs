//! The macros of std that a kernel understands.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Macro, Pat, Token, parse_quote};

use super::message::shown;
use super::{Code, Translator, location};
use crate::tokens::{generate, generated};

const OPAQUE: &str =
    "`cl!` cannot see inside this macro; write its expansion, or a function with `#[cl_fn]`";

/// A witness: rustc finds the name ambiguous if a macro other than std's has it where it is used.
fn is_of_std(call: &Macro) -> TokenStream {
    let Some(name) = call.path.get_ident() else { return TokenStream::new() };
    // In the macro's hygiene the name cannot be taken for one of the user's variables.
    let name = Ident::new(&name.to_string(), generated(name.span()));
    generate!(name => #[allow(unused_imports)] {
        use __cl::macros_of_std::*;
        use #name as _;
    };)
}

impl Translator {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Code {
        match self.known_macro(call) {
            Ok(code) => code.after(is_of_std(call)),
            Err(error) => Code::Value(self.refuse(call, error)),
        }
    }

    fn known_macro(&mut self, call: &Macro) -> syn::Result<Code> {
        let refusal = |message: &str| Err(syn::Error::new_spanned(call, message));
        let segments: Vec<_> = call.path.segments.iter().map(|segment| &segment.ident).collect();
        let (name, spelling) = match segments[..] {
            [name] => (name, name.to_string()),
            [root, name] if root == "std" || root == "core" => (name, name.to_string()),
            _ => return refusal(OPAQUE),
        };
        let arguments = call
            .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
            .map(Vec::from_iter);
        Ok(match spelling.as_str() {
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let (at, arguments) = (location(name), arguments?);
                let (mentions, message) = (self.mentions(&arguments), self.message(&arguments));
                Code::Diverges(
                    generate!(name => #mentions __cl::failure() #message.raise(#at, __cl::FaultKind::Panic);),
                )
            }
            "assert" | "assert_eq" | "assert_ne" => {
                let arguments = arguments?;
                Code::Unit(self.assertion(name, &arguments, call)?).after(self.mentions(&arguments))
            }
            // A release build leaves it out whole, so there it may say what a kernel cannot.
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let arguments = arguments?;
                let (mentions, outer) = (self.mentions(&arguments), self.errors.take());
                let assertion = self.in_debug_build(|this| this.assertion(name, &arguments, call));
                let checked = match std::mem::replace(&mut self.errors, outer) {
                    Some(errors) => errors.into_compile_error(),
                    None => assertion?,
                };
                Code::Unit(quote!(#mentions #[cfg(debug_assertions)] { #checked };))
            }
            "matches" => {
                let choice = call.parse_body_with(matches_as_match)?;
                self.refuse_conditional_code(&choice);
                self.code(&choice)
            }
            "vec" | "format" => {
                return refusal("a kernel cannot allocate; use an array, or capture a collection");
            }
            "print" | "println" | "eprint" | "eprintln" | "dbg" => {
                return refusal("a kernel cannot print; return the value, and print it afterwards");
            }
            _ => return refusal(OPAQUE),
        })
    }

    fn assertion(
        &mut self,
        name: &Ident,
        arguments: &[Expr],
        call: &Macro,
    ) -> syn::Result<TokenStream> {
        let (at, spelling) = (location(name), name.to_string());
        let (setup, condition, message) = match (spelling.trim_start_matches("debug_"), arguments) {
            ("assert", [condition, message @ ..]) => {
                self.refuse_conditional_code(condition);
                let (value, written) = (self.value(condition), call.tokens.to_string());
                let text = message.is_empty().then(|| written.trim_end_matches(',')).into_iter();
                let message = self.message(message);
                (quote!(), value, quote!(#(.text(#text))* #message))
            }
            (kind @ ("assert_eq" | "assert_ne"), [a, b, message @ ..]) => {
                let [left, right] = [a, b].map(|side| self.temporary_for(side));
                let [a, b] =
                    [a, b].map(|side| (self.refuse_conditional_code(side), self.operand(side)).1);
                let not = (kind == "assert_ne").then(|| quote!(!));
                let [shown_left, shown_right] =
                    [&left, &right].map(|side| shown(&quote!(#side), "?", side));
                let own = (!message.is_empty()).then(|| self.message(message)).into_iter();
                (
                    quote!(let (#left, #right) = (#a, #b);),
                    generate!(name => #not __cl::equals(#left, #right)),
                    quote!(#(#own .text("; "))* .text("left: ") #shown_left .text(", right: ") #shown_right),
                )
            }
            _ => return Err(syn::Error::new_spanned(call, "this assertion lacks an argument")),
        };
        Ok(generate!(name =>
            #setup
            __cl::begin_unless(#condition);
            __cl::failure() #message.raise(#at, __cl::FaultKind::Assertion);
            __cl::end();
        ))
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
    Ok(parse_quote!(match (#value) { #pattern #(if #guard)* => true, _ => false }))
}
