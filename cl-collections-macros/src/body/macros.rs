//! The macros of std that a kernel understands.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprLit, Ident, Lit, Macro, Pat, Token, parse_quote, parse_quote_spanned};

use super::{Code, Translator, local_name, location, peeled};
use crate::tokens::{generate, is_capitalized};

impl Translator {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Code {
        self.known_macro(call).unwrap_or_else(|error| Code::Value(self.refuse(call, error)))
    }

    fn known_macro(&mut self, call: &Macro) -> syn::Result<Code> {
        let refusal = |message: &str| Err(syn::Error::new_spanned(call, message));
        let Some(name) = call.path.segments.last().map(|segment| &segment.ident) else {
            return refusal("this macro has no name");
        };
        let (at, span) = (location(name), name.span());
        let condition: Expr = match name.to_string().as_str() {
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let mentions = self.mentions(call);
                return Ok(Code::Diverges(generate!(name => #mentions __cl::panic(#at);)));
            }
            // Kernels behave as a release build does.
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                return Ok(Code::Unit(self.mentions(call)));
            }
            "matches" => return Ok(self.code(&call.parse_body_with(matches_as_match)?)),
            assertion @ ("assert" | "assert_eq" | "assert_ne") => {
                let arguments =
                    call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
                match (assertion, arguments.first(), arguments.get(1)) {
                    ("assert", Some(condition), _) => condition.clone(),
                    ("assert_eq", Some(a), Some(b)) => parse_quote_spanned!(span=> (#a) == (#b)),
                    ("assert_ne", Some(a), Some(b)) => parse_quote_spanned!(span=> (#a) != (#b)),
                    _ => return refusal("this assertion lacks an argument"),
                }
            }
            "vec" | "format" => {
                return refusal("a kernel cannot allocate; use an array, or capture a collection");
            }
            "print" | "println" | "eprint" | "eprintln" | "dbg" => {
                return refusal("a kernel cannot print; return the value, and print it afterwards");
            }
            _ => {
                return refusal(
                    "`cl!` cannot see inside this macro; write its expansion, or a function with `#[cl_fn]`",
                );
            }
        };
        let (mentions, condition) = (self.mentions(call), self.value(&condition));
        Ok(Code::Unit(generate!(name => #mentions __cl::assert(#at, #condition);)))
    }

    /// Keeps rustc from calling a variable unused because a kernel drops the message that shows it.
    fn mentions(&self, call: &Macro) -> TokenStream {
        let mut variables = Variables(Vec::new());
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        let mut named = Vec::new();
        for mut argument in arguments.unwrap_or_default() {
            if let Expr::Assign(assignment) = &argument {
                named.extend(root_name(&assignment.left).cloned());
            }
            variables.visit_expr_mut(&mut argument);
        }
        variables.0.retain(|variable| root_name(variable).is_none_or(|name| !named.contains(name)));
        let mention = |variable: &Expr| match self.free_root(variable) {
            Some(_) => Some(quote!(let _ = &#variable;)),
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

fn matches_as_match(input: ParseStream) -> syn::Result<Expr> {
    let value: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = match input.parse::<Option<Token![if]>>()? {
        Some(_) => Some(input.parse::<Expr>()?),
        None => None,
    };
    input.parse::<Option<Token![,]>>()?;
    let guard = guard.into_iter();
    Ok(parse_quote!(match (#value) { #pattern #(if #guard)* => true, _ => false }))
}
