//! Patterns: each becomes a test and some bindings.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Pat, PatIdent, PatRange, PatSlice, PatTuple, PatTupleStruct, RangeLimits, Token, parse_quote,
};

use super::Translator;
use super::place::{STORED_REFERENCE, field};
use super::scope::{Held, local_name};
use crate::tokens::{erased, generate, is_capitalized};

/// A pattern, applied to a value.
#[derive(Default)]
pub struct Matched {
    /// The value matches if all of these `Val<bool>`s are true.
    tests: Vec<TokenStream>,
    pub bindings: TokenStream,
    /// Witnesses that the pattern means what the tests take it to.
    pub checks: TokenStream,
}

impl Matched {
    pub fn test(&self) -> Option<TokenStream> {
        let tests = &self.tests;
        (!tests.is_empty()).then(|| quote!(#(#tests)&*))
    }
}

fn is_binding(name: &PatIdent) -> bool {
    name.subpat.is_some() || name.mutability.is_some() || !is_capitalized(&name.ident)
}

/// The pattern as a witness checks it: without references, and with each binding written
/// `name @ _`, which rustc refuses if the name is in fact a constant's.
pub fn for_witness(pattern: &Pat) -> Pat {
    struct Rewrite;
    impl VisitMut for Rewrite {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            visit_mut::visit_pat_mut(self, pattern);
            match pattern {
                Pat::Reference(reference) => *pattern = (*reference.pat).clone(),
                Pat::Type(typed) => *pattern = (*typed.pat).clone(),
                Pat::Ident(name) if is_binding(name) => {
                    name.mutability = None;
                    name.subpat.get_or_insert_with(|| (parse_quote!(@), parse_quote!(_)));
                }
                _ => {}
            }
        }

        fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
            field.colon_token = Some(parse_quote!(:));
            self.visit_pat_mut(&mut field.pat);
        }
    }
    let mut pattern = pattern.clone();
    Rewrite.visit_pat_mut(&mut pattern);
    pattern
}

pub fn witness(at: impl syn::spanned::Spanned, check: TokenStream) -> TokenStream {
    generate!(at.span() =>
        #[allow(unused, irrefutable_let_patterns, clippy::all, clippy::pedantic)]
        __cl::witness(|| { #check });
    )
}

/// The pattern without its type, and that type as a `let` of the expansion states it.
pub fn split_annotation(pattern: &Pat) -> (&Pat, Option<TokenStream>) {
    let Pat::Type(typed) = pattern else { return (pattern, None) };
    let ty = erased(&typed.ty);
    (&typed.pat, Some(generate!(typed.ty => : __cl::Val<#ty>)))
}

/// What the part of a value holds that `pattern` matches, at a position from one of its ends.
fn held_by_part(whole: &Held, pattern: &Pat, position: impl FnOnce(usize) -> usize) -> Held {
    match (whole, pattern) {
        (Held::Tuple(parts), _) => parts.get(position(parts.len())).cloned().unwrap_or(Held::Value),
        // Behind a reference, `mut` binds a copy.
        (_, Pat::Ident(PatIdent { mutability: Some(_), .. })) => Held::Value,
        _ => whole.clone(),
    }
}

impl Translator {
    /// `let pattern = value;`.
    pub fn irrefutable(&mut self, pattern: &Pat, value: TokenStream, held: &Held) -> TokenStream {
        let name = self.temporary();
        let mut matched = Matched::default();
        let (untyped, annotation) = split_annotation(pattern);
        let check = match untyped {
            Pat::Ident(single) if single.subpat.is_none() => {
                self.bind(single, &quote!(#name), held, &mut matched);
                None
            }
            Pat::Wild(_) => None,
            _ => {
                self.destructure(untyped, &quote!(#name), held, &mut matched);
                let plain = for_witness(pattern);
                Some(witness(pattern, quote!(let #plain = __cl::plain(#name);)))
            }
        };
        // No test can fail, but each confirms that a name in capitals is a constant.
        let tests = matched.test().map(|test| quote!(let _ = #test;));
        let bindings = matched.bindings;
        quote!(let #name #annotation = #value; #check #tests #bindings)
    }

    /// Binds a `&` parameter without copying what it points to.
    pub fn shared_parameter(&mut self, pattern: &Pat, place: TokenStream) -> TokenStream {
        match pattern {
            Pat::Ident(PatIdent {
                by_ref: None, mutability: None, subpat: None, ident, ..
            }) => {
                self.declare(ident, false, Held::Shared);
                let name = local_name(ident);
                quote!(let #name = #place;)
            }
            _ => self.irrefutable(pattern, place, &Held::Shared),
        }
    }

    /// Declares the pattern's variables in the current scope.
    pub(super) fn refutable(&mut self, pattern: &Pat, value: &TokenStream, held: &Held) -> Matched {
        let mut matched = Matched::default();
        self.destructure(pattern, value, held, &mut matched);
        matched
    }

    fn bind(&mut self, name: &PatIdent, value: &TokenStream, held: &Held, out: &mut Matched) {
        if let Some(by_ref) = name.by_ref {
            self.refuse(by_ref, "kernels have no references; bind the value, without `ref`");
        }
        // A `mut` binding of a `&mut` still points to the same place, since it cannot be assigned.
        let is_copy = name.mutability.is_some() && *held != Held::Unique;
        let value = match (is_copy, held.has_unique()) {
            (true, true) => self.refuse(name, STORED_REFERENCE),
            (true, false) => generate!(name => __cl::variable(#value)),
            (false, true) => value.clone(),
            (false, false) => generate!(name => __cl::bind(#value)),
        };
        let is_tuple_of_values = matches!(held, Held::Tuple(_)) && !held.has_unique();
        let held = if is_tuple_of_values { Held::Value } else { held.clone() };
        self.declare(&name.ident, is_copy, held);
        let name = local_name(&name.ident);
        out.bindings.extend(quote!(let #name = #value;));
    }

    fn destructure(&mut self, pattern: &Pat, value: &TokenStream, held: &Held, out: &mut Matched) {
        let by_position = |position: usize| field(value, &position.into());
        // A variant that is not written as one would match every value.
        let only_a_struct = |path: &syn::Path| {
            witness(pattern, generate!(path => let #path { .. } = __cl::plain(#value);))
        };
        self.trailing(pattern, value, held, out);
        match pattern {
            Pat::Wild(_) => {}
            Pat::Paren(inner) => self.destructure(&inner.pat, value, held, out),
            Pat::Reference(inner) => self.destructure(&inner.pat, value, &Held::Value, out),
            Pat::Ident(name) if is_binding(name) => {
                self.bind(name, value, held, out);
                if let Some((_, inner)) = &name.subpat {
                    self.destructure(inner, value, held, out);
                }
            }
            Pat::Ident(PatIdent { by_ref: Some(_), .. }) => {
                self.refuse(pattern, "kernels have no references; bind the value, without `ref`");
            }
            Pat::Ident(PatIdent { ident, .. }) if ident == "None" => {
                out.tests.push(generate!(pattern => __cl::is_variant(#value, #pattern)));
            }
            Pat::Path(path)
                if path.path.segments.last().is_some_and(|last| last.ident == "None") =>
            {
                out.tests.push(generate!(pattern => __cl::is_variant(#value, #pattern)));
            }
            // `const` refuses a variable in capitals, which Rust would bind anew.
            Pat::Ident(_) => {
                out.tests.push(generate!(pattern => __cl::is_constant(#value, const { #pattern })));
            }
            Pat::Path(_) | Pat::Lit(_) => {
                out.tests.push(generate!(pattern => __cl::is_constant(#value, #pattern)));
            }
            Pat::Range(range) => out.tests.extend(range_tests(range, value)),
            Pat::Tuple(tuple) => self.leading(&tuple.elems, by_position, held, out),
            Pat::Slice(array) => {
                let item = |position: usize| generate!(pattern => __cl::item(#value, #position));
                self.leading(&array.elems, item, held, out);
            }
            Pat::Struct(structure) => {
                out.checks.extend(only_a_struct(&structure.path));
                for part in &structure.fields {
                    let held = held_by_part(held, &part.pat, |_| 0);
                    self.destructure(&part.pat, &field(value, &part.member), &held, out);
                }
            }
            Pat::TupleStruct(variant) => {
                let name = variant.path.segments.last().map(|last| last.ident.to_string());
                let (test, inner) = match name.as_deref() {
                    Some("Some" | "Ok") => {
                        (quote!(__cl::is_some(#value)), quote!(__cl::payload(#value)))
                    }
                    Some("Err") => (quote!(!__cl::is_some(#value)), quote!(__cl::error_of(#value))),
                    _ => {
                        out.checks.extend(only_a_struct(&variant.path));
                        return self.leading(&variant.elems, by_position, held, out);
                    }
                };
                out.tests.push(test);
                self.leading(&variant.elems, |_| inner.clone(), held, out);
            }
            Pat::Or(alternatives) => {
                let cases: Vec<_> = (alternatives.cases.iter())
                    .map(|case| self.refutable(case, value, held))
                    .collect();
                if cases.iter().any(|case| !case.bindings.is_empty()) {
                    self.refuse(pattern, "in a kernel a pattern with `|` can bind variables only in a `match`; write one");
                }
                out.checks.extend(cases.iter().map(|case| case.checks.clone()));
                if let Some(tests) = cases.iter().map(Matched::test).collect::<Option<Vec<_>>>() {
                    out.tests.push(quote!((#(#tests)|*)));
                }
            }
            _ => drop(self.refuse(
                pattern,
                "this pattern is not available in a kernel; name each field or item",
            )),
        }
    }

    /// Matches the parts that come before any `..`.
    fn leading(
        &mut self,
        patterns: &Punctuated<Pat, Token![,]>,
        part: impl Fn(usize) -> TokenStream,
        held: &Held,
        out: &mut Matched,
    ) {
        let before = patterns.iter().take_while(|pattern| !is_rest(pattern));
        for (position, pattern) in before.enumerate() {
            let held = held_by_part(held, pattern, |_| position);
            self.destructure(pattern, &part(position), &held, out);
        }
    }

    /// Matches the parts that follow a `..`, whose positions only rustc knows.
    fn trailing(&mut self, pattern: &Pat, value: &TokenStream, held: &Held, out: &mut Matched) {
        let mut shape = pattern.clone();
        let (Pat::Tuple(PatTuple { elems, .. })
        | Pat::TupleStruct(PatTupleStruct { elems, .. })
        | Pat::Slice(PatSlice { elems, .. })) = &mut shape
        else {
            return;
        };
        let after: Vec<_> =
            elems.iter().skip_while(|part| !is_rest(part)).skip(1).cloned().collect();
        let names: Vec<_> = after.iter().map(|_| self.temporary()).collect();
        *elems = Punctuated::from_iter([Pat::Verbatim(quote!(..))]);
        elems.extend(names.iter().map(|name| -> Pat { parse_quote!(#name) }));
        let parts = generate!(pattern => __cl::trailing(#value, |#shape| (#(#names,)*)));
        for (position, part) in after.iter().enumerate() {
            let held = held_by_part(held, part, |len| (len + position).wrapping_sub(after.len()));
            self.destructure(part, &field(&parts, &position.into()), &held, out);
        }
    }
}

fn is_rest(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Rest(_))
}

fn binds(pattern: &Pat) -> bool {
    struct Search(bool);
    impl VisitMut for Search {
        fn visit_pat_ident_mut(&mut self, name: &mut PatIdent) {
            self.0 |= is_binding(name);
        }
    }
    let mut search = Search(false);
    search.visit_pat_mut(&mut pattern.clone());
    search.0
}

/// Patterns that match, tried in order, what this one does, and that have no `|` that binds, or with
/// `splits_all` none at all.
pub fn alternatives(pattern: &Pat, splits_all: bool) -> Vec<Pat> {
    /// Replaces the first such `|` with one of its cases, and counts those.
    struct Choose {
        case: usize,
        cases: usize,
        splits_all: bool,
    }
    impl VisitMut for Choose {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            match &*pattern {
                Pat::Or(or) if self.cases == 0 && (self.splits_all || binds(pattern)) => {
                    self.cases = or.cases.len();
                    *pattern = or.cases[self.case].clone();
                }
                _ => visit_mut::visit_pat_mut(self, pattern),
            }
        }
    }
    let choose = |case| {
        let (mut chosen, mut choice) = (pattern.clone(), Choose { case, cases: 0, splits_all });
        choice.visit_pat_mut(&mut chosen);
        (chosen, choice.cases)
    };
    match choose(0) {
        (whole, 0) => vec![whole],
        (_, cases) => {
            (0..cases).flat_map(|case| alternatives(&choose(case).0, splits_all)).collect()
        }
    }
}

fn range_tests(range: &PatRange, value: &TokenStream) -> impl Iterator<Item = TokenStream> {
    let start = range
        .start
        .as_ref()
        .map(|start| generate!(range => __cl::ge(#value, __cl::literal(#start))));
    let end = range.end.as_ref().map(|end| match range.limits {
        RangeLimits::HalfOpen(_) => generate!(range => __cl::lt(#value, __cl::literal(#end))),
        RangeLimits::Closed(_) => generate!(range => __cl::le(#value, __cl::literal(#end))),
    });
    start.into_iter().chain(end)
}
