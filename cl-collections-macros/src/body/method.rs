//! Calls to methods.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprIndex, ExprLit, ExprMethodCall, Ident, Lit};

use super::call::{RECURSION, last_name};
use super::{Context, Held, Translator, iterator, location, peeled};
use crate::tokens::generate;

const ATOMICS: [&str; 5] = ["fetch_add", "fetch_sub", "fetch_min", "fetch_max", "compare_exchange"];

impl Translator {
    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> TokenStream {
        let (method, at) = (&call.method, location(&call.method));
        let is_named = |name: &str| method == name;
        match peeled(&call.receiver) {
            receiver if iterator::is_iterator(receiver) || iterator::starts_iterator(method) => {
                return self.consume(call);
            }
            Expr::Index(element) if ATOMICS.into_iter().any(is_named) => {
                return self.atomic(element, call);
            }
            receiver
                if is_named("expect") && call.args.len() == 1 && self.is_message(&call.args[0]) =>
            {
                let value = self.operand(receiver);
                return generate!(method => __cl::expect(#at, #value));
            }
            Expr::Path(receiver)
                if receiver.path.is_ident("self")
                    && matches!(&self.context, Context::Method(own) if own == method) =>
            {
                return self.refuse(method, RECURSION);
            }
            _ => {}
        }
        let [name, receiver, outer, result] = [(); 4].map(|()| self.temporary_for(&call.receiver));
        let place = self.place(&call.receiver, false);
        let lent = place.lent(&quote!(#name));
        let lent = generate!(call.receiver => __cl::receiver(#lent));
        let (twin, turbofish, handle) = (self.twin(method), &call.turbofish, place.handle);
        let arguments = self.arguments(method, &call.args);
        let rivals = match place.held {
            Held::Shared | Held::Unique => {
                let reference = if ["min", "max", "clamp"].into_iter().any(is_named) {
                    generate!(method => {
                        use __cl::references::*;
                        __cl::plain(#name).__cl_reference()
                    })
                } else {
                    generate!(method => __cl::reference_to(#name))
                };
                let rival =
                    generate!(method => __cl::Receiver::rival_as_reference(#receiver, #reference));
                self.unrivalled(method, generate!(method => (#rival, __cl::NoRival)))
            }
            _ => self.unrivalled(method, generate!(method => __cl::Receiver::rivals(#receiver))),
        };
        // Only a direct call lets rustc infer the parameters of a closure among the arguments.
        generate!(method => {
            let #name = #handle;
            let #receiver = #lent;
            let #outer = __cl::enter(#at);
            let #result = __cl::plain(#name).#twin #turbofish()((#receiver, #(#arguments,)*));
            #rivals
            __cl::returned(#outer, #result)
        })
    }

    /// A witness, which is ambiguous where Rust would call some trait's method on one of two `rivals`.
    pub(super) fn unrivalled(&mut self, method: &Ident, rivals: TokenStream) -> TokenStream {
        self.twin(method);
        generate!(method => if false {
            use __rivals::WhatAKernelWouldCall as _;
            let (first, second) = #rivals;
            first.#method();
            second.#method();
        })
    }

    /// Whether an argument is text, or a name for it. A kernel drops that.
    fn is_message(&self, argument: &Expr) -> bool {
        match peeled(argument) {
            Expr::Reference(reference) => self.is_message(&reference.expr),
            Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) | Expr::Macro(_) => true,
            other => self.free_root(other).is_some(),
        }
    }

    fn atomic(&mut self, element: &ExprIndex, call: &ExprMethodCall) -> TokenStream {
        if let Some(reason) = self.frozen {
            return self.refuse(&call.method, reason);
        }
        let (output, index) = (self.value(&element.expr), self.value(&element.index));
        let operands = if call.method == "compare_exchange" { 2 } else { 1 };
        for ordering in call.args.iter().skip(operands) {
            if last_name(ordering).is_none_or(|name| name != "Relaxed") {
                self.refuse(
                    ordering,
                    "a kernel's atomics are all `Relaxed`; leave the ordering out",
                );
            }
        }
        let operands: Vec<_> =
            call.args.iter().take(operands).map(|operand| self.value(operand)).collect();
        let (at, method) = (location(&call.method), &call.method);
        let orderings = call.args.iter().skip(operands.len());
        generate!(element => {
            #(let _: ::core::sync::atomic::Ordering = #orderings;)*
            __cl::atomic(#at, #output, #index).#method(#(#operands),*)
        })
    }
}
