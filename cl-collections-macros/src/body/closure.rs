//! Closures inside a kernel. Each stays a closure of Rust, and is staged wherever it is called.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, ExprCall, ExprClosure, Ident, Pat, PatIdent, Type};

use super::scope::{State, mentions};
use super::{Held, Translator, peeled};
use crate::tokens::generate;
use crate::types::{erased, mutably_borrowed, slice_item};

const COPIED: &str = "a kernel cannot copy a `move` closure that changes its variables; pass it as \
                      `&mut`, or define it again";

/// What is known of a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Untyped,
    Typed,
    Slice,
}

impl Passing {
    pub fn to(ty: Option<&Type>) -> Passing {
        match ty {
            None => Passing::Untyped,
            Some(ty) if slice_item(ty).is_some() && mutably_borrowed(ty).is_none() => {
                Passing::Slice
            }
            Some(_) => Passing::Typed,
        }
    }
}

fn type_of(pattern: &Pat) -> Option<&Type> {
    if let Pat::Type(typed) = pattern { Some(&typed.ty) } else { None }
}

/// How a closure is called.
#[derive(Clone, Default)]
pub struct Usage {
    /// What its parameters hold, where that is not a value.
    pub parameters: Vec<Held>,
    /// Why it may change nothing outside it.
    pub frozen: Option<&'static str>,
    /// Whether its first parameter is its own to change, however often it is called.
    pub has_state: bool,
}

impl Translator {
    pub(super) fn inner_closure(&mut self, closure: &ExprClosure, usage: &Usage) -> TokenStream {
        let (outer, outer_frozen) = (self.locals.clone(), self.frozen);
        let borrows = self.borrows;
        let copies = closure.capture.map(|_| self.moved_copies(&closure.body));
        let (mut parameters, mut bindings) = (Vec::new(), TokenStream::new());
        for (position, pattern) in closure.inputs.iter().enumerate() {
            let (name, ty) = (self.temporary(), type_of(pattern));
            let (parameter, value, held) = match (usage.parameters.get(position), ty) {
                (None, Some(ty)) if mutably_borrowed(ty).is_some() => {
                    let erased = erased(ty);
                    (
                        generate!(ty => #name: __cl::Mut<#erased>),
                        quote!(#name.place()),
                        &Held::Unique,
                    )
                }
                (held, _) => (
                    generate!(pattern => #name: __cl::Val<_>),
                    quote!(#name),
                    held.unwrap_or(&Held::Value),
                ),
            };
            parameters.push(parameter);
            bindings.extend(self.irrefutable(pattern, value, held));
            if position == 0 && usage.has_state {
                continue;
            }
            let items =
                self.locals[outer.len()..].iter_mut().filter(|local| local.held.has_unique());
            items
                .filter(|local| mentions(quote!(#pattern), &local.name))
                .for_each(|local| local.frozen = usage.frozen);
        }
        self.locals[..outer.len()]
            .iter_mut()
            .for_each(|local| local.frozen = local.frozen.or(usage.frozen));
        self.frozen = self.frozen.or(usage.frozen);
        let result = self.closure_body(closure);
        (self.locals, self.frozen) = (outer, outer_frozen);
        for at in (0..self.locals.len()).filter(|_| closure.capture.is_some()) {
            if mentions(quote!(#closure), &self.locals[at].name) {
                self.give_away(at, closure.capture);
            }
        }
        let staged = generate!(closure.or1_token => |#(#parameters),*| { #bindings #result });
        match copies {
            Some(copies) => quote!({ #copies move #staged }),
            // An iterator may outlive the variables, which are only handles.
            None if self.borrows == borrows => quote!(move #staged),
            None => staged,
        }
    }

    /// Notes that a local, if it is a closure, is taken by value.
    fn give_away(&mut self, local: usize, at: impl ToTokens) {
        let depth = self.repeating_depth();
        match &mut self.locals[local].held {
            Held::Closure { state: State::Own(own), .. } if *own < depth => {
                self.refuse(at, COPIED);
            }
            Held::Closure { state: state @ State::Own(_), .. } => *state = State::GivenAway,
            _ => {}
        }
    }

    /// A local closure that is an argument.
    pub(super) fn passed_closure(&mut self, argument: &Expr, usage: &Usage) -> Option<Ident> {
        let (name, _) = self.named_closure(argument, usage.frozen)?;
        self.position_of(argument).into_iter().for_each(|local| self.give_away(local, argument));
        Some(name)
    }

    /// `let pattern = closure;`.
    pub(super) fn local_closure(&mut self, pattern: &Pat, closure: &ExprClosure) -> TokenStream {
        let outer = std::mem::replace(&mut self.first_changed, usize::MAX);
        let lendings = self.lendings;
        let staged = self.inner_closure(closure, &Usage::default());
        let has_effect = self.first_changed < self.locals.len();
        self.first_changed = self.first_changed.min(outer);
        let parameters = closure.inputs.iter().map(|input| Passing::to(type_of(input))).collect();
        let has_copies = closure.capture.is_some() && !self.moved_copies(&closure.body).is_empty();
        let has_state = has_copies && (has_effect || self.lendings > lendings);
        let state = if has_state { State::Own(self.repeating_depth()) } else { State::None };
        self.named(pattern, staged, Held::Closure { parameters, has_effect, state })
    }

    /// An `impl Fn` parameter.
    pub fn callable(
        &mut self,
        pattern: &Pat,
        closure: TokenStream,
        parameters: Vec<Passing>,
    ) -> TokenStream {
        let held = Held::Closure { parameters, has_effect: false, state: State::None };
        self.named(pattern, closure, held)
    }

    fn named(&mut self, pattern: &Pat, closure: TokenStream, held: Held) -> TokenStream {
        let name = match pattern {
            Pat::Ident(PatIdent { ident, subpat: None, .. }) => ident,
            Pat::Wild(_) => return TokenStream::new(),
            _ => {
                return self
                    .refuse(pattern, "in a kernel a closure takes a plain name, with no type");
            }
        };
        self.declare(name, false, held);
        quote!(let #name = #closure;)
    }

    /// The local closure that an expression names or borrows, and its parameters.
    fn named_closure(
        &mut self,
        expression: &Expr,
        frozen: Option<&'static str>,
    ) -> Option<(Ident, Vec<Passing>)> {
        let name = match peeled(expression) {
            Expr::Reference(reference) => return self.named_closure(&reference.expr, frozen),
            Expr::Path(path) => path.path.get_ident()?,
            _ => return None,
        };
        let local = self.lookup(name)?;
        let (Held::Closure { parameters, has_effect, state }, frozen) =
            (local.held.clone(), frozen.or(local.frozen))
        else {
            return None;
        };
        if state == State::GivenAway {
            self.refuse(name, COPIED);
        } else if has_effect {
            self.first_changed = 0;
            frozen.map(|reason| self.refuse(name, reason));
        }
        Some((name.clone(), parameters))
    }

    pub(super) fn closure_call(&mut self, call: &ExprCall) -> Option<TokenStream> {
        let (name, parameters) = self.named_closure(&call.func, None)?;
        let arguments = call.args.iter().enumerate();
        let arguments = Vec::from_iter(arguments.map(|(at, it)| {
            self.argument(it, parameters.get(at).copied().unwrap_or(Passing::Untyped))
        }));
        Some(generate!(call => #name(#(#arguments),*)))
    }
}
