//! Calls to methods.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprIndex, ExprLit, ExprMethodCall, Ident, Lit};

use super::call::{RECURSION, last_name};
use super::lending::is_wrapped_lent_item;
use super::place::{Place, Root};
use super::{Context, Held, Translator, location, peeled};
use crate::tokens::generate;

const ATOMICS: [&str; 9] = [
    "fetch_add",
    "fetch_sub",
    "fetch_min",
    "fetch_max",
    "fetch_and",
    "fetch_or",
    "fetch_xor",
    "compare_exchange",
    "compare_exchange_weak",
];

/// Slices have a `swap` too, so only an ordering shows the last three to be atomic.
fn is_atomic(call: &ExprMethodCall) -> bool {
    let is_one_of = |name: &Ident, names: &[&str]| names.iter().any(|known| name == known);
    let ordering = call.args.last().and_then(last_name);
    is_one_of(&call.method, &ATOMICS)
        || (is_one_of(&call.method, &["load", "store", "swap"])
            && ordering.is_some_and(|it| {
                is_one_of(it, &["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"])
            }))
}

impl Translator {
    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> TokenStream {
        let (method, at) = (&call.method, location(&call.method));
        let is_named = |name: &str| method == name;
        match peeled(&call.receiver) {
            Expr::Range(range) if is_named("contains") && call.args.len() == 1 => {
                return self.range_contains(range, &call.args[0]);
            }
            _ if self.is_on_iterator(call) => return self.consume(call),
            receiver if is_wrapped_lent_item(receiver) && !call.args.is_empty() => {
                return self.refuse(method, "in a kernel, take this `&mut` out with `if let`");
            }
            Expr::Index(element) if is_atomic(call) => {
                return self.atomic(element, call);
            }
            receiver
                if is_named("expect") && call.args.len() == 1 && self.is_message(&call.args[0]) =>
            {
                let text =
                    Some(peeled(&call.args[0])).filter(|it| matches!(it, Expr::Lit(_))).into_iter();
                let value = self.operand(receiver);
                return generate!(method => __cl::expect(#at, #value, __cl::failure() #(.text(#text))*));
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
        self.lendings += usize::from(place.root == Root::Mutable);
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
            let #result = __cl::plain(#name).__cl_methods().#twin #turbofish()((#receiver, #(#arguments,)*));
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

    /// Whether an argument is text, or a name for it. A kernel keeps only a literal.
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
        let Place { handle: mut output, root, held, .. } = self.place(&element.expr, false);
        // A function's `&[AtomicU32]` shows only in the kernel whether it can be written.
        let is_parameter = held != Held::Value || !matches!(self.context, Context::Closure);
        if root == Root::Capture || (root == Root::Immutable && !is_parameter) {
            output = generate!(element.expr => __cl::writable(#output));
        }
        let (index, mut method) = (self.value(&element.index), call.method.clone());
        self.first_changed = 0;
        if method == "compare_exchange_weak" {
            method = Ident::new("compare_exchange", method.span());
        }
        let operands = if method == "compare_exchange" { 2 } else { usize::from(method != "load") };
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
        let at = location(&call.method);
        let orderings = call.args.iter().skip(operands.len());
        generate!(element => {
            #(let _: ::core::sync::atomic::Ordering = #orderings;)*
            __cl::atomic(#at, #output, #index).#method(#(#operands),*)
        })
    }
}
