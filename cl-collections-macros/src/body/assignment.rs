//! `=`, and `+=` and its kin.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprAssign, ExprBinary, ExprRange, Ident, Pat};

use super::expression::operator_trait;
use super::place::Root;
use super::scope::{Held, Local, mentions};
use super::{Code, Translator, location, peeled};
use crate::tokens::generate;

fn contains(expression: &Expr, is_wanted: fn(&Expr) -> bool) -> bool {
    struct Search(fn(&Expr) -> bool, bool);
    impl VisitMut for Search {
        fn visit_expr_mut(&mut self, expression: &mut Expr) {
            self.1 |= self.0(expression);
            visit_mut::visit_expr_mut(self, expression);
        }
    }
    let mut search = Search(is_wanted, false);
    search.visit_expr_mut(&mut expression.clone());
    search.1
}

fn may_be_an_effect(expression: &Expr) -> bool {
    match expression {
        Expr::Binary(binary) => operator_trait(&binary.op).is_some_and(|(_, assigns)| assigns),
        Expr::Cast(_) | Expr::Field(_) | Expr::Group(_) | Expr::Index(_) | Expr::Lit(_) => false,
        Expr::Paren(_) | Expr::Path(_) | Expr::Tuple(_) | Expr::Unary(_) => false,
        _ => true,
    }
}

impl Translator {
    pub(super) fn may_change_a_variable(&self, expression: &Expr) -> bool {
        let can_change = |local: &&Local| {
            local.is_mutable
                || local.held.has_unique()
                || matches!(local.held, Held::Closure { .. })
        };
        let is_mentioned = |local: &Local| mentions(quote!(#expression), &local.name);
        contains(expression, may_be_an_effect)
            && self.locals.iter().filter(can_change).any(is_mentioned)
    }

    pub(super) fn assignment(&mut self, assignment: &ExprAssign) -> Code {
        let (value, mut targets) = (self.value(&assignment.right), Vec::new());
        let pattern = self.assignee(&assignment.left, &mut targets);
        let mut statements = match (&targets[..], Pat::parse_single.parse2(pattern)) {
            ([(name, target)], _) if std::ptr::eq(*target, peeled(&assignment.left)) => {
                quote!(let #name = #value;)
            }
            (_, Ok(pattern)) => self.scoped(|this| this.irrefutable(&pattern, value, &Held::Value)),
            (_, Err(error)) => return Code::Value(self.refuse(&assignment.left, error)),
        };
        for (name, target) in targets {
            let place = match self.held_by(target).has_unique() {
                true => self.refuse(
                    target,
                    "a kernel cannot point a `&mut` elsewhere; to write through it, use `*`",
                ),
                false => self.assigned_place(target),
            };
            statements.extend(generate!(target => __cl::assign(#place, #name);));
        }
        Code::Unit(statements)
    }

    /// The left side as a pattern, with a new name for each place in it.
    fn assignee<'a>(&mut self, left: &'a Expr, places: &mut Vec<(Ident, &'a Expr)>) -> TokenStream {
        let mut each = |parts: &mut dyn Iterator<Item = &'a Expr>| -> Vec<_> {
            parts.map(|part| self.assignee(part, places)).collect()
        };
        match peeled(left) {
            Expr::Infer(_) | Expr::Range(ExprRange { start: None, end: None, .. }) => quote!(#left),
            Expr::Tuple(tuple) => {
                let parts = each(&mut tuple.elems.iter());
                generate!(tuple => (#(#parts,)*))
            }
            Expr::Array(array) => {
                let parts = each(&mut array.elems.iter());
                generate!(array => [#(#parts),*])
            }
            Expr::Call(call) => {
                let (path, parts) = (&call.func, each(&mut call.args.iter()));
                generate!(call => #path(#(#parts),*))
            }
            Expr::Struct(structure) => {
                let parts = each(&mut structure.fields.iter().map(|field| &field.expr));
                let members = structure.fields.iter().map(|field| &field.member);
                let (path, rest) = (&structure.path, structure.dot2_token);
                generate!(structure => #path { #(#members: #parts,)* #rest })
            }
            place => {
                let name = self.temporary_for(place);
                places.push((name.clone(), place));
                quote!(#name)
            }
        }
    }

    fn assigned_place(&mut self, target: &Expr) -> TokenStream {
        match self.place(target, true) {
            place if place.root == Root::Temporary => self.refuse(
                target,
                "a kernel assigns only to a variable or a part of one; write each case by itself",
            ),
            place => self.changeable(place, target),
        }
    }

    /// Rust computes the right side first for its own numbers, and the left for any other type.
    pub(super) fn compound_assignment(&mut self, assignment: &ExprBinary, marker: &Ident) -> Code {
        let ExprBinary { left, op: operator, right, .. } = assignment;
        let (value, place) = (self.operator_operand(right), self.assigned_place(left));
        let at = location(operator);
        let witness = generate!(operator => |mut a, b| { a #operator b; let _ = a; });
        let order_matters = contains(left, |part| matches!(part, Expr::Index(_)))
            && [left, right].into_iter().any(|side| contains(side, may_be_an_effect));
        let name = self.temporary();
        Code::Unit(match order_matters {
            true => generate!(operator =>
                __cl::compound_in_order(#at, __cl::op::#marker, || #value, || #place, #witness);
            ),
            false => generate!(operator =>
                let #name = #value;
                __cl::compound(#at, __cl::op::#marker, #place, #name, #witness);
            ),
        })
    }
}
