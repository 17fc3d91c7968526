//! The macros of std that a kernel understands.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprLit, Ident, Lit, Macro, Pat, Token, parse_quote, parse_quote_spanned};

use super::scope::local_name;
use super::{Code, Translator, location, peeled};
use crate::tokens::{generate, generated, is_capitalized};

const OPAQUE: &str =
    "`cl!` cannot see inside this macro; write its expansion, or a function with `#[cl_fn]`";

/// A witness: rustc finds the name ambiguous if a macro other than std's has it where it is used.
fn is_of_std(call: &Macro) -> TokenStream {
    let Some(name) = call.path.get_ident() else { return TokenStream::new() };
    // In the macro's hygiene the name cannot be taken for one of the user's variables.
    let name = Ident::new(&name.to_string(), generated(name.span()));
    generate!(name => #[allow(unused_imports)] {
        use __cl::macros_of_std::*;
        use #name as _;
    };)
}

impl Translator {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Code {
        match self.known_macro(call) {
            Ok(code) => code.after(is_of_std(call)),
            Err(error) => Code::Value(self.refuse(call, error)),
        }
    }

    fn known_macro(&mut self, call: &Macro) -> syn::Result<Code> {
        let refusal = |message: &str| Err(syn::Error::new_spanned(call, message));
        let segments: Vec<_> = call.path.segments.iter().map(|segment| &segment.ident).collect();
        let (name, spelling) = match segments[..] {
            [name] => (name, name.to_string()),
            [root, name] if root == "std" || root == "core" => (name, name.to_string()),
            _ => return refusal(OPAQUE),
        };
        let mentions = self.mentions(call);
        Ok(match spelling.as_str() {
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let at = location(name);
                Code::Diverges(generate!(name => #mentions __cl::panic(#at);))
            }
            "assert" | "assert_eq" | "assert_ne" => {
                Code::Unit(self.assertion(name, call)?).after(mentions)
            }
            // A release build leaves it out whole, so there it may say what a kernel cannot.
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let outer = self.errors.take();
                let (captures, assertion) = self.capturing(|this| this.assertion(name, call));
                let checked = match std::mem::replace(&mut self.errors, outer) {
                    Some(errors) => errors.into_compile_error(),
                    None => [captures, assertion?].into_iter().collect(),
                };
                Code::Unit(quote!(#mentions #[cfg(debug_assertions)] { #checked };))
            }
            "matches" => {
                let choice = call.parse_body_with(matches_as_match)?;
                self.refuse_conditional_code(&choice);
                self.code(&choice)
            }
            "vec" | "format" => {
                return refusal("a kernel cannot allocate; use an array, or capture a collection");
            }
            "print" | "println" | "eprint" | "eprintln" | "dbg" => {
                return refusal("a kernel cannot print; return the value, and print it afterwards");
            }
            _ => return refusal(OPAQUE),
        })
    }

    fn assertion(&mut self, name: &Ident, call: &Macro) -> syn::Result<TokenStream> {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
        let (at, span, spelling) = (location(name), name.span(), name.to_string());
        let condition: Expr =
            match (spelling.trim_start_matches("debug_"), arguments.first(), arguments.get(1)) {
                ("assert", Some(condition), _) => condition.clone(),
                ("assert_eq", Some(a), Some(b)) => parse_quote_spanned!(span=> (#a) == (#b)),
                ("assert_ne", Some(a), Some(b)) => parse_quote_spanned!(span=> !((#a) == (#b))),
                _ => return Err(syn::Error::new_spanned(call, "this assertion lacks an argument")),
            };
        self.refuse_conditional_code(&condition);
        let condition = self.value(&condition);
        Ok(generate!(name => __cl::assert(#at, #condition);))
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
