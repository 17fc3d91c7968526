//! Rewrites a closure's or a function's body into code that stages it.
//!
//! Every value becomes a `Val<T>` of its plain type `T`. Where only rustc can tell a result's
//! type, the expansion adds a *witness*: the same operation on plain values, checked but never run.
//!
//! A macro sees spellings, not meanings. So wherever it takes a name or a symbol for std's, a
//! witness or a bound makes rustc confirm that, and whatever is not known here is refused.

mod assignment;
mod call;
mod closure;
mod control;
mod expression;
mod iterator;
mod lending;
mod macros;
mod message;
mod method;
mod of_std;
mod pattern;
mod place;
mod scope;

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Error, Expr, Ident, Item, Member};

pub use self::closure::Passing;
use self::control::Target;
pub use self::scope::Held;
use self::scope::{Captured, Local};
use crate::tokens::{runtime, twin};

/// What is being translated. A function knows its name, to refuse calling itself.
pub enum Context {
    Closure,
    Function(Ident),
    Method(Ident),
    Operator,
}

/// Translated code, by what it gives.
enum Code {
    /// An expression that is a `Val`.
    Value(TokenStream),
    /// Statements, for an expression of type `()`.
    Unit(TokenStream),
    /// Statements, for an expression that never ends normally and so has every type.
    Diverges(TokenStream),
}

impl Code {
    fn into_value(self) -> TokenStream {
        match self {
            Code::Value(value) => value,
            Code::Unit(statements) => quote!({ #statements __cl::pack(()) }),
            Code::Diverges(statements) => quote!({ #statements __cl::never() }),
        }
    }

    fn into_statements(self) -> TokenStream {
        match self {
            Code::Value(value) => quote!(let _ = #value;),
            Code::Unit(statements) | Code::Diverges(statements) => quote!({ #statements }),
        }
    }

    /// The same code, after `statements`.
    fn after(self, statements: TokenStream) -> Code {
        match self {
            Code::Value(value) => Code::Value(quote!({ #statements #value })),
            Code::Unit(rest) => Code::Unit(quote!(#statements #rest)),
            Code::Diverges(rest) => Code::Diverges(quote!(#statements #rest)),
        }
    }
}

pub struct Translator {
    context: Context,
    locals: Vec<Local>,
    /// Why the closure that is being translated may change nothing outside it.
    frozen: Option<&'static str>,
    /// What `break`, `continue` and `return` can leave, innermost last.
    targets: Vec<Target>,
    captures: Vec<Captured>,
    called_methods: Vec<Ident>,
    temporaries: usize,
    /// How often code so far names the user's variables in place, which a `move` closure would take along.
    borrows: usize,
    /// The first local that has been seen to change, since a local closure began.
    first_changed: usize,
    /// How often a method has been called on a variable, which it may change.
    lendings: usize,
    /// The locals that may be destinations of `for_each`.
    destinations: std::ops::Range<usize>,
    errors: Option<Error>,
}

impl Translator {
    pub fn new(context: Context) -> Translator {
        Translator {
            context,
            locals: Vec::new(),
            frozen: None,
            targets: Vec::new(),
            captures: Vec::new(),
            called_methods: Vec::new(),
            temporaries: 0,
            borrows: 0,
            first_changed: usize::MAX,
            lendings: 0,
            destinations: 0..0,
            errors: None,
        }
    }

    /// Wraps translated statements in a block that has all that they refer to.
    pub fn finish(mut self, body: TokenStream) -> syn::Result<TokenStream> {
        let (staging, result, captures) =
            (self.temporary(), self.temporary(), self.take_captures());
        self.finish_outside(quote! {
            let #staging = __cl::translated(::core::cfg!(debug_assertions));
            #captures
            let #result = { #body };
            #staging.end();
            #result
        })
    }

    /// As `finish`, for code that runs before any closure is staged.
    pub fn finish_outside(self, body: TokenStream) -> syn::Result<TokenStream> {
        if let Some(errors) = self.errors {
            return Err(errors);
        }
        let (runtime, methods) = (runtime(), &self.called_methods);
        let twins: Vec<_> = methods.iter().map(twin).collect();
        // Lookup tries `&mut self` last, so these only word the error for a method with no twin.
        // With a type that stays unknown in the bound, rustc does not suggest adding that.
        let unmarked = (!twins.is_empty()).then(|| {
            quote! {
                #[allow(unused_imports)]
                use __cl::twins::*;
                #[allow(dead_code, non_snake_case)]
                trait __Unmarked {#(
                    fn #twins<A, R, U>(&mut self) -> fn(A) -> __cl::Val<R>
                    where
                        Self: __cl::MarkedMethod<U>,
                        R: __cl::Element,
                    {
                        |_| __cl::never()
                    }
                )*}
                impl<__T> __Unmarked for __T {}

                #[allow(dead_code, non_snake_case, clippy::all)]
                mod __rivals {
                    pub(super) trait WhatAKernelWouldCall: Sized { #(fn #methods(self) {})* }
                    impl<__T> WhatAKernelWouldCall for __T {}
                }
            }
        });
        Ok(quote!({
            use #runtime as __cl;
            #unmarked
            #body
        }))
    }

    pub fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        format_ident!("__v{}", self.temporaries, span = Span::mixed_site())
    }

    /// A temporary that errors about it point at `at` for.
    fn temporary_for(&mut self, at: &Expr) -> Ident {
        let mut name = self.temporary();
        name.set_span(crate::tokens::generated(at.span()));
        name
    }

    /// Records an error, and gives code to go on with.
    pub fn refuse(&mut self, at: impl ToTokens, message: impl Display) -> TokenStream {
        let error = Error::new_spanned(at, message);
        match &mut self.errors {
            Some(errors) => errors.combine(error),
            None => self.errors = Some(error),
        }
        quote!(__cl::never())
    }

    /// The translation drops attributes, so it would keep what a `#[cfg]` removes.
    pub fn refuse_conditional_code(&mut self, body: &Expr) {
        struct Search<'a>(&'a mut Translator);
        impl VisitMut for Search<'_> {
            fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
                if attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr") {
                    let message = "`#[cfg]` is not applied inside a kernel; put it on a constant";
                    self.0.refuse(attribute, message);
                }
            }

            // Items are kept as they are.
            fn visit_item_mut(&mut self, _: &mut Item) {}
        }
        Search(self).visit_expr_mut(&mut body.clone());
    }
}

/// The file and line that a fault here is reported at.
fn location(at: impl Spanned) -> TokenStream {
    let span = at.span().unwrap();
    let (file, line) = (span.file(), span.line() as u32);
    quote!((#file, #line))
}

/// The expression without its parentheses.
pub fn peeled(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(inner) => peeled(&inner.expr),
        Expr::Group(inner) => peeled(&inner.expr),
        _ => expression,
    }
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}
