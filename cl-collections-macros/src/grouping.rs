//! Keeps the precedence of expressions that `macro_rules!` pasted in.
//!
//! Such an expression arrives in invisible delimiters, which rustc ignores in a macro's output:
//! `$sum * 2` would come back as `a + b * 2`.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use syn::{Expr, Lifetime};

use crate::tokens::generated;

/// Turns invisible delimiters into parentheses wherever they may matter.
pub fn made_visible(input: impl Into<TokenStream>) -> TokenStream {
    let mut trees = input.into().into_iter().peekable();
    let mut output = TokenStream::new();
    while let Some(mut tree) = trees.next() {
        if let TokenTree::Group(group) = &mut tree {
            // syn takes a label in them for an expression.
            if group.delimiter() == Delimiter::None
                && syn::parse2::<Lifetime>(group.stream()).is_ok()
            {
                output.extend(group.stream());
                continue;
            }
            let (delimiter, span) = match needs_parentheses(group, trees.peek()) {
                true => (Delimiter::Parenthesis, generated(group.span())),
                false => (group.delimiter(), group.span()),
            };
            // A group that is built anew loses the spans of its two delimiters.
            if has_invisible_group(group) {
                *group = Group::new(delimiter, made_visible(group.stream()));
                group.set_span(span);
            }
        }
        output.extend([tree]);
    }
    output
}

fn has_invisible_group(group: &Group) -> bool {
    let has_one = |tree| matches!(tree, TokenTree::Group(inner) if has_invisible_group(&inner));
    group.delimiter() == Delimiter::None || group.stream().into_iter().any(has_one)
}

fn needs_parentheses(group: &Group, next: Option<&TokenTree>) -> bool {
    if group.delimiter() != Delimiter::None {
        return false;
    }
    match syn::parse2(group.stream()) {
        Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => true,
        // A negative number may be an end of a range pattern, where parentheses are not allowed.
        Ok(Expr::Unary(_) | Expr::Reference(_)) => match next {
            Some(TokenTree::Punct(dot)) => dot.as_char() == '.' && dot.spacing() == Spacing::Alone,
            Some(TokenTree::Group(index)) => index.delimiter() == Delimiter::Bracket,
            _ => false,
        },
        _ => false,
    }
}
