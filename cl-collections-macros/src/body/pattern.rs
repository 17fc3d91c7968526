//! Patterns: each becomes a test and some bindings.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    ExprLit, Ident, Lit, Member, Pat, PatIdent, PatRange, PatSlice, RangeLimits, Token, parse_quote,
};

use super::call::is_variant_of_std;
use super::place::{STORED_REFERENCE, field};
use super::scope::{Held, local_name};
use super::{Translator, member_name};
use crate::tokens::{generate, is_capitalized};
use crate::types::erased;

/// A pattern, applied to a value.
#[derive(Default)]
pub struct Matched {
    /// The value matches if all of these `Val<bool>`s are true.
    tests: Vec<TokenStream>,
    /// Whether a test may read items that only an earlier one shows to be there.
    is_guarded: bool,
    pub bindings: TokenStream,
}

impl Matched {
    pub fn test(&self) -> Option<TokenStream> {
        self.tests.iter().cloned().reduce(|all, next| match self.is_guarded {
            true => quote!(__cl::and(#all, || #next)),
            false => quote!(#all & #next),
        })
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
                Pat::Lit(ExprLit { lit: Lit::ByteStr(bytes), .. }) => *pattern = in_brackets(bytes),
                Pat::Ident(name) if is_binding(name) => {
                    (name.by_ref, name.mutability) = (None, None);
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

fn in_brackets(bytes: &syn::LitByteStr) -> Pat {
    let items = bytes.value().into_iter().map(|byte| syn::LitByte::new(byte, bytes.span()));
    syn::parse_quote_spanned!(bytes.span()=> [#(#items),*])
}

/// A plain value for a witness to match these patterns against.
pub fn as_matched<'a>(patterns: impl IntoIterator<Item = &'a Pat>, value: &Ident) -> TokenStream {
    struct Search(bool);
    impl VisitMut for Search {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            self.0 |= matches!(
                pattern,
                Pat::Slice(_) | Pat::Lit(ExprLit { lit: Lit::ByteStr(_) | Lit::Str(_), .. })
            );
            visit_mut::visit_pat_mut(self, pattern);
        }
    }
    let mut has_slice = Search(false);
    patterns.into_iter().for_each(|pattern| has_slice.visit_pat_mut(&mut pattern.clone()));
    if has_slice.0 {
        generate!(value => __cl::in_rust(#value))
    } else {
        generate!(value => __cl::plain(#value))
    }
}

/// A closure that is only type-checked, and gives what the pattern binds.
fn picking(pattern: impl ToTokens, result: impl ToTokens) -> TokenStream {
    generate!(pattern => |whole| match whole {
        #pattern => #result,
        #[allow(unreachable_patterns)]
        _ => __cl::unreached(),
    })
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
                let (plain, matched) = (for_witness(pattern), as_matched([pattern], &name));
                Some(witness(pattern, quote!(let #plain = #matched;)))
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
        if name.by_ref.is_some() && name.mutability.is_some() {
            self.refuse(name, "a kernel has no `ref mut`; match on `&mut` of the value");
        }
        let held = if name.by_ref.is_some() { &Held::Shared } else { held };
        // A `mut` binding of a `&mut` still points to the same place, since it cannot be assigned.
        let is_lent =
            *held == Held::Unique || (matches!(held, Held::Items(_)) && held.has_unique());
        let is_copy = name.mutability.is_some() && !is_lent;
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
        let is_none = |name: Option<&Ident>| name.is_some_and(|name| name == "None");
        let named = |constant: TokenStream| {
            generate!(pattern => ({
                #[allow(unused_imports)]
                use __cl::paths::*;
                (&__cl::Named(#value, #constant)).__cl_matches()
            }))
        };
        match pattern {
            Pat::Wild(_) => {}
            Pat::Paren(inner) => self.destructure(&inner.pat, value, held, out),
            Pat::Reference(inner) => self.destructure(&inner.pat, value, &Held::Value, out),
            Pat::Ident(name) if is_binding(name) || name.by_ref.is_some() => {
                self.bind(name, value, held, out);
                if let Some((_, inner)) = &name.subpat {
                    self.destructure(inner, value, held, out);
                }
            }
            Pat::Ident(PatIdent { ident, .. }) if is_none(Some(ident)) => {
                out.tests.push(generate!(pattern => __cl::is_variant(#value, #pattern)));
            }
            Pat::Path(path) if is_none(path.path.segments.last().map(|last| &last.ident)) => {
                out.tests.push(generate!(pattern => __cl::is_variant(#value, #pattern)));
            }
            // `const` refuses a variable in capitals, which Rust would bind anew.
            Pat::Ident(_) => out.tests.push(named(generate!(pattern => const { #pattern }))),
            Pat::Path(_) => out.tests.push(named(quote!(#pattern))),
            Pat::Lit(ExprLit { lit: Lit::ByteStr(bytes), .. }) => {
                self.destructure(&in_brackets(bytes), value, held, out)
            }
            Pat::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                out.tests.push(generate!(text => __cl::eq(#value, __cl::text(#text))));
            }
            Pat::Lit(_) => {
                out.tests.push(generate!(pattern => __cl::is_constant(#value, #pattern)))
            }
            Pat::Range(range) => out.tests.extend(range_tests(range, value)),
            Pat::Tuple(tuple) => {
                let trailing = |names: &[Ident]| generate!(pattern => __cl::trailing(#value, |(.., #(#names),*)| (#(#names,)*)));
                self.in_order(&tuple.elems, &|at| field(value, &at.into()), &trailing, held, out);
            }
            Pat::Slice(list) => self.list(list, value, held, out),
            Pat::Struct(syn::PatStruct { path, fields, .. }) => {
                let case = case(path, value, out);
                for part in fields {
                    let held = held_by_part(held, &part.pat, |_| 0);
                    self.destructure(&part.pat, &field_of(&case, path, &part.member), &held, out);
                }
            }
            Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. })
                if is_variant_of_std(path) =>
            {
                let (test, inner) =
                    match path.segments.last().is_some_and(|last| last.ident == "Err") {
                        true => (quote!(!__cl::is_some(#value)), quote!(__cl::error_of(#value))),
                        false => (quote!(__cl::is_some(#value)), quote!(__cl::payload(#value))),
                    };
                out.tests.push(test);
                self.in_order(
                    elems,
                    &|_| inner.clone(),
                    &|_| quote!(__cl::pack((#inner,))),
                    held,
                    out,
                );
            }
            Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. }) => {
                let case = case(path, value, out);
                let trailing = |names: &[Ident]| {
                    let picked = picking(
                        generate!(pattern => #path(.., #(#names),*)),
                        quote!((#(#names,)*)),
                    );
                    generate!(pattern => #case.trailing(#picked))
                };
                self.in_order(elems, &|at| field_of(&case, path, &at.into()), &trailing, held, out);
            }
            Pat::Or(alternatives) => self.any_of(alternatives, value, held, out),
            _ => drop(self.refuse(
                pattern,
                "this pattern is not available in a kernel; name each field or item",
            )),
        }
    }

    /// Matches parts by position. Only rustc knows those after a `..`, which `trailing` gives as a tuple.
    fn in_order(
        &mut self,
        patterns: &Punctuated<Pat, Token![,]>,
        part: &dyn Fn(usize) -> TokenStream,
        trailing: &dyn Fn(&[Ident]) -> TokenStream,
        held: &Held,
        out: &mut Matched,
    ) {
        let before = patterns.iter().take_while(|pattern| !is_rest(pattern));
        let after = Vec::from_iter(patterns.iter().skip(before.clone().count() + 1));
        for (position, pattern) in before.enumerate() {
            self.destructure(
                pattern,
                &part(position),
                &held_by_part(held, pattern, |_| position),
                out,
            );
        }
        let parts = trailing(&Vec::from_iter(after.iter().map(|_| self.temporary())));
        for (position, pattern) in after.iter().enumerate() {
            let held =
                held_by_part(held, pattern, |len| (len + position).wrapping_sub(after.len()));
            self.destructure(pattern, &field(&parts, &position.into()), &held, out);
        }
    }

    fn list(&mut self, list: &PatSlice, value: &TokenStream, held: &Held, out: &mut Matched) {
        let rest_at = list.elems.iter().position(is_rest);
        let (count, has_rest) =
            (list.elems.len() - usize::from(rest_at.is_some()), rest_at.is_some());
        out.tests.push(generate!(list => __cl::has_items(#value, #count, #has_rest)));
        out.is_guarded = true;
        for (at, pattern) in list.elems.iter().enumerate() {
            let held = held_by_part(held, pattern, |_| at);
            match (pattern, rest_at) {
                (Pat::Ident(name), Some(before)) if at == before => {
                    let (after, rest) = (count - before, self.temporary());
                    let parts = (0..=count)
                        .map(|at| if at == before { quote!(#rest @ ..) } else { quote!(_) });
                    let picked = picking(generate!(list => [#(#parts),*]), &rest);
                    self.bind(
                        name,
                        &generate!(name => __cl::rest(#value, [#before, #after], #picked)),
                        &held,
                        out,
                    );
                }
                (Pat::Rest(_), _) => {}
                _ => {
                    let from_end =
                        if rest_at.is_some_and(|rest| rest < at) { list.elems.len() } else { 0 };
                    let position = at as isize - from_end as isize;
                    self.destructure(
                        pattern,
                        &generate!(pattern => __cl::listed(#value, #position)),
                        &held,
                        out,
                    );
                }
            }
        }
    }

    /// Each variable gets its value from the first alternative that matches.
    fn any_of(
        &mut self,
        alternatives: &syn::PatOr,
        value: &TokenStream,
        held: &Held,
        out: &mut Matched,
    ) {
        let outer = self.locals.len();
        let mut case = |pattern| {
            self.locals.truncate(outer);
            self.refutable(pattern, value, held)
        };
        let cases = Vec::from_iter(alternatives.cases.iter().map(&mut case));
        if let Some(tests) = cases.iter().map(Matched::test).collect::<Option<Vec<_>>>() {
            out.tests.push(quote!((#(#tests)|*)));
        }
        for local in Vec::from(&self.locals[outer..]) {
            if local.held.has_unique() {
                self.refuse(
                    alternatives,
                    "in a kernel only a `match` can bind a `&mut` under `|`; write one",
                );
            }
            let name = &local.name;
            let chosen = cases.iter().rfold(None, |later, case @ Matched { bindings, .. }| {
                let own = quote!(#[allow(unused_variables)] { #bindings #name });
                Some(match (case.test(), later) {
                    (Some(test), Some(later)) => {
                        quote!(__cl::branch(#test, || { #own }, || { #later }))
                    }
                    _ => own,
                })
            });
            let keep = if local.is_mutable { quote!(variable) } else { quote!(bind) };
            out.bindings.extend(quote!(let #name = __cl::#keep({ #chosen });));
        }
    }
}

/// The value as the struct or the variant that `path` names, which it is tested to be.
fn case(path: &syn::Path, value: &TokenStream, out: &mut Matched) -> TokenStream {
    let case = generate!(path => __cl::case(#value, |whole| match whole {
        #path { .. } => true,
        #[allow(unreachable_patterns)]
        _ => false,
    }));
    out.tests.push(quote!(#case.holds()));
    case
}

fn field_of(case: &TokenStream, path: &syn::Path, member: &Member) -> TokenStream {
    let part = generate!(member => part);
    let (label, picked) =
        (member_name(member), picking(generate!(member => #path { #member: #part, .. }), &part));
    generate!(member => #case.field(#label, #picked))
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(PatIdent { subpat: Some((_, inner)), .. }) => is_rest(inner),
        other => matches!(other, Pat::Rest(_)),
    }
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
