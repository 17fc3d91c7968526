//! Literals, operators, and the expressions that build values.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    BinOp, Expr, ExprBinary, ExprCast, ExprLit, ExprRange, ExprStruct, ExprUnary, Lit, Member,
    RangeLimits, Stmt, Type, UnOp,
};

use super::lending::is_lent_item;
use super::place::STORED_REFERENCE;
use super::scope::Held;
use super::{Code, Translator, location, member_name, peeled};
use crate::tokens::generate;

/// Whether a cast's type reaches a literal through this, as in `-(1) as u64` or `255 as u8`.
pub fn is_literal(expression: &Expr) -> bool {
    match peeled(expression) {
        Expr::Lit(literal) => {
            matches!(
                literal.lit,
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_) | Lit::Char(_)
            )
        }
        Expr::Unary(ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
            matches!(peeled(expr), Expr::Lit(ExprLit { lit: Lit::ByteStr(_), .. }))
        }
        Expr::Unary(unary) => is_literal(&unary.expr),
        Expr::Cast(cast) => is_literal(&cast.expr),
        Expr::Block(block) => {
            matches!(&block.block.stmts[..], [Stmt::Expr(tail, None)] if is_literal(tail))
        }
        _ => false,
    }
}

/// `&[]`, which is taken for a slice, not an array.
pub fn is_empty_slice(expression: &Expr) -> bool {
    matches!(expression, Expr::Reference(it) if it.mutability.is_none() && matches!(peeled(&it.expr), Expr::Array(it) if it.elems.is_empty()))
}

/// The name of an arithmetic operator's trait, and whether the operator assigns.
pub fn operator_trait(operator: &BinOp) -> Option<(&'static str, bool)> {
    macro_rules! table {
        ($($plain:ident $assigning:ident),*) => {
            match operator {
                $(BinOp::$plain(_) => Some((stringify!($plain), false)),)*
                $(BinOp::$assigning(_) => Some((stringify!($plain), true)),)*
                _ => None,
            }
        };
    }
    table!(
        Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign, Rem RemAssign,
        BitAnd BitAndAssign, BitOr BitOrAssign, BitXor BitXorAssign, Shl ShlAssign, Shr ShrAssign
    )
}

impl Translator {
    pub(super) fn value(&mut self, expression: &Expr) -> TokenStream {
        self.code(expression).into_value()
    }

    pub(super) fn code(&mut self, expression: &Expr) -> Code {
        let expression = peeled(expression);
        if is_literal(expression) && !matches!(expression, Expr::Block(_)) {
            return Code::Value(generate!(expression => __cl::literal(#expression)));
        }
        Code::Value(match expression {
            _ if is_empty_slice(expression) => {
                generate!(expression => __cl::as_slice(__cl::array([])))
            }
            _ if is_lent_item(expression) => self.refuse(expression, STORED_REFERENCE),
            Expr::Range(range) => self.span(range),
            _ if self.is_iterator(expression) => self.stored_value(expression),
            Expr::Lit(ExprLit { lit: Lit::ByteStr(bytes), .. }) => {
                generate!(bytes => __cl::bytes(#bytes))
            }
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => generate!(text => __cl::text(#text)),
            Expr::Block(block) => return self.labelled_block(block),
            Expr::If(branch) => return self.branch(branch),
            Expr::Match(choice) => return self.choice(choice),
            Expr::Loop(endless) => return self.endless_loop(endless),
            Expr::While(conditional) => return self.while_loop(conditional),
            Expr::ForLoop(counted) => return self.for_loop(counted),
            Expr::Break(exit) => return self.break_out(exit),
            Expr::Continue(next) => return self.continue_loop(next),
            Expr::Return(exit) => return self.early_return(exit),
            Expr::Macro(call) => return self.macro_call(&call.mac),
            Expr::Assign(assignment) => return self.assignment(assignment),
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Try(question) => self.question_mark(question),
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => self.read(expression),
            Expr::Unary(ExprUnary { op: UnOp::Deref(_), .. }) => self.read(expression),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Reference(reference) if reference.mutability.is_none() => {
                self.operand(&reference.expr)
            }
            Expr::Cast(ExprCast { expr, ty, as_token, .. }) => {
                let value = self.value(expr);
                match &**ty {
                    Type::Path(ty) if ty.path.is_ident("char") => {
                        generate!(as_token => __cl::to_char(#value))
                    }
                    _ => generate!(as_token => __cl::cast::<_, #ty>(#value)),
                }
            }
            Expr::Call(call) => return self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Tuple(tuple) => {
                let items: Vec<_> = tuple.elems.iter().map(|item| self.value(item)).collect();
                generate!(tuple => __cl::pack((#(#items,)*)))
            }
            Expr::Array(array) => {
                let items: Vec<_> = array.elems.iter().map(|item| self.value(item)).collect();
                generate!(array => __cl::array([#(#items),*]))
            }
            Expr::Repeat(repeat) => {
                let (item, len) = (self.value(&repeat.expr), &repeat.len);
                generate!(repeat => __cl::repeat(#item, [(); #len]))
            }
            Expr::Struct(ExprStruct { qself: None, path, fields, rest, .. }) => {
                let fields = fields.iter().map(|field| (field.member.clone(), &field.expr));
                self.structure(path, fields.collect(), rest.as_deref())
            }
            Expr::Const(block) => generate!(block => __cl::constant(&#block)),
            _ => self.refuse(expression, why_not(expression)),
        })
    }

    /// An operand of an arithmetic operator. On a reference, only a number's is known.
    pub(super) fn operator_operand(&mut self, expression: &Expr) -> TokenStream {
        let value = self.operand(expression);
        match self.held_by(expression) {
            Held::Shared | Held::Unique => generate!(expression => __cl::referent(#value)),
            _ => value,
        }
    }

    /// A range as a value. One with no start can only be of indices.
    fn span(&mut self, range: &ExprRange) -> TokenStream {
        let start = range.start.as_ref().map_or(quote!(__cl::literal(0usize)), |it| self.value(it));
        let (kind, end) = match (&range.end, range.limits) {
            (None, _) => (quote!(ENDLESS), quote!(__cl::never())),
            (Some(end), RangeLimits::HalfOpen(_)) => (quote!(HALF_OPEN), self.value(end)),
            (Some(end), RangeLimits::Closed(_)) => (quote!(CLOSED), self.value(end)),
        };
        generate!(range => __cl::span::<_, { __cl::#kind }>(#start, #end))
    }

    fn unary(&mut self, unary: &ExprUnary) -> TokenStream {
        let (value, operator) = (self.operator_operand(&unary.expr), unary.op);
        let marker = match operator {
            UnOp::Neg(_) => quote!(Neg),
            UnOp::Not(_) => quote!(Not),
            _ => return self.refuse(operator, "this operator is not available in a kernel"),
        };
        let at = location(operator);
        generate!(operator => __cl::unary(#at, __cl::op::#marker, #value, |a| #operator a))
    }

    fn binary(&mut self, binary: &ExprBinary) -> Code {
        let operator = binary.op;
        let arithmetic =
            operator_trait(&operator).map(|(name, assigns)| (format_ident!("{name}"), assigns));
        if let Some((marker, true)) = &arithmetic {
            return self.compound_assignment(binary, marker);
        }
        let [left, right] = [&binary.left, &binary.right].map(|side| match arithmetic {
            Some(_) => self.operator_operand(side),
            None => self.operand(side),
        });
        let at = location(operator);
        Code::Value(match (arithmetic, operator) {
            (Some((marker, _)), _) => generate!(operator =>
                __cl::binary(#at, __cl::op::#marker, #left, #right, |a, b| a #operator b)
            ),
            (_, BinOp::And(_)) => generate!(operator => __cl::and(#left, || #right)),
            (_, BinOp::Or(_)) => generate!(operator => __cl::or(#left, || #right)),
            (_, BinOp::Eq(_)) => generate!(operator => __cl::equals(#left, #right)),
            (_, BinOp::Ne(_)) => generate!(operator => __cl::differs(#left, #right)),
            (_, BinOp::Lt(_)) => generate!(operator => __cl::lt(#left, #right)),
            (_, BinOp::Le(_)) => generate!(operator => __cl::le(#left, #right)),
            (_, BinOp::Gt(_)) => generate!(operator => __cl::gt(#left, #right)),
            (_, BinOp::Ge(_)) => generate!(operator => __cl::ge(#left, #right)),
            _ => self.refuse(operator, "this operator is not available in a kernel"),
        })
    }

    pub(super) fn structure(
        &mut self,
        path: &syn::Path,
        fields: Vec<(Member, &Expr)>,
        base: Option<&Expr>,
    ) -> TokenStream {
        let names: Vec<_> = fields.iter().map(|_| self.temporary()).collect();
        let values: Vec<_> = fields.iter().map(|(_, value)| self.value(value)).collect();
        let members: Vec<_> = fields.iter().map(|(member, _)| member).collect();
        let labels = members.iter().map(|member| member_name(member));
        let plain = fields
            .iter()
            .zip(&names)
            .map(|((_, value), name)| generate!(value => __cl::as_field(#name)));
        let (base_statement, base, rest) = match base {
            Some(base) => {
                let (name, value) = (self.temporary(), self.value(base));
                let some = generate!(path => ::core::option::Option::Some(#name));
                (quote!(let #name = #value;), some, quote!(..__cl::plain(#name)))
            }
            None => (quote!(), generate!(path => ::core::option::Option::None), quote!()),
        };
        generate!(path => {
            #(let #names = #values;)*
            #base_statement
            __cl::build(&[#((#labels, #names.untyped())),*], #base, || #path { #(#members: #plain,)* #rest })
        })
    }
}

fn why_not(expression: &Expr) -> &'static str {
    match expression {
        Expr::Reference(_) | Expr::RawAddr(_) => {
            "in a kernel a `&mut` can only be passed to a function, or given a name with `let`"
        }
        Expr::Closure(_) => {
            "in a kernel a closure can only be passed to a function, or given a name with `let`"
        }
        Expr::Unsafe(_) => {
            "kernels have no `unsafe`; write the code without it, and index with `[]`"
        }
        Expr::Async(_) | Expr::Await(_) => {
            "a kernel cannot wait; await outside it and capture the result"
        }
        _ => {
            "this expression is not available in a kernel; compute it outside and capture the result"
        }
    }
}
