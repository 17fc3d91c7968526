//! The message of a `panic!` or an assertion. Its numbers are worked out only if it fails.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprLit, Ident, Lit, LitStr, parse_quote};

use super::scope::local_name;
use super::{Translator, peeled};
use crate::tokens::{generate, is_capitalized};

enum Piece {
    Text(String),
    /// An argument's name or position, and its format.
    Value(String, String),
}

fn pieces(format: &str) -> Vec<Piece> {
    let (mut pieces, mut rest, mut position) = (Vec::new(), format, 0);
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = rest[at..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            pieces.push(Piece::Text(rest[..=at].into()));
            rest = after;
            continue;
        }
        let (inside, after) = after.split_once('}').unwrap_or((after, ""));
        let (name, format) = inside.split_once(':').unwrap_or((inside, ""));
        position += usize::from(format.contains('*'));
        let name = match name.trim() {
            "" => (position.to_string(), position += 1).0,
            name => name.into(),
        };
        // A width or a precision that is an argument is left out, and a kernel has no addresses.
        let is_simple = !format.contains(['$', '*']) && !format.ends_with('p');
        let format = if is_simple { format } else { "?" };
        pieces.extend([Piece::Text(rest[..at].into()), Piece::Value(name, format.into())]);
        rest = after;
    }
    pieces.push(Piece::Text(rest.into()));
    pieces
}

/// Whether it is made only of what is sure to work in a kernel.
fn is_simple(expression: &Expr) -> bool {
    match peeled(expression) {
        Expr::Path(_) => true,
        Expr::Lit(literal) => !matches!(literal.lit, Lit::Str(_)),
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. })
        | Expr::Cast(syn::ExprCast { expr: inner, .. })
        | Expr::Reference(syn::ExprReference { expr: inner, .. }) => is_simple(inner),
        Expr::Binary(it) => is_simple(&it.left) && is_simple(&it.right),
        Expr::Index(it) => is_simple(&it.expr) && is_simple(&it.index),
        Expr::Tuple(it) => it.elems.iter().all(is_simple),
        Expr::MethodCall(it) => {
            (it.method == "len" || it.method == "abs")
                && it.args.is_empty()
                && is_simple(&it.receiver)
        }
        _ => false,
    }
}

pub fn shown(value: &TokenStream, format: &str, at: &impl syn::spanned::Spanned) -> TokenStream {
    let format = format!("{{:{format}}}");
    generate!(at.span() => .value(#value, |value| ::std::format!(#format, value)))
}

impl Translator {
    /// The calls that add a format and its arguments to a `Failure`.
    pub(super) fn message(&mut self, arguments: &[Expr]) -> TokenStream {
        let Some((Expr::Lit(ExprLit { lit: Lit::Str(format), .. }), arguments)) =
            arguments.split_first().map(|(first, rest)| (peeled(first), rest))
        else {
            return TokenStream::new();
        };
        let call = |piece| match piece {
            Piece::Text(text) if text.is_empty() => TokenStream::new(),
            Piece::Text(text) => quote!(.text(#text)),
            Piece::Value(name, style) => {
                match argument_named(&name, format, arguments).and_then(|it| self.noted(&it)) {
                    Some(value) => shown(&value, &style, format),
                    None => quote!(.text("?")),
                }
            }
        };
        pieces(&format.value()).into_iter().map(call).collect()
    }

    /// A message adds no capture that could be refused, or be costly.
    fn noted(&mut self, argument: &Expr) -> Option<TokenStream> {
        if let Some(root) = self.free_root(argument) {
            let (name, root) = (self.temporary(), &root.path.segments.last()?.ident);
            let statement = generate!(argument => let #name = {
                #[allow(unused_imports)]
                use __cl::mentions::*;
                (&__cl::Mentioned(&#argument)).__cl_mentioned()
            };);
            let statement = self.hoisted(root, statement);
            return Some(quote!({ #statement #name }));
        }
        let (captures, errors) = (self.captures.len(), self.errors.take());
        let value = is_simple(argument).then(|| self.operand(argument));
        let is_sound = std::mem::replace(&mut self.errors, errors).is_none()
            && self.captures.len() == captures;
        self.captures.truncate(captures);
        value.filter(|_| is_sound)
    }

    /// Keeps rustc from calling a variable unused where a kernel does not show it.
    pub(super) fn mentions(&mut self, arguments: &[Expr]) -> TokenStream {
        let mut variables = Variables(Vec::new());
        let mut named = Vec::new();
        for mut argument in arguments.iter().cloned() {
            if let Expr::Assign(assignment) = &argument {
                named.extend(root_name(&assignment.left).cloned());
            }
            variables.visit_expr_mut(&mut argument);
        }
        variables.0.retain(|variable| root_name(variable).is_none_or(|name| !named.contains(name)));
        let mention = |variable: &Expr| match self.free_root(variable) {
            Some(_) => Some(self.hoisted(root_name(variable)?, quote!(let _ = &#variable;))),
            None => {
                let name = local_name(root_name(variable)?);
                Some(quote!(let _ = &#name;))
            }
        };
        variables.0.iter().filter_map(mention).collect()
    }
}

/// The variable that a chain of fields starts from.
fn root_name(expression: &Expr) -> Option<&Ident> {
    match peeled(expression) {
        Expr::Field(access) => root_name(&access.base),
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

/// Collects the variables, and fields of variables, that an assertion or a message names.
struct Variables(Vec<Expr>);

impl VisitMut for Variables {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            _ if root_name(expression).is_some_and(|name| !is_capitalized(name)) => {
                self.0.push(expression.clone());
            }
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                let format = text.value().replace("{{", "");
                let names =
                    format.split('{').skip(1).filter_map(|rest| rest.split([':', '}']).next());
                for mut name in names.filter_map(|name| syn::parse_str::<Ident>(name).ok()) {
                    name.set_span(text.span());
                    self.0.push(parse_quote!(#name));
                }
            }
            Expr::Assign(named) => self.visit_expr_mut(&mut named.right),
            Expr::Call(call) => {
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument))
            }
            Expr::MethodCall(call) => {
                self.visit_expr_mut(&mut call.receiver);
                // A path here may be a generic function, which cannot be named by itself.
                let arguments =
                    call.args.iter_mut().filter(|argument| !matches!(argument, Expr::Path(_)));
                arguments.for_each(|argument| self.visit_expr_mut(argument));
            }
            // These declare variables of their own.
            Expr::Block(_) | Expr::Closure(_) | Expr::If(_) | Expr::Match(_) => {}
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }
}

fn argument_named(name: &str, format: &LitStr, arguments: &[Expr]) -> Option<Expr> {
    let value = |argument: &Expr| {
        if let Expr::Assign(it) = argument { (*it.right).clone() } else { argument.clone() }
    };
    if let Ok(position) = name.parse::<usize>() {
        return arguments.get(position).map(value);
    }
    let is_named = |it: &&Expr| matches!(it, Expr::Assign(it) if root_name(&it.left).is_some_and(|it| it == name));
    arguments.iter().find(is_named).map(value).or_else(|| {
        let mut name: Ident = syn::parse_str(name).ok()?;
        name.set_span(format.span());
        Some(parse_quote!(#name))
    })
}
