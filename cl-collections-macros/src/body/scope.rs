//! What a name means: a variable of the kernel, or something that it captures.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, ExprPath, Ident, UnOp};

use super::{Passing, Translator, peeled};
use crate::tokens::{generate, generated, is_capitalized, is_same_name};

/// Which references a value holds. A kernel erases them, so writes through one rest on this.
#[derive(Clone, PartialEq)]
pub enum Held {
    /// No `&mut`, and no `&` that the macro knows of.
    Value,
    Shared,
    /// A `&mut`, whose handle is the place that it points to.
    Unique,
    Tuple(Vec<Held>),
    /// An iterator, with what its items hold.
    Items(Box<Held>),
    /// A closure, which is one in the expansion too.
    Closure {
        parameters: Vec<Passing>,
        has_effect: bool,
        state: State,
    },
}

/// The variables of a `move` closure. Rust can copy them along with it, and a kernel cannot.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    None,
    /// With how many loops and closures are around it.
    Own(usize),
    GivenAway,
}

impl Held {
    pub fn has_unique(&self) -> bool {
        match self {
            Held::Tuple(parts) => parts.iter().any(Held::has_unique),
            Held::Items(item) => item.has_unique(),
            other => *other == Held::Unique,
        }
    }
}

#[derive(Clone)]
pub struct Local {
    pub name: Ident,
    pub is_mutable: bool,
    pub held: Held,
    /// Why the closure that is being translated may not change it.
    pub frozen: Option<&'static str>,
}

/// A captured path, which is taken once for all its uses.
pub struct Captured {
    text: String,
    root: Ident,
    name: Ident,
    statement: TokenStream,
}

/// A twin has no `self`, so the receiver goes by another name.
pub fn local_name(name: &Ident) -> Ident {
    match name == "self" {
        true => Ident::new("__self", generated(name.span())),
        false => name.clone(),
    }
}

pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Ident(other) => is_same_name(&other, name),
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

impl Translator {
    pub(super) fn declare(&mut self, name: &Ident, is_mutable: bool, held: Held) {
        self.locals.push(Local { name: name.clone(), is_mutable, held, frozen: None });
    }

    /// After its first parameter, a closure of `for_each` has its destinations.
    pub fn end_parameter(&mut self, is_first: bool) {
        let end = self.locals.len();
        self.destinations = if is_first { end } else { self.destinations.start }..end;
    }

    pub(super) fn position_of(&self, expression: &Expr) -> Option<usize> {
        let Expr::Path(path) = peeled(expression) else { return None };
        let name = path.path.get_ident()?;
        self.locals.iter().rposition(|local| is_same_name(&local.name, name))
    }

    /// Forgets the variables that `translate` declares.
    pub(super) fn scoped<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.locals.len();
        let result = translate(self);
        self.locals.truncate(outer);
        result
    }

    pub(super) fn lookup(&self, name: &Ident) -> Option<&Local> {
        self.locals.iter().rev().find(|local| is_same_name(&local.name, name))
    }

    /// Statements that give a `move` closure its own copy of each variable that could change.
    pub(super) fn moved_copies(&self, closure: &impl ToTokens) -> TokenStream {
        let is_copied = |local: &&Local| {
            local.is_mutable
                && self.lookup(&local.name).is_some_and(|found| std::ptr::eq(found, *local))
                && mentions(closure.to_token_stream(), &local.name)
        };
        let names = self.locals.iter().filter(is_copied).map(|local| local_name(&local.name));
        quote!(#(#[allow(unused_variables)] let #names = __cl::variable(#names);)*)
    }

    /// The path that a chain of fields and `*`s starts from, unless that is a local variable.
    pub(super) fn free_root<'a>(&self, expression: &'a Expr) -> Option<&'a ExprPath> {
        match peeled(expression) {
            Expr::Field(access) => self.free_root(&access.base),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.free_root(&unary.expr),
            Expr::Path(path) => match path.path.get_ident() {
                Some(name) if path.qself.is_none() && self.lookup(name).is_some() => None,
                _ => Some(path),
            },
            _ => None,
        }
    }

    /// Also gives the statements that take what `translate` captures, which must come before it.
    pub(super) fn capturing<R>(
        &mut self,
        translate: impl FnOnce(&mut Self) -> R,
    ) -> (TokenStream, R) {
        let outer = std::mem::take(&mut self.captures);
        let result = translate(self);
        self.borrows += self.captures.len();
        let statements = self.take_captures();
        self.captures = outer;
        (statements, result)
    }

    /// Runs a statement about a captured variable where the captures are taken, if its name means the
    /// same there. A `move` closure would take the variable along.
    pub(super) fn hoisted(&mut self, root: &Ident, statement: TokenStream) -> TokenStream {
        if self.locals.iter().any(|local| local.name == *root) {
            self.borrows += 1;
            return statement;
        }
        let (root, name) = (root.clone(), root.clone());
        self.captures.push(Captured { text: String::new(), root, name, statement });
        TokenStream::new()
    }

    /// As `capturing`, for code that only a debug build has.
    pub(super) fn in_debug_build<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::take(&mut self.captures);
        let result = translate(self);
        let own = std::mem::replace(&mut self.captures, outer).into_iter();
        self.captures.extend(own.map(|Captured { root, name, statement, .. }| {
            let statement = quote!(#[cfg(debug_assertions)] #statement);
            Captured { text: String::new(), root, name, statement }
        }));
        result
    }

    pub(super) fn take_captures(&mut self) -> TokenStream {
        self.captures.drain(..).map(|captured| captured.statement).collect()
    }

    pub(super) fn capture(&mut self, expression: &Expr, root: &ExprPath) -> TokenStream {
        // `None` takes its type from where it is used, which `Capture` would not let it.
        if root.path.segments.last().is_some_and(|segment| segment.ident == "None") {
            return generate!(expression => __cl::literal(#expression));
        }
        let variable = root.path.get_ident().filter(|name| !is_capitalized(name));
        let Some(root) = variable.filter(|_| root.qself.is_none()) else {
            return generate!(expression => __cl::constant(&#expression));
        };
        // A local of another macro has this spelling, so rustc has to resolve the name right here.
        if self.locals.iter().any(|local| local.name == *root) {
            self.borrows += 1;
            return generate!(expression => __cl::capture(&#expression));
        }
        let text = quote!(#expression).to_string();
        let is_same = |known: &&Captured| known.text == text && is_same_name(&known.root, root);
        if let Some(Captured { name, .. }) = self.captures.iter().find(is_same) {
            return quote!(#name);
        }
        let name = self.temporary_for(expression);
        let statement = generate!(expression => let #name = __cl::capture(&#expression););
        self.captures.push(Captured { text, root: root.clone(), name: name.clone(), statement });
        quote!(#name)
    }
}
