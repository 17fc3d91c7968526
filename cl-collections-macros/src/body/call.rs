//! Calls to functions and constructors, and the arguments of any call.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprCall, ExprClosure, ExprPath, Ident, Token, parse_quote};

use super::closure::{Passing, Usage};
use super::expression::is_empty_slice;
use super::of_std::{OfStd, function_of_std};
use super::place::STORED_REFERENCE;
use super::{Code, Context, Held, Translator, location, peeled};
use crate::tokens::{generate, generated, is_capitalized, is_primitive, twin};

pub const RECURSION: &str =
    "kernels have no call stack, so a `#[cl_fn]` cannot call itself; write a loop";
/// Functions of a type that take nothing and give one of its values. The host calls them.
const NAMED_VALUES: [&str; 9] = [
    "default",
    "zero",
    "one",
    "epsilon",
    "infinity",
    "neg_infinity",
    "nan",
    "min_value",
    "max_value",
];
const ALLOCATING_TYPES: [&str; 9] =
    ["String", "Vec", "VecDeque", "Box", "Rc", "Arc", "HashMap", "HashSet", "BTreeMap"];

/// How many parameters the closure has that a built-in method of this name takes last.
fn closure_arity(method: &Ident) -> Option<usize> {
    match method.to_string().as_str() {
        "then" | "then_with" | "unwrap_or_else" | "or_else" | "ok_or_else" => Some(0),
        "filter_map"
        | "flat_map"
        | "find_map"
        | "min_by_key"
        | "max_by_key"
        | "take_while"
        | "skip_while"
        | "map"
        | "map_or"
        | "map_or_else"
        | "map_err"
        | "and_then"
        | "filter"
        | "is_some_and"
        | "is_none_or"
        | "is_ok_and"
        | "any"
        | "all"
        | "find"
        | "partition_point"
        | "binary_search_by"
        | "binary_search_by_key"
        | "sort_by_key"
        | "sort_unstable_by_key" => Some(1),
        "fold" | "sort_by" | "sort_unstable_by" => Some(2),
        _ => None,
    }
}

/// How a built-in method of this name calls its closure.
fn usage_by(method: &Ident) -> Usage {
    const OTHER_ORDER: &str = "a kernel calls this closure on other items than std does, so it can change \
                               nothing outside it";
    let name = method.to_string();
    let splits = matches!(name.as_str(), "split" | "splitn" | "rsplit");
    let searches = name == "partition_point" || name.starts_with("binary_search_by");
    let sorts = name.starts_with("sort_by") || name.starts_with("sort_unstable_by");
    let parameters = Vec::from_iter((name == "scan").then_some(Held::Unique));
    Usage {
        parameters,
        frozen: (splits || searches || sorts).then_some(OTHER_ORDER),
        ..Usage::default()
    }
}

/// The segment before the last.
pub fn owner_of(path: &syn::Path) -> Option<&Ident> {
    path.segments.iter().nth_back(1).map(|segment| &segment.ident)
}

/// Whether it is spelled as `Some`, `Ok` or `Err` is, and not as a variant of the user's.
pub fn is_variant_of_std(path: &syn::Path) -> bool {
    path.segments.last().is_some_and(|last| ["Some", "Ok", "Err"].iter().any(|it| last.ident == it))
        && owner_of(path).is_none_or(|owner| owner == "Option" || owner == "Result")
}

pub fn last_name(expression: &Expr) -> Option<&Ident> {
    let Expr::Path(path) = peeled(expression) else { return None };
    path.path.segments.last().map(|segment| &segment.ident)
}

fn is_type(name: &Ident) -> bool {
    is_capitalized(name) || is_primitive(name)
}

fn is_associated(function: &ExprPath) -> bool {
    function.qself.is_some() || owner_of(&function.path).is_some_and(is_type)
}

impl Translator {
    pub(super) fn call(&mut self, call: &ExprCall) -> Code {
        if let Some(result) = self.closure_call(call) {
            return Code::Value(result);
        }
        let (Expr::Path(callee), Some(name)) = (peeled(&call.func), last_name(&call.func)) else {
            let message = "a kernel can only call functions by name; write one with `#[cl_fn]`";
            return Code::Value(self.refuse(&call.func, message));
        };
        let owner = owner_of(&callee.path);
        let operands: Vec<_> = call.args.iter().collect();
        let owned_by = |module: &str| owner.is_some_and(|owner| owner == module);
        Code::Value(match (name.to_string().as_str(), &operands[..]) {
            (variant, [inner]) if is_variant_of_std(&callee.path) => {
                let (make, inner) = (
                    Ident::new(&variant.to_lowercase(), generated(name.span())),
                    self.value(inner),
                );
                generate!(call => __cl::variant(__cl::#make(#inner), #callee))
            }
            (spelling, [])
                if NAMED_VALUES.contains(&spelling)
                    && (callee.qself.is_some() || owner.is_some_and(is_type)) =>
            {
                generate!(call => __cl::named_value(|| #call))
            }
            _ if is_capitalized(name) => {
                let fields =
                    operands.iter().enumerate().map(|(position, &value)| (position.into(), value));
                self.structure(&callee.path, fields.collect(), None)
            }
            _ if ALLOCATING_TYPES.into_iter().any(owned_by) => self
                .refuse(callee, "a kernel cannot allocate; use an array, or capture a collection"),
            _ => self.marked_call(callee, name, call),
        })
    }

    fn marked_call(&mut self, callee: &ExprPath, name: &Ident, call: &ExprCall) -> TokenStream {
        let of_std = function_of_std(callee, &call.args);
        for operand in call.args.iter().filter(|_| of_std.is_some_and(|it| it.module == "mem")) {
            if matches!(peeled(operand), Expr::Reference(it) if self.held_by(&it.expr).has_unique())
            {
                self.refuse(operand, STORED_REFERENCE);
            }
        }
        let at = location(name);
        // By its own name a free function could be taken for a method of std's.
        let arguments = match is_associated(callee) {
            true => self.arguments(name, &call.args),
            false => self.arguments_with(&call.args, None, &Usage::default()),
        };
        let (outer, result) = (self.temporary(), self.temporary());
        let called = self.twin_then(callee, of_std, generate!(callee => ((#(#arguments,)*))));
        generate!(callee => {
            let #outer = __cl::enter(#at);
            let #result = #called;
            __cl::returned(#outer, #result)
        })
    }

    /// The staged function that a path stands for.
    pub fn twin_of(&mut self, callee: &ExprPath) -> TokenStream {
        let two = [0, 1].map(|_| -> Expr { parse_quote!(_) });
        self.twin_then(
            callee,
            function_of_std(callee, &two.into_iter().collect()),
            TokenStream::new(),
        )
    }

    /// Only a `call` that follows at once lets rustc infer the parameters of a closure in it.
    fn twin_then(
        &mut self,
        callee: &ExprPath,
        of_std: Option<&OfStd>,
        call: TokenStream,
    ) -> TokenStream {
        let mut path = callee.clone();
        let Some(last) = path.path.segments.last_mut() else { return TokenStream::new() };
        let (name, turbofish) = (last.ident.clone(), std::mem::take(&mut last.arguments));
        let is_recursive = match &self.context {
            Context::Function(own) => callee.path.segments.len() == 1 && *own == name,
            Context::Method(own) => callee.path.segments[0].ident == "Self" && *own == name,
            _ => false,
        };
        if is_recursive {
            return self.refuse(callee, RECURSION);
        }
        if is_associated(callee) {
            last.ident = Ident::new("__cl_dummy", generated(name.span()));
            let twin = self.twin(&name);
            return generate!(name => #path().#twin #turbofish() #call);
        }
        if !self.is_function(callee) {
            return self.refuse(
                callee,
                "a kernel can call this only if `let` gives it a closure directly",
            );
        }
        let (fallback, check) = match of_std {
            Some(of_std) => (of_std.twin(&name), of_std.witness(&path)),
            None => (quote!(Unmarked), None),
        };
        let callee = if of_std.is_some() { &path } else { callee };
        // The import finds the twin, a type of the function's name. Without one the outer name stands.
        generate!(callee => {
            #check
            #[allow(unused_imports)]
            use __cl::#fallback as __Callee;
            {
                #[allow(unused_imports)]
                use #path as __Callee;
                __Callee::twin_of #turbofish(#callee) #call
            }
        })
    }

    /// A closure that calls a constructor, which has no twin.
    pub fn closure_around(&mut self, function: &ExprPath) -> Option<ExprClosure> {
        is_capitalized(&function.path.segments.last()?.ident).then(|| self.calling(function, 1))
    }

    fn calling(&mut self, function: &ExprPath, arity: usize) -> ExprClosure {
        let names: Vec<_> = (0..arity).map(|_| self.temporary()).collect();
        parse_quote!(|#(#names),*| #function(#(#names),*))
    }

    pub(super) fn twin(&mut self, method: &Ident) -> Ident {
        if !self.called_methods.contains(method) {
            self.called_methods.push(Ident::clone(method));
        }
        twin(method)
    }

    pub(super) fn arguments(
        &mut self,
        callee: &Ident,
        arguments: &Punctuated<Expr, Token![,]>,
    ) -> Vec<TokenStream> {
        if ["then_some", "unwrap_or", "map_or", "ok_or"].iter().any(|name| callee == name) {
            self.refuse_lent(arguments.first());
        }
        self.arguments_with(arguments, closure_arity(callee), &usage_by(callee))
    }

    /// For an argument that the callee keeps.
    pub(super) fn refuse_lent(&mut self, argument: Option<&Expr>) {
        if let Some(argument) = argument.filter(|argument| self.is_lent(peeled(argument))) {
            self.refuse(argument, STORED_REFERENCE);
        }
    }

    /// With an `arity`, the last argument is known to be a function of so many parameters.
    pub(super) fn arguments_with(
        &mut self,
        arguments: &Punctuated<Expr, Token![,]>,
        arity: Option<usize>,
        usage: &Usage,
    ) -> Vec<TokenStream> {
        let translate = |(position, argument): (usize, &Expr)| {
            if let Some(name) = self.passed_closure(argument, usage) {
                return quote!(#name);
            }
            let callable = match peeled(argument) {
                Expr::Reference(reference)
                    if matches!(peeled(&reference.expr), Expr::Closure(_)) =>
                {
                    peeled(&reference.expr)
                }
                other => other,
            };
            let is_constant = last_name(callable).is_some_and(is_capitalized);
            match (callable, arity.filter(|_| position + 1 == arguments.len())) {
                (Expr::Closure(closure), _) => self.inner_closure(closure, usage),
                (Expr::Path(function), Some(arity))
                    if self.is_function(function) && !(is_constant && arity == 0) =>
                {
                    let closure = self.calling(function, arity);
                    self.inner_closure(&closure, usage)
                }
                (Expr::Path(function), None)
                    if !is_constant && self.cannot_be_captured(function) =>
                {
                    let twin = self.twin_of(function);
                    generate!(function => __cl::Twin::inner(#twin))
                }
                _ => self.argument(argument, Passing::Typed),
            }
        };
        arguments.iter().enumerate().map(translate).collect()
    }

    /// Whether a path in lower case can only be a function's.
    fn cannot_be_captured(&self, path: &ExprPath) -> bool {
        path.path.get_ident().is_none()
            || (!matches!(self.context, Context::Closure) && self.is_function(path))
    }

    fn is_function(&self, path: &ExprPath) -> bool {
        path.path.get_ident().is_none_or(|name| self.lookup(name).is_none())
    }

    /// Whether an argument is a `&mut`.
    fn is_lent(&self, argument: &Expr) -> bool {
        matches!(argument, Expr::Reference(reference) if reference.mutability.is_some())
            || self.held_by(argument) == Held::Unique
    }

    pub(super) fn argument(&mut self, argument: &Expr, passing: Passing) -> TokenStream {
        let handle = match peeled(argument) {
            _ if passing == Passing::Slice => {
                let whole =
                    if let Expr::Reference(it) = peeled(argument) { &it.expr } else { argument };
                let whole = self.place(whole, false).handle;
                return generate!(argument => __cl::as_slice(#whole));
            }
            whole if self.is_iterator(whole) || is_empty_slice(whole) => self.value(whole),
            Expr::Reference(reference) if reference.mutability.is_some() => {
                let place = self.mutable_place(&reference.expr);
                quote!(__cl::Mut(#place))
            }
            Expr::Reference(reference) => self.place(&reference.expr, false).handle,
            lent if self.is_lent(lent) => {
                let place = self.place(lent, false);
                place.lent(&place.handle)
            }
            Expr::Path(_) | Expr::Field(_) => self.read(argument),
            _ => self.value(argument),
        };
        if passing == Passing::Typed {
            generate!(argument => __cl::coerce(#handle))
        } else {
            handle
        }
    }
}
