//! Patterns: each becomes a test and some bindings.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Pat, PatIdent, PatRange, PatSlice, PatTuple, PatTupleStruct, RangeLimits, parse_quote};

use super::place::field;
use super::{Binding, Translator, local_name};
use crate::tokens::{erased, generate, is_capitalized};

/// A pattern, applied to a value.
#[derive(Default)]
pub struct Matched {
    /// The value matches if all of these `Val<bool>`s are true.
    tests: Vec<TokenStream>,
    pub bindings: TokenStream,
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

fn is_simple(pattern: &Pat) -> bool {
    match pattern {
        Pat::Type(typed) => is_simple(&typed.pat),
        Pat::Ident(name) => name.subpat.is_none(),
        other => matches!(other, Pat::Wild(_)),
    }
}

impl Translator {
    /// `let pattern = value;`.
    pub fn irrefutable(&mut self, pattern: &Pat, value: TokenStream) -> TokenStream {
        self.declare(pattern, value, None)
    }

    /// Binds a pattern to a place, without copying it.
    pub fn by_reference(
        &mut self,
        pattern: &Pat,
        place: TokenStream,
        is_mutable: bool,
    ) -> TokenStream {
        let binding = if is_mutable { Binding::MutableReference } else { Binding::Immutable };
        self.declare(pattern, place, Some(binding))
    }

    fn declare(
        &mut self,
        pattern: &Pat,
        value: TokenStream,
        reference: Option<Binding>,
    ) -> TokenStream {
        let name = self.temporary();
        let mut matched = Matched::default();
        let check = match pattern {
            Pat::Ident(single) if single.subpat.is_none() => {
                self.bind(single, &quote!(#name), reference, &mut matched);
                None
            }
            _ => {
                self.destructure(pattern, &quote!(#name), reference, &mut matched);
                let plain = for_witness(pattern);
                (!is_simple(pattern))
                    .then(|| witness(pattern, quote!(let #plain = __cl::plain(#name);)))
            }
        };
        let annotation = match pattern {
            Pat::Type(typed) => {
                let ty = erased(&typed.ty);
                Some(generate!(typed.ty => : __cl::Val<#ty>))
            }
            _ => None,
        };
        let bindings = matched.bindings;
        quote!(let #name #annotation = #value; #check #bindings)
    }

    /// Declares the pattern's variables in the current scope.
    pub(super) fn refutable(&mut self, pattern: &Pat, value: &TokenStream) -> Matched {
        let mut matched = Matched::default();
        self.destructure(pattern, value, None, &mut matched);
        matched
    }

    fn bind(
        &mut self,
        name: &PatIdent,
        value: &TokenStream,
        reference: Option<Binding>,
        out: &mut Matched,
    ) {
        if let Some(by_ref) = name.by_ref {
            self.refuse(by_ref, "kernels have no references; bind the value, without `ref`");
        }
        let (binding, value) = match reference {
            _ if name.mutability.is_some() => {
                (Binding::Mutable, generate!(name => __cl::variable(#value)))
            }
            Some(binding) => (binding, value.clone()),
            None => (Binding::Immutable, generate!(name => __cl::bind(#value))),
        };
        self.locals.push((name.ident.clone(), binding));
        let name = local_name(&name.ident);
        out.bindings.extend(quote!(let #name = #value;));
    }

    fn destructure(
        &mut self,
        pattern: &Pat,
        value: &TokenStream,
        reference: Option<Binding>,
        out: &mut Matched,
    ) {
        let by_position = |position: usize| field(value, &position.into());
        self.trailing(pattern, value, reference, out);
        match pattern {
            Pat::Wild(_) => {}
            Pat::Paren(inner) => self.destructure(&inner.pat, value, reference, out),
            Pat::Type(inner) => self.destructure(&inner.pat, value, reference, out),
            Pat::Reference(inner) => self.destructure(&inner.pat, value, None, out),
            Pat::Ident(name) if is_binding(name) => {
                self.bind(name, value, reference, out);
                if let Some((_, inner)) = &name.subpat {
                    self.destructure(inner, value, reference, out);
                }
            }
            Pat::Ident(PatIdent { ident, .. }) if ident == "None" => {
                out.tests.push(generate!(pattern => !__cl::is_some(#value)));
            }
            Pat::Path(path)
                if path.path.segments.last().is_some_and(|last| last.ident == "None") =>
            {
                out.tests.push(generate!(pattern => !__cl::is_some(#value)));
            }
            Pat::Ident(_) | Pat::Path(_) | Pat::Lit(_) => {
                out.tests.push(generate!(pattern => __cl::eq(#value, __cl::literal(#pattern))));
            }
            Pat::Range(range) => out.tests.extend(range_tests(range, value)),
            Pat::Tuple(tuple) => self.leading(tuple.elems.iter(), by_position, reference, out),
            Pat::Slice(array) => {
                let item = |position: usize| generate!(pattern => __cl::item(#value, #position));
                self.leading(array.elems.iter(), item, reference, out);
            }
            Pat::Struct(structure) => {
                for part in &structure.fields {
                    self.destructure(&part.pat, &field(value, &part.member), reference, out);
                }
            }
            Pat::TupleStruct(variant) => {
                let name = variant.path.segments.last().map(|last| last.ident.to_string());
                let (test, inner) = match name.as_deref() {
                    Some("Some" | "Ok") => {
                        (quote!(__cl::is_some(#value)), quote!(__cl::payload(#value)))
                    }
                    Some("Err") => (quote!(!__cl::is_some(#value)), quote!(__cl::error_of(#value))),
                    _ => return self.leading(variant.elems.iter(), by_position, reference, out),
                };
                out.tests.push(test);
                self.leading(variant.elems.iter(), |_| inner.clone(), reference, out);
            }
            Pat::Or(alternatives) => {
                let cases: Vec<_> =
                    alternatives.cases.iter().map(|case| self.refutable(case, value)).collect();
                if cases.iter().any(|case| !case.bindings.is_empty()) {
                    self.refuse(pattern, "in a kernel a pattern with `|` can bind variables only in a `match`; write one");
                }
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
    fn leading<'a>(
        &mut self,
        patterns: impl Iterator<Item = &'a Pat>,
        part: impl Fn(usize) -> TokenStream,
        reference: Option<Binding>,
        out: &mut Matched,
    ) {
        for (position, pattern) in patterns.take_while(|pattern| !is_rest(pattern)).enumerate() {
            self.destructure(pattern, &part(position), reference, out);
        }
    }

    /// Matches the parts that follow a `..`, whose positions only rustc knows.
    fn trailing(
        &mut self,
        pattern: &Pat,
        value: &TokenStream,
        reference: Option<Binding>,
        out: &mut Matched,
    ) {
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
        self.leading(after.iter(), |position| field(&parts, &position.into()), reference, out);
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

/// Patterns that match, tried in order, what this one does, and that bind nothing under a `|`.
pub fn alternatives(pattern: &Pat) -> Vec<Pat> {
    /// Replaces the first `|` that binds with one of its cases, and counts those.
    struct Choose {
        case: usize,
        cases: usize,
    }
    impl VisitMut for Choose {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            match &*pattern {
                Pat::Or(or) if self.cases == 0 && binds(pattern) => {
                    self.cases = or.cases.len();
                    *pattern = or.cases[self.case].clone();
                }
                _ => visit_mut::visit_pat_mut(self, pattern),
            }
        }
    }
    let choose = |case| {
        let (mut chosen, mut choice) = (pattern.clone(), Choose { case, cases: 0 });
        choice.visit_pat_mut(&mut chosen);
        (chosen, choice.cases)
    };
    match choose(0) {
        (whole, 0) => vec![whole],
        (_, cases) => (0..cases).flat_map(|case| alternatives(&choose(case).0)).collect(),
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
