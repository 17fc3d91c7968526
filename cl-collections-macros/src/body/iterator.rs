//! Iterator chains, which are recognised by their syntax and staged as loops.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprBlock, ExprClosure, ExprMethodCall, ExprRange, GenericArgument, Ident, Pat};
use syn::{RangeLimits, Stmt, parse_quote};

use super::{Translator, location, peeled};
use crate::tokens::generate;

const ADAPTORS: [&str; 5] = ["map", "filter", "copied", "cloned", "into_iter"];
/// These need each item's position, which a `filter` loses.
const POSITIONAL: [&str; 7] = ["enumerate", "zip", "step_by", "take", "skip", "rev", "position"];
const CONSUMERS: [&str; 12] = [
    "sum", "product", "count", "min", "max", "fold", "reduce", "any", "all", "find", "position",
    "for_each",
];

/// What `with_iterator_flattened` calls on an iterator. No user writes this name.
const FLATTEN: &str = "__flatten";

pub struct Chain {
    pub tokens: TokenStream,
    /// Its items are places, from `iter_mut`.
    pub is_mutable: bool,
    is_filtered: bool,
}

fn is_one_of(name: &Ident, names: &[&str]) -> bool {
    names.iter().any(|known| name == known)
}

pub fn starts_iterator(method: &Ident) -> bool {
    is_one_of(method, &["iter", "iter_mut", "into_iter"])
}

pub fn is_iterator(expression: &Expr) -> bool {
    match peeled(expression) {
        Expr::Range(_) => true,
        Expr::MethodCall(call) => {
            let goes_on = !is_one_of(&call.method, &CONSUMERS)
                && call.method != "contains"
                && call.method != FLATTEN;
            starts_iterator(&call.method) || (goes_on && is_iterator(&call.receiver))
        }
        _ => false,
    }
}

/// A closure that ends in an iterator is one for `flat_map`.
pub fn with_iterator_flattened(closure: &ExprClosure) -> ExprClosure {
    let mut closure = closure.clone();
    let mut tail = &mut *closure.body;
    while matches!(tail, Expr::Block(block) if matches!(block.block.stmts.last(), Some(Stmt::Expr(_, None))))
    {
        let Expr::Block(ExprBlock { block, .. }) = tail else { return closure };
        let Some(Stmt::Expr(inner, _)) = block.stmts.last_mut() else { return closure };
        tail = inner;
    }
    let is_collected = matches!(peeled(tail), Expr::MethodCall(call) if call.method == "collect");
    if is_iterator(tail) && !is_collected {
        let flatten = Ident::new(FLATTEN, tail.span());
        *tail = parse_quote!((#tail).#flatten());
    }
    closure
}

impl Translator {
    /// What `for` or `zip` iterates over.
    pub(super) fn iterable(&mut self, expression: &Expr) -> Chain {
        let source = |tokens, is_mutable| Chain { tokens, is_mutable, is_filtered: false };
        let (whole, is_mutable) = match peeled(expression) {
            Expr::Range(range) => return source(self.range(range), false),
            Expr::MethodCall(call) if is_iterator(&call.receiver) && is_iterator(expression) => {
                return self.adapt(call);
            }
            Expr::MethodCall(call) if call.method == "iter_mut" => {
                (self.mutable_place(&call.receiver), true)
            }
            Expr::MethodCall(call) if call.method == "iter" => {
                (self.place(&call.receiver, false).handle, false)
            }
            Expr::MethodCall(call) if call.method == "into_iter" => {
                (self.value(&call.receiver), false)
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                (self.mutable_place(&reference.expr), true)
            }
            Expr::Reference(reference) => (self.place(&reference.expr, false).handle, false),
            other if self.is_mutable_reference(other) => (self.mutable_place(other), true),
            other => (self.value(other), false),
        };
        match is_mutable {
            true => source(generate!(expression => __cl::items_mut(#whole)), true),
            false => source(generate!(expression => __cl::items(#whole)), false),
        }
    }

    pub(super) fn bind_item(
        &mut self,
        pattern: &Pat,
        item: TokenStream,
        is_place: bool,
    ) -> TokenStream {
        if is_place {
            self.by_reference(pattern, item, true)
        } else {
            self.irrefutable(pattern, item)
        }
    }

    fn range(&mut self, range: &ExprRange) -> TokenStream {
        let [start, end] =
            [&range.start, &range.end].map(|bound| bound.as_ref().map(|bound| self.value(bound)));
        match (start, end, range.limits) {
            (None, ..) => {
                self.refuse(range, "a range needs a start to be iterated; write `0..end`")
            }
            (Some(start), None, _) => generate!(range => __cl::range_from(#start)),
            (Some(start), Some(end), RangeLimits::HalfOpen(_)) => {
                generate!(range => __cl::range(#start, #end))
            }
            (Some(start), Some(end), RangeLimits::Closed(_)) => {
                generate!(range => __cl::range_inclusive(#start, #end))
            }
        }
    }

    /// The chain that `call` is a method of, if that method can follow it.
    fn receiver_of(&mut self, call: &ExprMethodCall) -> Chain {
        let chain = self.iterable(&call.receiver);
        if chain.is_filtered && is_one_of(&call.method, &POSITIONAL) {
            self.refuse(
                &call.method,
                "in a kernel this must come before `filter`; or write a `for` loop",
            );
        }
        chain
    }

    fn adapt(&mut self, call: &ExprMethodCall) -> Chain {
        let (mut chain, method) = (self.receiver_of(call), &call.method);
        let arguments = match call.args.first() {
            _ if method == "into_iter" => return chain,
            _ if !is_one_of(method, &ADAPTORS) && !is_one_of(method, &POSITIONAL) => {
                vec![self.refuse(
                    method,
                    "this iterator method is not available in a kernel; write a `for` loop",
                )]
            }
            Some(other) if method == "zip" => {
                let other = self.iterable(other);
                if other.is_filtered {
                    self.refuse(
                        &call.args,
                        "in a kernel `zip` must come before `filter`; or write a `for` loop",
                    );
                }
                chain.is_mutable |= other.is_mutable;
                vec![other.tokens]
            }
            Some(step) if method == "step_by" => vec![location(method), self.value(step)],
            _ => self.arguments(method, call.args.iter()),
        };
        let tokens = &chain.tokens;
        Chain {
            tokens: generate!(method => #tokens.#method(#(#arguments),*)),
            is_mutable: chain.is_mutable && method != "map",
            is_filtered: chain.is_filtered || method == "filter",
        }
    }

    /// A method call on an iterator, where a value is wanted.
    pub(super) fn consume(&mut self, call: &ExprMethodCall) -> TokenStream {
        let method = &call.method;
        if let (Expr::Range(range), Some(item), true) =
            (peeled(&call.receiver), call.args.first(), method == "contains")
        {
            return self.range_contains(range, item);
        }
        if method == FLATTEN {
            let chain = self.iterable(&call.receiver).tokens;
            return generate!(method => #chain.flatten());
        }
        if method == "collect" {
            return self.refuse(method, "a kernel cannot allocate; fill an array in a `for` loop");
        }
        if !is_one_of(method, &CONSUMERS) {
            let message = format!(
                "in a kernel an iterator must end in a `for` loop, or in one of: {}",
                CONSUMERS.join(", ")
            );
            return self.refuse(method, message);
        }
        let Chain { tokens, is_mutable, .. } = self.receiver_of(call);
        let arguments = match call.args.first().map(peeled) {
            Some(Expr::Closure(closure)) if method == "for_each" => {
                vec![self.inner_closure(closure, is_mutable)]
            }
            _ => self.arguments(method, call.args.iter()),
        };
        let result = generate!(method => #tokens.#method(#(#arguments),*));
        match call.turbofish.as_ref().and_then(|turbofish| turbofish.args.first()) {
            Some(GenericArgument::Type(ty)) => generate!(ty => __cl::read::<#ty>(#result)),
            _ => result,
        }
    }

    fn range_contains(&mut self, range: &ExprRange, item: &Expr) -> TokenStream {
        let [start, end] =
            [&range.start, &range.end].map(|bound| bound.as_ref().map(|bound| self.value(bound)));
        let (name, item) = (self.temporary(), self.value(item));
        let below = match range.limits {
            RangeLimits::HalfOpen(_) => quote!(lt),
            RangeLimits::Closed(_) => quote!(le),
        };
        let (start, end) = (start.into_iter(), end.into_iter());
        generate!(range => {
            let #name = #item;
            __cl::literal(true) #(& __cl::le(#start, #name))* #(& __cl::#below(#name, #end))*
        })
    }
}
