//! Variables, captures, fields and indexing: what can be read, and what can be changed.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprIndex, ExprUnary, Ident, Member, UnOp};

use super::expression::is_literal;
use super::lending::is_lent_item;
use super::scope::{Held, Local, local_name, mentions};
use super::{Translator, location, member_name, peeled};
use crate::tokens::generate;

pub const STORED_REFERENCE: &str = "a kernel cannot keep this `&mut` inside another value; read it \
                                    with `*`, or write through it where it is";

/// Where a chain of fields and indices starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Immutable,
    Mutable,
    /// It can change, but not in this closure, for this reason.
    Frozen(&'static str),
    Capture,
    Temporary,
}

/// A `Val` that follows later assignments until it is read.
pub struct Place {
    pub handle: TokenStream,
    pub root: Root,
    pub held: Held,
    is_indexed: bool,
}

impl Place {
    fn new(handle: TokenStream, root: Root, held: Held) -> Place {
        Place { handle, root, held, is_indexed: false }
    }

    fn of(local: &Local, name: &Ident) -> Place {
        let root = match local.frozen {
            _ if !local.is_mutable && !local.held.has_unique() => Root::Immutable,
            Some(reason) => Root::Frozen(reason),
            None => Root::Mutable,
        };
        let name = local_name(name);
        Place::new(quote!(#name), root, local.held.clone())
    }

    /// `handle`, which stands for this place, wrapped to say whether a callee may change it.
    pub fn lent(&self, handle: &TokenStream) -> TokenStream {
        match self.root {
            Root::Mutable | Root::Temporary => quote!(__cl::Mut(#handle)),
            Root::Frozen(_) => quote!(__cl::Frozen(#handle)),
            Root::Immutable | Root::Capture => handle.clone(),
        }
    }

    pub fn read(self, at: &Expr) -> TokenStream {
        let handle = &self.handle;
        match !matches!(self.root, Root::Capture | Root::Immutable) || self.is_indexed {
            true => generate!(at => __cl::read(#handle)),
            false => self.handle,
        }
    }
}

pub fn field(whole: &TokenStream, member: &Member) -> TokenStream {
    let name = member_name(member);
    // Naming a field borrows nothing, so the borrow checker objects only if `Deref` leads to it. Its
    // message shows this name.
    let plain = Ident::new("a_kernel_cannot_follow_deref_to_this_field", member.span());
    // glam reaches its own fields that way.
    let through_glam = ["x", "y", "z", "w", "x_axis", "y_axis"]
        .contains(&name.as_str())
        .then(|| generate!(member => #plain = { use __cl::fields::*; #plain.__cl_fields() }));
    let through_glam = through_glam.into_iter();
    generate!(member => __cl::field(#whole, #name, |#[allow(unused_mut)] mut #plain| {
        #(let mut #through_glam;)*
        let borrow = &mut #plain;
        let _ = #plain.#member;
        let _still_borrowed = borrow;
        #plain.#member
    }))
}

impl Translator {
    /// The value of a place, where it may be kept.
    pub(super) fn read(&mut self, expression: &Expr) -> TokenStream {
        match self.place(expression, false) {
            place if place.held.has_unique() => self.refuse(expression, STORED_REFERENCE),
            Place { held: Held::Closure { .. }, .. } => self.refuse(
                expression,
                "in a kernel a closure can only be called, or passed to a function",
            ),
            place => place.read(expression),
        }
    }

    /// A value that is only looked at, so that a copy does as well as a `&mut`.
    pub(super) fn operand(&mut self, expression: &Expr) -> TokenStream {
        match self.held_by(expression).has_unique() {
            true => self.place(expression, false).read(expression),
            false => self.value(expression),
        }
    }

    pub(super) fn held_by(&self, expression: &Expr) -> Held {
        match peeled(expression) {
            Expr::Path(path) => (path.path.get_ident().and_then(|name| self.lookup(name)))
                .map_or(Held::Value, |local| local.held.clone()),
            Expr::Field(access) => match (self.held_by(&access.base), &access.member) {
                (Held::Tuple(parts), Member::Unnamed(position)) => {
                    parts.into_iter().nth(position.index as usize).unwrap_or(Held::Value)
                }
                _ => Held::Value,
            },
            Expr::Reference(reference) if reference.mutability.is_none() => Held::Shared,
            item if is_lent_item(item) => Held::Unique,
            Expr::MethodCall(call) if call.method == "split_at_mut" => {
                Held::Tuple(vec![Held::Unique; 2])
            }
            Expr::MethodCall(call)
                if call.method == "chunks_mut" || call.method == "chunks_exact_mut" =>
            {
                Held::Items(Held::Unique.into())
            }
            _ => Held::Value,
        }
    }

    /// What a pattern is matched against. A `&mut` in it stays the place that it points to.
    pub(super) fn scrutinee(&mut self, expression: &Expr) -> (TokenStream, Held) {
        if let Expr::Tuple(tuple) = peeled(expression) {
            let (items, parts): (Vec<_>, _) =
                tuple.elems.iter().map(|item| self.scrutinee(item)).unzip();
            return (generate!(tuple => __cl::pack((#(#items,)*))), Held::Tuple(parts));
        }
        match peeled(expression) {
            Expr::Range(_) => return (self.value(expression), Held::Value),
            iterator if self.is_iterator(iterator) => return self.stored(iterator),
            Expr::Reference(reference) if reference.mutability.is_some() => {
                let place = self.mutable_place(&reference.expr);
                return (generate!(reference => __cl::Mut(#place).place()), Held::Unique);
            }
            _ => {}
        }
        match self.held_by(expression) {
            held if held.has_unique() => (self.mutable_place(expression), held),
            held => (self.value(expression), held),
        }
    }

    /// With `for_writing`, an indexed immutable variable must be an output of `for_each`.
    pub(super) fn place(&mut self, expression: &Expr, for_writing: bool) -> Place {
        let expression = peeled(expression);
        if let Some(path) = self.free_root(expression) {
            return Place::new(self.capture(expression, path), Root::Capture, Held::Value);
        }
        let held = self.held_by(expression);
        match expression {
            Expr::Path(path) => {
                let name = &path.path.segments[0].ident;
                let unknown = || Place::new(quote!(#name), Root::Immutable, Held::Value);
                self.lookup(name).map_or_else(unknown, |local| Place::of(local, name))
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) && !is_literal(expression) => {
                self.target(unary, for_writing)
            }
            Expr::Reference(reference) if reference.mutability.is_none() => {
                Place { held, ..self.place(&reference.expr, false) }
            }
            Expr::Field(access) => {
                let whole = self.place(&access.base, for_writing);
                // Of a tuple that holds a `&mut`, only that part leads to a place.
                let is_copy = matches!(whole.held, Held::Tuple(_)) && !held.has_unique();
                let root = if is_copy { Root::Immutable } else { whole.root };
                Place { handle: field(&whole.handle, &access.member), root, held, ..whole }
            }
            Expr::Index(access) => self.element(access, for_writing),
            _ if is_lent_item(expression) => {
                Place::new(self.lent_item(expression), Root::Mutable, held)
            }
            _ => Place::new(self.value(expression), Root::Temporary, held),
        }
    }

    /// What `*` gives.
    fn target(&mut self, star: &ExprUnary, for_writing: bool) -> Place {
        let mut place = self.place(&star.expr, for_writing);
        if for_writing && place.held != Held::Unique && place.root != Root::Capture {
            let message = "a kernel cannot see that this is a `&mut`; state the parameter's type, or assign to \
                           the variable itself";
            return Place::new(self.refuse(star, message), Root::Mutable, Held::Value);
        }
        if !matches!(place.held, Held::Shared | Held::Unique) {
            let (name, handle) = (self.temporary(), &place.handle);
            place.handle = generate!(star.op => {
                let #name = #handle;
                if false {
                    use __cl::star::*;
                    __cl::plain(#name).__cl_star();
                }
                #name
            });
        }
        Place { held: Held::Value, ..place }
    }

    fn element(&mut self, access: &ExprIndex, for_writing: bool) -> Place {
        let Place { mut handle, mut root, .. } = self.place(&access.expr, for_writing);
        if for_writing && root == Root::Immutable {
            handle = generate!(access.expr => __cl::writable(#handle));
        }
        let may_be_destination =
            self.position_of(&access.expr).is_some_and(|at| self.destinations.contains(&at));
        if root == Root::Immutable && (for_writing || may_be_destination) {
            root = self.frozen.map_or(Root::Mutable, Root::Frozen);
        }
        let index = self.value(&access.index);
        let at = location(access.bracket_token.span.open());
        let handle = generate!(access => __cl::index(#at, #handle, #index));
        Place { handle, root, held: Held::Value, is_indexed: true }
    }

    /// A place that is lent as `&mut`.
    pub(super) fn mutable_place(&mut self, expression: &Expr) -> TokenStream {
        let place = self.place(expression, true);
        self.changeable(place, expression)
    }

    pub(super) fn changeable(&mut self, place: Place, expression: &Expr) -> TokenStream {
        match place.root {
            Root::Capture => self.refuse(
                expression,
                "a kernel cannot change a captured variable; return the value and `sum` or \
                 `reduce` it, or write to an output of `for_each`",
            ),
            Root::Immutable => self.refuse(
                expression,
                "cannot change an immutable variable; declare it with `let mut`",
            ),
            Root::Frozen(reason) => self.refuse(expression, reason),
            Root::Mutable | Root::Temporary => {
                let is_named = |local: &Local| {
                    mentions(quote!(#expression), &local.name)
                        && (local.is_mutable || local.held.has_unique())
                };
                self.first_changed =
                    self.first_changed.min(self.locals.iter().position(is_named).unwrap_or(0));
                place.handle
            }
        }
    }
}
