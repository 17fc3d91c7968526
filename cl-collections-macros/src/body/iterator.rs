//! Iterator chains, which are recognised by their syntax and staged as loops.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprBlock, ExprClosure, ExprMethodCall, ExprRange, GenericArgument, Ident};
use syn::{RangeLimits, Stmt, parse_quote};

use super::place::STORED_REFERENCE;
use super::{Held, Translator, location, peeled};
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

const IN_FLAT_MAP: &str = "`flat_map` computes its items side by side, so they can share no state; \
                           compute each from its position";
const LEFT_OPEN: &str = "Rust leaves open how often this closure runs, before a `zip` or two of \
                         `skip`, `step_by` and `take`; change the variable in a `for` loop";

pub struct Chain {
    pub tokens: TokenStream,
    pub item: Held,
    is_filtered: bool,
}

/// What the rest of a chain means for the closures so far.
#[derive(Clone, Copy, Default)]
pub struct Later {
    /// Why they may change nothing outside them.
    frozen: Option<&'static str>,
    passes_over_items: bool,
    reverses: bool,
}

impl Later {
    /// The same for what comes before `method`.
    fn before(self, method: &Ident) -> Later {
        match method.to_string().as_str() {
            FLATTEN => Later { frozen: Some(IN_FLAT_MAP), ..self },
            "zip" => Later { frozen: self.frozen.or(Some(LEFT_OPEN)), ..self },
            "rev" => Later { reverses: true, ..self },
            "skip" | "step_by" | "take" => self.passing_over(),
            _ => self,
        }
    }

    /// std's adaptors take short cuts through each other, which change what an earlier closure sees.
    fn passing_over(self) -> Later {
        let frozen = self.frozen.or(self.passes_over_items.then_some(LEFT_OPEN));
        Later { frozen, passes_over_items: true, ..self }
    }

    /// The same for the argument of `zip`, which from the front gives just the items that are paired.
    fn zipped(self) -> Later {
        Later { passes_over_items: self.passes_over_items || self.reverses, ..self }.passing_over()
    }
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
    pub(super) fn iterable(&mut self, expression: &Expr, later: Later) -> Chain {
        let source = |tokens, item| Chain { tokens, item, is_filtered: false };
        let (whole, item) = match peeled(expression) {
            Expr::Range(range) => return source(self.range(range), Held::Value),
            Expr::MethodCall(call) if is_iterator(&call.receiver) && is_iterator(expression) => {
                return self.adapt(call, later);
            }
            Expr::MethodCall(call) if starts_iterator(&call.method) && !call.args.is_empty() => {
                (self.refuse(&call.args, "this method of std takes no argument"), Held::Value)
            }
            Expr::MethodCall(call) if call.method == "iter_mut" => {
                (self.mutable_place(&call.receiver), Held::Unique)
            }
            Expr::MethodCall(call) if call.method == "iter" => {
                let (name, whole) = (self.temporary(), self.place(&call.receiver, false).handle);
                let rivals = generate!(call => __cl::Receiver::rivals(__cl::Items(#name)));
                let rivals = self.unrivalled(&call.method, rivals);
                (quote!({ let #name = #whole; #rivals #name }), Held::Shared)
            }
            Expr::MethodCall(call) if call.method == "into_iter" => {
                return self.iterable(&call.receiver, later);
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                (self.mutable_place(&reference.expr), Held::Unique)
            }
            Expr::Reference(reference) => (self.place(&reference.expr, false).handle, Held::Shared),
            other => self.scrutinee(other),
        };
        match item {
            Held::Unique => source(generate!(expression => __cl::items_mut(#whole)), item),
            _ => source(generate!(expression => __cl::items(#whole)), item),
        }
    }

    fn range(&mut self, range: &ExprRange) -> TokenStream {
        let [start, end] =
            [&range.start, &range.end].map(|bound| bound.as_ref().map(|bound| self.value(bound)));
        match (start, end, range.limits) {
            (None, ..) => {
                self.refuse(range, "a range needs a start to be iterated; write `0..end`")
            }
            (Some(start), None, _) => {
                let at = location(range.limits);
                generate!(range => __cl::range_from(#at, #start))
            }
            (Some(start), Some(end), RangeLimits::HalfOpen(_)) => {
                generate!(range => __cl::range(#start, #end))
            }
            (Some(start), Some(end), RangeLimits::Closed(_)) => {
                generate!(range => __cl::range_inclusive(#start, #end))
            }
        }
    }

    /// The chain that `call` is a method of, if that method can follow it.
    fn receiver_of(&mut self, call: &ExprMethodCall, later: Later) -> Chain {
        let chain = self.iterable(&call.receiver, later.before(&call.method));
        if chain.is_filtered && is_one_of(&call.method, &POSITIONAL) {
            self.refuse(
                &call.method,
                "in a kernel this must come before `filter`; or write a `for` loop",
            );
        }
        chain
    }

    fn adapt(&mut self, call: &ExprMethodCall, later: Later) -> Chain {
        let (Chain { tokens, mut item, is_filtered }, method) =
            (self.receiver_of(call, later), &call.method);
        if let Some(turbofish) = &call.turbofish {
            self.refuse(turbofish, "in a kernel, state this type in the closure or on a `let`");
        }
        let arguments = match (method.to_string().as_str(), call.args.first()) {
            ("into_iter", _) => return Chain { tokens, item, is_filtered },
            _ if !is_one_of(method, &ADAPTORS) && !is_one_of(method, &POSITIONAL) => {
                vec![self.refuse(
                    method,
                    "this iterator method is not available in a kernel; write a `for` loop",
                )]
            }
            ("zip", Some(other)) => {
                let other = self.iterable(other, later.zipped());
                if other.is_filtered {
                    self.refuse(
                        &call.args,
                        "in a kernel `zip` must come before `filter`; or write a `for` loop",
                    );
                }
                item = Held::Tuple(vec![item, other.item]);
                vec![other.tokens]
            }
            ("step_by", Some(step)) => vec![location(method), self.value(step)],
            ("enumerate", _) => {
                item = Held::Tuple(vec![Held::Value, item]);
                self.arguments(method, &call.args)
            }
            ("map" | "copied" | "cloned", _) => {
                let parameters = [std::mem::replace(&mut item, Held::Value)];
                self.arguments_with(method, &call.args, &parameters, later.frozen)
            }
            _ => self.arguments_with(method, &call.args, &[], later.frozen),
        };
        Chain {
            tokens: generate!(method => #tokens.#method(#(#arguments),*)),
            item,
            is_filtered: is_filtered || method == "filter",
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
            let chain = self.receiver_of(call, Later::default()).tokens;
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
        let Chain { tokens, item, .. } = self.receiver_of(call, Later::default());
        let parameters = match method.to_string().as_str() {
            "find" | "reduce" | "min" | "max" if item.has_unique() => {
                return self.refuse(method, STORED_REFERENCE);
            }
            "find" => vec![],
            "reduce" => vec![item.clone(), item],
            "fold" => vec![Held::Value, item],
            _ => vec![item],
        };
        let mut arguments = self.arguments_with(method, &call.args, &parameters, None);
        if method == "sum" || method == "product" {
            arguments.push(location(method));
        }
        let result = generate!(method => #tokens.#method(#(#arguments),*));
        match call.turbofish.as_ref().and_then(|turbofish| turbofish.args.first()) {
            Some(GenericArgument::Type(ty)) => generate!(ty => __cl::read::<#ty>(#result)),
            _ => result,
        }
    }

    fn range_contains(&mut self, range: &ExprRange, item: &Expr) -> TokenStream {
        let above_end = match range.limits {
            RangeLimits::HalfOpen(_) => quote!(gt),
            RangeLimits::Closed(_) => quote!(ge),
        };
        let (mut bounds, mut tests, name) = (TokenStream::new(), Vec::new(), self.temporary());
        for (bound, compare) in [(&range.start, quote!(le)), (&range.end, above_end)] {
            let Some(bound) = bound else { continue };
            let (kept, value) = (self.temporary(), self.value(bound));
            bounds.extend(quote!(let #kept = #value;));
            tests.push(generate!(range => __cl::#compare(#kept, #name)));
        }
        let item = self.operand(item);
        generate!(range => { #bounds let #name = #item; __cl::literal(true) #(& #tests)* })
    }
}
