//! `get_mut` and its kin, whose `Option` holds a place. It lasts only while nothing copies it, so it
//! can be matched or unwrapped, and no more.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

use super::place::{Place, Root};
use super::{Translator, location, peeled};
use crate::tokens::generate;

pub fn is_lent_item(expression: &Expr) -> bool {
    match peeled(expression) {
        Expr::Try(question) => is_lent_item(&question.expr),
        Expr::MethodCall(call) => match (call.method.to_string().as_str(), call.args.len()) {
            ("get_mut", 1) | ("first_mut" | "last_mut", 0) => true,
            ("unwrap", 0) | ("expect" | "ok_or", 1) => is_lent_item(&call.receiver),
            _ => false,
        },
        _ => false,
    }
}

/// Whether it is still wrapped, so that a method could pass a copy of the item to a closure.
pub fn is_wrapped_lent_item(expression: &Expr) -> bool {
    let Expr::MethodCall(call) = peeled(expression) else { return false };
    is_lent_item(expression) && call.method != "unwrap" && call.method != "expect"
}

impl Translator {
    pub(super) fn lent_item(&mut self, expression: &Expr) -> TokenStream {
        let call = match peeled(expression) {
            Expr::Try(question) => return self.question_mark(question),
            Expr::MethodCall(call) => call,
            _ => return TokenStream::new(),
        };
        let (method, at) = (&call.method, location(&call.method));
        let whole = match self.place(&call.receiver, true) {
            Place { root: Root::Immutable, handle, .. } => {
                generate!(call.receiver => __cl::writable(#handle))
            }
            place => self.changeable(place, &call.receiver),
        };
        if method == "unwrap" || method == "expect" {
            let text = call.args.iter().filter(|it| matches!(it, Expr::Lit(_)));
            return generate!(method => __cl::expect(#at, #whole, __cl::failure() #(.text(#text))*));
        }
        let arguments = Vec::from_iter(call.args.iter().map(|argument| self.value(argument)));
        let function = quote!(__cl::lending::#method);
        generate!(method => #function(#whole #(, #arguments)*))
    }
}
