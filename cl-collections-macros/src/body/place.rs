//! Variables, captures, fields and indexing: what can be read, and what can be assigned.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, ExprAssign, ExprBinary, ExprPath, Ident, Member, UnOp};

use super::{Binding, Code, Translator, local_name, location, member_name, peeled};
use crate::tokens::{generate, is_capitalized};

/// Where a chain of fields and indices starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Local(Binding),
    Capture,
    Temporary,
}

/// A `Val` that follows later assignments until it is read.
pub struct Place {
    pub handle: TokenStream,
    pub root: Root,
    is_indexed: bool,
}

impl Place {
    pub fn is_mutable(&self) -> bool {
        !matches!(self.root, Root::Capture | Root::Local(Binding::Immutable))
    }

    pub fn read(self, at: &Expr) -> TokenStream {
        let handle = &self.handle;
        match self.is_mutable() || self.is_indexed {
            true => generate!(at => __cl::read(#handle)),
            false => self.handle,
        }
    }
}

pub fn field(whole: &TokenStream, member: &Member) -> TokenStream {
    let name = member_name(member);
    generate!(member => __cl::field(#whole, #name, |whole| whole.#member))
}

impl Translator {
    pub(super) fn read(&mut self, expression: &Expr) -> TokenStream {
        self.place(expression, false).read(expression)
    }

    /// With `for_writing`, an indexed immutable variable must be an output of `for_each`.
    pub(super) fn place(&mut self, expression: &Expr, for_writing: bool) -> Place {
        let expression = peeled(expression);
        let rooted = |handle, root| Place { handle, root, is_indexed: false };
        if let Some(path) = self.free_root(expression) {
            return rooted(self.capture(expression, path), Root::Capture);
        }
        match expression {
            Expr::Path(path) => {
                let name = &path.path.segments[0].ident;
                let (binding, name) =
                    (self.lookup(name).unwrap_or(Binding::Immutable), local_name(name));
                rooted(quote!(#name), Root::Local(binding))
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.place(&unary.expr, for_writing)
            }
            Expr::Reference(reference) if reference.mutability.is_none() => {
                self.place(&reference.expr, false)
            }
            Expr::Field(access) => {
                let whole = self.place(&access.base, for_writing);
                Place { handle: field(&whole.handle, &access.member), ..whole }
            }
            Expr::Index(access) => {
                let Place { mut handle, mut root, .. } = self.place(&access.expr, for_writing);
                if for_writing && root == Root::Local(Binding::Immutable) {
                    handle = generate!(access.expr => __cl::writable(#handle));
                    root = Root::Local(Binding::Mutable);
                }
                let index = match peeled(&access.index) {
                    Expr::Range(range) => self.refuse(
                        range,
                        "a kernel cannot take a sub-slice; add the offset to each index",
                    ),
                    index => self.value(index),
                };
                let at = location(access.bracket_token.span.open());
                Place {
                    handle: generate!(access => __cl::index(#at, #handle, #index)),
                    root,
                    is_indexed: true,
                }
            }
            _ => rooted(self.value(expression), Root::Temporary),
        }
    }

    pub(super) fn is_mutable_reference(&self, expression: &Expr) -> bool {
        let Expr::Path(path) = peeled(expression) else { return false };
        path.path.get_ident().and_then(|name| self.lookup(name)) == Some(Binding::MutableReference)
    }

    /// The path that a chain of fields starts from, unless that is a local variable.
    pub(super) fn free_root<'a>(&self, expression: &'a Expr) -> Option<&'a ExprPath> {
        match peeled(expression) {
            Expr::Field(access) => self.free_root(&access.base),
            Expr::Path(path) => match path.path.get_ident() {
                Some(name) if path.qself.is_none() && self.lookup(name).is_some() => None,
                _ => Some(path),
            },
            _ => None,
        }
    }

    fn capture(&mut self, expression: &Expr, root: &ExprPath) -> TokenStream {
        if root.path.segments.last().is_some_and(|segment| segment.ident == "None") {
            return generate!(expression => __cl::none());
        }
        if root.qself.is_some() || root.path.get_ident().is_none_or(is_capitalized) {
            return generate!(expression => __cl::constant(&#expression));
        }
        let text = quote!(#expression).to_string();
        if let Some((_, name, _)) = self.captures.iter().find(|(known, ..)| *known == text) {
            return quote!(#name);
        }
        let name = self.temporary_for(expression);
        let statement = generate!(expression => let #name = __cl::capture(&#expression););
        self.captures.push((text, name.clone(), statement));
        quote!(#name)
    }

    pub(super) fn mutable_place(&mut self, expression: &Expr) -> TokenStream {
        let place = self.place(expression, true);
        match place.root {
            Root::Capture => self.refuse(
                expression,
                "a kernel cannot change a captured variable; return the value and `sum` or \
                 `reduce` it, or write to an output of `for_each`",
            ),
            Root::Local(Binding::Immutable) => self.refuse(
                expression,
                "cannot change an immutable variable; declare it with `let mut`",
            ),
            Root::Local(_) | Root::Temporary => place.handle,
        }
    }

    pub(super) fn assignment(&mut self, assignment: &ExprAssign) -> Code {
        let (name, value) = (self.temporary(), self.value(&assignment.right));
        let stores = self.assign_to(&assignment.left, quote!(#name));
        Code::Unit(quote!(let #name = #value; #stores))
    }

    fn assign_to(&mut self, target: &Expr, value: TokenStream) -> TokenStream {
        match peeled(target) {
            Expr::Infer(_) => TokenStream::new(),
            Expr::Tuple(tuple) => {
                let blanks = tuple.elems.iter().map(|_| quote!(_));
                let mut stores = generate!(tuple => let _: __cl::Val<(#(#blanks,)*)> = #value;);
                for (position, part) in tuple.elems.iter().enumerate() {
                    stores.extend(self.assign_to(part, field(&value, &position.into())));
                }
                stores
            }
            _ => {
                let place = self.mutable_place(target);
                generate!(target => __cl::assign(#place, #value);)
            }
        }
    }

    /// As for Rust's numbers, the right side is computed first.
    pub(super) fn compound_assignment(&mut self, assignment: &ExprBinary, marker: &Ident) -> Code {
        let (name, value) = (self.temporary(), self.value(&assignment.right));
        let (place, operator) = (self.mutable_place(&assignment.left), assignment.op);
        let at = location(operator);
        Code::Unit(generate!(operator =>
            let #name = #value;
            __cl::compound(#at, __cl::op::#marker, #place, #name, |mut a, b| { a #operator b; let _ = a; });
        ))
    }
}
