//! The free functions of std that a kernel has. Each is found where no marked function has its name.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprPath, Ident, Token};

use super::call::owner_of;
use super::peeled;
use crate::tokens::generate;

pub struct OfStd {
    pub module: &'static str,
    name: &'static str,
    arguments: usize,
    /// Type arguments that a witness can give it.
    types: &'static str,
}

const fn row(
    module: &'static str,
    name: &'static str,
    arguments: usize,
    types: &'static str,
) -> OfStd {
    OfStd { module, name, arguments, types }
}

const ALL: &[OfStd] = &[
    row("cmp", "min", 2, "u8"),
    row("cmp", "max", 2, "u8"),
    row("mem", "swap", 2, "u8"),
    row("mem", "replace", 2, "u8"),
    row("mem", "take", 1, "u8"),
    row("array", "from_fn", 1, "u8, 0, fn(usize) -> u8"),
    row("iter", "from_fn", 1, "u8, fn() -> ::core::option::Option<u8>"),
    row("iter", "successors", 2, "u8, fn(&u8) -> ::core::option::Option<u8>"),
    row("iter", "empty", 0, "u8"),
    row("iter", "once", 1, "u8"),
    row("iter", "repeat", 1, "u8"),
    row("iter", "repeat_n", 2, "u8"),
    row("iter", "zip", 2, "[u8; 0], [u8; 0]"),
];

pub fn function_of_std(
    function: &ExprPath,
    arguments: &Punctuated<Expr, Token![,]>,
) -> Option<&'static OfStd> {
    let (name, owner) = (&function.path.segments.last()?.ident, owner_of(&function.path));
    // Two are named `from_fn`, and only that of iterators takes a closure of nothing.
    let takes_nothing =
        matches!(arguments.first().map(peeled), Some(Expr::Closure(it)) if it.inputs.is_empty());
    let fits = |it: &&OfStd| match owner {
        Some(owner) => owner == it.module,
        None => !(takes_nothing && it.module == "array"),
    };
    ALL.iter().filter(|it| name == it.name && arguments.len() == it.arguments).find(fits)
}

impl OfStd {
    pub fn twin(&self, name: &Ident) -> TokenStream {
        let twin = format_ident!("{}_{name}", self.module);
        quote!(of_std::#twin)
    }

    /// Where the module is spelled out, rustc confirms the function. Otherwise its twin does.
    pub fn witness(&self, called: &ExprPath) -> Option<TokenStream> {
        let (module, types) = (owner_of(&called.path)?, self.types.parse::<TokenStream>().ok()?);
        let name = format_ident!("{}", self.name);
        Some(generate!(called => __cl::same_function(::core::#module::#name::<#types>, #called);))
    }
}
