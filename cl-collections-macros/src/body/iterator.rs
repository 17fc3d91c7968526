//! Iterator chains whose syntax shows them to be such, so that the macros know what their items hold.
//! Any other iterator is a value, with twins.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprBlock, ExprClosure, ExprMethodCall, ExprRange, GenericArgument, Ident};
use syn::{RangeLimits, Stmt, parse_quote};

use super::closure::Usage;
use super::place::{Root, STORED_REFERENCE};
use super::{Held, Translator, location, peeled};
use crate::tokens::generate;
use crate::types::erased;

/// What `with_iterator_flattened` calls on an iterator. No user writes this name.
const FOR_FLAT_MAP: &str = "__for_flat_map";

const LEFT_OPEN: &str = "Rust leaves open how often this closure runs, before a `zip` or two of \
                         `skip`, `step_by` and `take`; change the variable in a `for` loop";

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Adaptor,
    Consumer,
    /// A consumer that takes `&mut self`.
    Taker,
}

/// What an iterator's method is, and how many parameters the closure has that it takes last.
fn role_of(call: &ExprMethodCall) -> Option<(Role, Option<usize>)> {
    Some(match (call.method.to_string().as_str(), call.args.len()) {
        (
            "copied" | "cloned" | "into_iter" | "enumerate" | "rev" | "flatten" | "fuse" | "cycle"
            | "peekable" | "by_ref" | "clone",
            0,
        )
        | ("zip" | "chain" | "step_by" | "take" | "skip", 1) => (Role::Adaptor, None),
        (
            "map" | "filter" | "filter_map" | "flat_map" | "take_while" | "skip_while"
            | "map_while" | "inspect",
            1,
        ) => (Role::Adaptor, Some(1)),
        ("scan", 2) => (Role::Adaptor, Some(2)),
        (
            "sum" | "product" | "count" | "len" | "min" | "max" | "last" | "is_sorted"
            | FOR_FLAT_MAP,
            0,
        )
        | ("eq", 1) => (Role::Consumer, None),
        ("for_each" | "min_by_key" | "max_by_key", 1) => (Role::Consumer, Some(1)),
        ("reduce" | "min_by" | "max_by", 1) | ("fold", 2) => (Role::Consumer, Some(2)),
        ("next" | "next_back", 0) | ("nth", 1) => (Role::Taker, None),
        ("any" | "all" | "find" | "rfind" | "find_map" | "position" | "rposition", 1) => {
            (Role::Taker, Some(1))
        }
        ("try_fold", 2) => (Role::Taker, Some(2)),
        _ => return None,
    })
}

pub struct Chain {
    pub tokens: TokenStream,
    pub item: Held,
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
            "zip" | "cycle" | "clone" => Later { frozen: self.frozen.or(Some(LEFT_OPEN)), ..self },
            "rev" => Later { reverses: true, ..self },
            "skip" | "step_by" | "take" | "nth" => self.passing_over(),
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

fn starts_iterator(method: &Ident) -> bool {
    is_one_of(method, &["iter", "iter_mut", "into_iter"])
}

impl Translator {
    fn holds_iterator(&self, expression: &Expr) -> bool {
        matches!(self.held_by(expression), Held::Items(_))
    }

    pub(super) fn is_iterator(&self, expression: &Expr) -> bool {
        match peeled(expression) {
            Expr::Range(_) => true,
            Expr::Reference(reference) => {
                reference.mutability.is_some() && self.holds_iterator(&reference.expr)
            }
            // A copy of a range is still a range.
            Expr::MethodCall(call)
                if call.method == "clone" && matches!(peeled(&call.receiver), Expr::Range(_)) =>
            {
                false
            }
            Expr::MethodCall(call) => {
                starts_iterator(&call.method)
                    || (matches!(role_of(call), Some((Role::Adaptor, _)))
                        && self.is_on_iterator(call))
            }
            _ => false,
        }
    }

    pub(super) fn is_on_iterator(&self, call: &ExprMethodCall) -> bool {
        let receiver = peeled(&call.receiver);
        let is_lent = |it: &Expr| {
            matches!(peeled(it), Expr::Reference(it) if it.mutability.is_some())
                || self.is_iterator(it)
                || self.holds_iterator(it)
        };
        match role_of(call) {
            // Its argument's items may be `&mut`s.
            Some(_) if call.method == "zip" && is_lent(&call.args[0]) => true,
            Some(_) => {
                self.held_by(receiver).has_unique() && self.holds_iterator(receiver)
                    || self.is_iterator(receiver)
            }
            None => {
                self.is_iterator(receiver)
                    && (call.method == "collect" || !matches!(receiver, Expr::Range(_)))
            }
        }
    }

    /// A closure that ends in an iterator is one for `flat_map`.
    pub fn with_iterator_flattened(&self, closure: &ExprClosure) -> ExprClosure {
        let mut closure = closure.clone();
        let mut tail = &mut *closure.body;
        while matches!(tail, Expr::Block(block) if matches!(block.block.stmts.last(), Some(Stmt::Expr(_, None))))
        {
            let Expr::Block(ExprBlock { block, .. }) = tail else { return closure };
            let Some(Stmt::Expr(inner, _)) = block.stmts.last_mut() else { return closure };
            tail = inner;
        }
        if self.is_iterator(tail) {
            let flatten = Ident::new(FOR_FLAT_MAP, tail.span());
            *tail = parse_quote!((#tail).#flatten());
        }
        closure
    }

    /// An iterator as a value, and what that holds.
    pub(super) fn stored(&mut self, expression: &Expr) -> (TokenStream, Held) {
        let Chain { tokens, item } = self.iterable(expression, Later::default());
        (generate!(expression => #tokens.stored()), Held::Items(item.into()))
    }

    /// As `stored`, where nothing keeps track of what it holds.
    pub(super) fn stored_value(&mut self, expression: &Expr) -> TokenStream {
        match self.stored(expression) {
            (_, held) if held.has_unique() => self.refuse(expression, STORED_REFERENCE),
            (value, _) => value,
        }
    }

    /// What `for`, an adaptor or a consumer iterates over.
    pub(super) fn iterable(&mut self, expression: &Expr, later: Later) -> Chain {
        let (whole, held) = match peeled(expression) {
            Expr::Range(range) => return Chain { tokens: self.range(range), item: Held::Value },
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
            Expr::MethodCall(call) if self.is_iterator(expression) => {
                return self.adapt(call, later);
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                match self.holds_iterator(&reference.expr) {
                    true => return self.borrowed(&reference.expr, quote!(items_by_ref), later),
                    false => (self.mutable_place(&reference.expr), Held::Unique),
                }
            }
            Expr::Reference(reference) => (self.place(&reference.expr, false).handle, Held::Shared),
            other => self.scrutinee(other),
        };
        match held {
            Held::Unique => {
                Chain { tokens: generate!(expression => __cl::items_mut(#whole)), item: held }
            }
            Held::Items(item) => {
                Chain { tokens: generate!(expression => __cl::items(#whole)), item: *item }
            }
            item => Chain { tokens: generate!(expression => __cl::items(#whole)), item },
        }
    }

    /// As `iterable`, but an iterator in a variable stays there, and `function` gets at it.
    fn borrowed(&mut self, expression: &Expr, function: TokenStream, later: Later) -> Chain {
        match (peeled(expression), self.held_by(expression)) {
            (Expr::Path(_), Held::Items(item)) => {
                let place = self.place(expression, false);
                let handle = match place.root {
                    Root::Frozen(reason) if function.to_string() == "items_by_ref" => {
                        self.refuse(expression, reason)
                    }
                    _ => place.handle,
                };
                Chain { tokens: generate!(expression => __cl::#function(#handle)), item: *item }
            }
            _ => self.iterable(expression, later),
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

    fn adapt(&mut self, call: &ExprMethodCall, later: Later) -> Chain {
        let (method, earlier) = (&call.method, later.before(&call.method));
        let Chain { tokens, mut item } = match method.to_string().as_str() {
            "by_ref" => return self.borrowed(&call.receiver, quote!(items_by_ref), earlier),
            "clone" => return self.borrowed(&call.receiver, quote!(items_cloned), earlier),
            _ => self.iterable(&call.receiver, earlier),
        };
        if let Some(turbofish) = &call.turbofish {
            self.refuse(turbofish, "in a kernel, state this type in the closure or on a `let`");
        }
        let arity = role_of(call).and_then(|(_, arity)| arity);
        let usage =
            |parameters| Usage { parameters, frozen: later.frozen, has_state: method == "scan" };
        let arguments = match (method.to_string().as_str(), call.args.first()) {
            ("zip", Some(other)) => {
                let other = self.iterable(other, later.zipped());
                item = Held::Tuple(vec![item, other.item]);
                vec![other.tokens]
            }
            ("chain", Some(other)) => {
                let other = self.iterable(other, later);
                if item.has_unique() || other.item.has_unique() {
                    self.refuse(
                        method,
                        "a kernel cannot choose between two `&mut`s; write two loops",
                    );
                }
                vec![other.tokens]
            }
            ("step_by", Some(step)) => vec![location(method), self.value(step)],
            ("enumerate", _) => {
                item = Held::Tuple(vec![Held::Value, item]);
                Vec::new()
            }
            ("flatten", _) if item.has_unique() => vec![self.refuse(method, STORED_REFERENCE)],
            ("scan", _) => {
                let parameters = vec![Held::Unique, std::mem::replace(&mut item, Held::Value)];
                self.arguments_with(&call.args, arity, &usage(parameters))
            }
            (
                "map" | "copied" | "cloned" | "filter_map" | "flat_map" | "map_while" | "flatten",
                _,
            ) => {
                let parameters = vec![std::mem::replace(&mut item, Held::Value)];
                self.arguments_with(&call.args, arity, &usage(parameters))
            }
            _ => self.arguments_with(&call.args, arity, &usage(vec![Held::Value])),
        };
        Chain { tokens: generate!(method => #tokens.#method(#(#arguments),*)), item }
    }

    /// A method call on an iterator, where a value is wanted.
    pub(super) fn consume(&mut self, call: &ExprMethodCall) -> TokenStream {
        let (method, later) = (&call.method, Later::default().before(&call.method));
        let Some((role, arity)) = role_of(call) else {
            let message = match method == "collect" {
                true => {
                    "a kernel cannot allocate; use `array::from_fn`, or fill an array in a `for` loop"
                }
                false => "this iterator method is not available in a kernel; write a `for` loop",
            };
            return self.refuse(method, message);
        };
        let Chain { tokens, item } = match role {
            Role::Taker => self.borrowed(&call.receiver, quote!(items_by_ref), later),
            _ if method == "len" => self.borrowed(&call.receiver, quote!(items_cloned), later),
            _ => self.iterable(&call.receiver, later),
        };
        let parameters = match method.to_string().as_str() {
            FOR_FLAT_MAP => return generate!(method => #tokens.for_flat_map()),
            "fold" | "try_fold" => {
                self.refuse_lent(call.args.first());
                vec![Held::Value, item]
            }
            "for_each" | "any" | "all" | "position" | "rposition" | "find_map" | "count"
            | "len" => vec![item],
            _ if item.has_unique() => return self.refuse(method, STORED_REFERENCE),
            "find" | "rfind" => vec![Held::Value],
            _ => vec![item.clone(), item],
        };
        let arguments = match method.to_string().as_str() {
            "sum" | "product" => vec![location(method)],
            "eq" => vec![self.iterable(&call.args[0], later).tokens],
            _ => self.arguments_with(&call.args, arity, &Usage { parameters, ..Usage::default() }),
        };
        let result = generate!(method => #tokens.#method(#(#arguments),*));
        match call.turbofish.as_ref().and_then(|turbofish| turbofish.args.first()) {
            Some(GenericArgument::Type(ty)) if is_one_of(method, &["sum", "product", "fold"]) => {
                let erased = erased(ty);
                generate!(ty => __cl::read::<#erased>(#result))
            }
            _ => result,
        }
    }

    pub(super) fn range_contains(&mut self, range: &ExprRange, item: &Expr) -> TokenStream {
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
