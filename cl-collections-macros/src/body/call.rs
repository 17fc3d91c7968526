//! Calls to functions and constructors, and the arguments of any call.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprCall, ExprClosure, ExprPath, Ident, PathArguments, Token, parse_quote};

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

/// How many parameters the closure has that a method of this name takes last.
fn closure_arity(method: &Ident) -> Option<usize> {
    match method.to_string().as_str() {
        "then" | "then_with" | "unwrap_or_else" | "or_else" => Some(0),
        "map" | "map_or" | "map_or_else" | "and_then" | "filter" | "is_some_and" | "is_none_or"
        | "any" | "all" | "find" | "position" | "for_each" | "partition_point" => Some(1),
        "fold" | "reduce" => Some(2),
        _ => None,
    }
}

pub fn last_name(expression: &Expr) -> Option<&Ident> {
    let Expr::Path(path) = peeled(expression) else { return None };
    path.path.segments.last().map(|segment| &segment.ident)
}

fn is_type(name: &Ident) -> bool {
    is_capitalized(name) || is_primitive(name)
}

impl Translator {
    pub(super) fn call(&mut self, call: &ExprCall) -> Code {
        let (Expr::Path(callee), Some(name)) = (peeled(&call.func), last_name(&call.func)) else {
            let message = "a kernel can only call functions by name; write one with `#[cl_fn]`";
            return Code::Value(self.refuse(&call.func, message));
        };
        let owner = callee.path.segments.iter().nth_back(1).map(|segment| &segment.ident);
        let operands: Vec<_> = call.args.iter().collect();
        let owned_by = |module: &str| owner.is_some_and(|owner| owner == module);
        Code::Value(match (name.to_string().as_str(), &operands[..]) {
            (variant @ ("Some" | "Ok" | "Err"), [inner]) => {
                let (make, inner) = (
                    Ident::new(&variant.to_lowercase(), generated(name.span())),
                    self.value(inner),
                );
                generate!(call => __cl::variant(__cl::#make(#inner), #callee))
            }
            ("min" | "max", [a, b]) if owned_by("cmp") => {
                let (a, b) = (self.value(a), self.value(b));
                let ours = Ident::new(&format!("cmp_{name}"), generated(name.span()));
                let std = generate!(callee => ::core::cmp::#name);
                generate!(callee => __cl::#ours(#a, #b, __cl::same_function(#std, #callee)))
            }
            ("swap", [a, b]) if owned_by("mem") => {
                for operand in [a, b] {
                    if let Expr::Reference(reference) = peeled(operand)
                        && self.held_by(&reference.expr).has_unique()
                    {
                        self.refuse(operand, STORED_REFERENCE);
                    }
                }
                let (a, b) = (self.argument(a), self.argument(b));
                generate!(callee => __cl::mem_swap(#a, #b, __cl::same_function(::core::mem::swap, #callee)))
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
            _ if callee.qself.is_some() || owner.is_some_and(is_type) => {
                self.associated_call(callee, name, call)
            }
            _ => self.function_call(callee, name, call),
        })
    }

    fn function_call(&mut self, callee: &ExprPath, name: &Ident, call: &ExprCall) -> TokenStream {
        let is_bare = callee.path.segments.len() == 1;
        if is_bare && self.lookup(name).is_some() {
            return self.refuse(
                callee,
                "a kernel cannot call a variable; write a function with `#[cl_fn]`",
            );
        }
        if is_bare && matches!(&self.context, Context::Function(own) if own == name) {
            return self.refuse(callee, RECURSION);
        }
        let mut path = callee.path.clone();
        let turbofish = path.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
        // By its own name it could be taken for a method of std's.
        let anonymous = Ident::new("function", name.span());
        let (at, arguments) = (location(name), self.arguments(&anonymous, &call.args));
        // The import finds the twin, a type of the function's name. Without one the outer name stands.
        generate!(callee => __cl::call(#at, {
            #[allow(unused_imports)]
            use __cl::Unmarked as __Callee;
            {
                #[allow(unused_imports)]
                use #path as __Callee;
                __Callee::twin_of #turbofish(#callee)
            }
        }, (#(#arguments,)*)))
    }

    fn associated_call(&mut self, callee: &ExprPath, name: &Ident, call: &ExprCall) -> TokenStream {
        if callee.path.segments[0].ident == "Self"
            && matches!(&self.context, Context::Method(own) if own == name)
        {
            return self.refuse(callee, RECURSION);
        }
        let mut dummy = callee.clone();
        let mut turbofish = PathArguments::None;
        if let Some(last) = dummy.path.segments.last_mut() {
            last.ident = Ident::new("__cl_dummy", generated(name.span()));
            turbofish = std::mem::take(&mut last.arguments);
        }
        let (at, twin) = (location(name), self.twin(name));
        let arguments = self.arguments(name, &call.args);
        generate!(name => __cl::call(#at, #dummy().#twin #turbofish(), (#(#arguments,)*)))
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
        let probes = "`partition_point` probes other items than std's does, so its closure can \
                      change nothing outside it";
        self.arguments_with(callee, arguments, &[], (callee == "partition_point").then_some(probes))
    }

    /// A closure among them gets these `parameters`, and else values.
    pub(super) fn arguments_with(
        &mut self,
        callee: &Ident,
        arguments: &Punctuated<Expr, Token![,]>,
        parameters: &[Held],
        frozen: Option<&'static str>,
    ) -> Vec<TokenStream> {
        let keeps_them = ["then_some", "unwrap_or", "map_or"].iter().any(|name| callee == name)
            || (callee == "fold" && !parameters.is_empty());
        let translate = |(position, argument): (usize, &Expr)| match (
            peeled(argument),
            closure_arity(callee).filter(|_| position + 1 == arguments.len()),
        ) {
            (Expr::Closure(closure), _) => self.inner_closure(closure, parameters, frozen),
            (Expr::Path(function), Some(arity)) if self.is_function(function) => {
                let names: Vec<_> = (0..arity).map(|_| self.temporary()).collect();
                let closure = parse_quote!(|#(#names),*| #function(#(#names),*));
                self.inner_closure(&closure, parameters, frozen)
            }
            (argument, _) if keeps_them && self.is_lent(argument) => {
                self.refuse(argument, STORED_REFERENCE)
            }
            (argument, _) => self.argument(argument),
        };
        arguments.iter().enumerate().map(translate).collect()
    }

    fn is_function(&self, path: &ExprPath) -> bool {
        path.path.get_ident().is_none_or(|name| self.lookup(name).is_none())
    }

    /// Whether an argument is a `&mut`.
    fn is_lent(&self, argument: &Expr) -> bool {
        matches!(argument, Expr::Reference(reference) if reference.mutability.is_some())
            || self.held_by(argument) == Held::Unique
    }

    fn argument(&mut self, argument: &Expr) -> TokenStream {
        let handle = match peeled(argument) {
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
            _ => return self.value(argument),
        };
        generate!(argument => __cl::coerce(#handle))
    }

    /// A closure that a method takes. It is staged where the method calls it.
    fn inner_closure(
        &mut self,
        closure: &ExprClosure,
        parameters: &[Held],
        frozen: Option<&'static str>,
    ) -> TokenStream {
        let (outer, outer_frozen) = (self.locals.clone(), self.frozen);
        let copies = closure.capture.map(|_| self.moved_copies(&closure.body));
        let names: Vec<_> = closure.inputs.iter().map(|_| self.temporary()).collect();
        let mut bindings = TokenStream::new();
        for (position, (pattern, name)) in closure.inputs.iter().zip(&names).enumerate() {
            let held = parameters.get(position).unwrap_or(&Held::Value);
            bindings.extend(self.irrefutable(pattern, quote!(#name), held));
        }
        for (position, local) in self.locals.iter_mut().enumerate() {
            if position < outer.len() || local.held.has_unique() {
                local.frozen = local.frozen.or(frozen);
            }
        }
        self.frozen = self.frozen.or(frozen);
        let result = self.closure_body(closure);
        (self.locals, self.frozen) = (outer, outer_frozen);
        let staged = generate!(closure.or1_token => |#(#names),*| { #bindings #result });
        match copies {
            Some(copies) => quote!({ #copies move #staged }),
            None => staged,
        }
    }
}
