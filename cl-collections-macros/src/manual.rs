//! Makes a page of the manual into documentation, whose links lead to the other pages' modules.

use std::path::Path;
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemMod};

pub fn expand(module: &ItemMod) -> syn::Result<TokenStream> {
    let folder = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let page = fs::read_to_string(Path::new(&folder).join(format!("docs/{}.md", module.ident)));
    let page = page.map_err(|error| Error::new_spanned(&module.ident, error))?;
    let text =
        String::from_iter(page.split("```").enumerate().map(|(part, text)| match part % 2 {
            0 => relinked(text),
            _ => format!("```{text}```"),
        }));
    Ok(quote!(#[doc = #text] #module))
}

/// What is not in the package is named, and not linked.
fn relinked(mut text: &str) -> String {
    let mut done = String::new();
    while let Some((before, rest)) = text.split_once("](")
        && let Some(((prose, label), (target, after))) =
            before.rsplit_once('[').zip(rest.split_once(')'))
    {
        done += &match (target.strip_prefix("../"), target.split_once(".md")) {
            (Some(path), _) => format!("{prose}{label} (`{path}` in the repository)"),
            (_, Some((page, anchor))) => format!("{prose}[{label}](crate::manual::{page}{anchor})"),
            _ => format!("{prose}[{label}]({target})"),
        };
        text = after;
    }
    done + text
}
