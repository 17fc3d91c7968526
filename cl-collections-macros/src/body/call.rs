//! Calls to functions, methods and constructors.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, Ident, PathArguments, parse_quote,
};

use super::place::Root;
use super::{Binding, Code, Context, Translator, iterator, location, peeled};
use crate::tokens::{generate, generated, is_capitalized, is_primitive, twin};

const RECURSION: &str =
    "kernels have no call stack, so a `#[cl_fn]` cannot call itself; write a loop";
const ALLOCATING_TYPES: [&str; 9] =
    ["String", "Vec", "VecDeque", "Box", "Rc", "Arc", "HashMap", "HashSet", "BTreeMap"];
const ATOMICS: [&str; 5] = ["fetch_add", "fetch_sub", "fetch_min", "fetch_max", "compare_exchange"];

/// How many parameters the closure has that a method of this name takes last.
fn closure_arity(method: &Ident) -> Option<usize> {
    match method.to_string().as_str() {
        "then" | "unwrap_or_else" => Some(0),
        "map" | "map_or" | "and_then" | "filter" | "is_some_and" | "is_none_or" | "any" | "all"
        | "find" | "position" | "for_each" | "partition_point" => Some(1),
        "fold" | "reduce" => Some(2),
        _ => None,
    }
}

fn last_name(expression: &Expr) -> Option<&Ident> {
    let Expr::Path(path) = peeled(expression) else { return None };
    path.path.segments.last().map(|segment| &segment.ident)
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
                generate!(call => __cl::#make(#inner))
            }
            ("min" | "max", [a, b]) if owned_by("cmp") => self.value(&parse_quote!((#a).#name(#b))),
            ("swap", [Expr::Reference(a), Expr::Reference(b)]) if owned_by("mem") => {
                let (a, b) = (&a.expr, &b.expr);
                return self.code(&parse_quote!((#a, #b) = (#b, #a)));
            }
            _ if is_capitalized(name) => {
                let fields =
                    operands.iter().enumerate().map(|(position, &value)| (position.into(), value));
                self.structure(&callee.path, fields.collect(), None)
            }
            _ if ALLOCATING_TYPES.into_iter().any(owned_by) => self
                .refuse(callee, "a kernel cannot allocate; use an array, or capture a collection"),
            _ if callee.qself.is_some()
                || owner.is_some_and(|owner| is_capitalized(owner) || is_primitive(owner)) =>
            {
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
        let (at, arguments) = (location(name), self.arguments(name, call.args.iter()));
        // The import finds the twin, a type of the function's name. Without one the outer name stands.
        generate!(callee => __cl::call(#at, {
            #[allow(unused_imports)]
            use __cl::Unmarked as __Callee;
            {
                #[allow(unused_imports)]
                use #path as __Callee;
                __Callee::stage #turbofish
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
        let arguments = self.arguments(name, call.args.iter());
        generate!(name => __cl::call(#at, #dummy().#twin #turbofish(), (#(#arguments,)*)))
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> TokenStream {
        let method = &call.method;
        let is_named = |name: &str| method == name;
        match peeled(&call.receiver) {
            receiver if iterator::is_iterator(receiver) || iterator::starts_iterator(method) => {
                return self.consume(call);
            }
            Expr::Index(element) if ATOMICS.into_iter().any(is_named) => {
                return self.atomic(element, call);
            }
            receiver if is_named("clone") && call.args.is_empty() => return self.value(receiver),
            receiver if is_named("expect") && call.args.len() == 1 => {
                let unwrap = Ident::new("unwrap", method.span());
                return self.value(&parse_quote!((#receiver).#unwrap()));
            }
            Expr::Path(receiver)
                if receiver.path.is_ident("self")
                    && matches!(&self.context, Context::Method(own) if own == method) =>
            {
                return self.refuse(method, RECURSION);
            }
            _ => {}
        }
        let (name, place) = (self.temporary(), self.place(&call.receiver, false));
        let receiver = match place.is_mutable() {
            true => generate!(call.receiver => __cl::coerce(__cl::Mut(#name))),
            false => generate!(call.receiver => __cl::coerce(#name)),
        };
        let (at, twin, turbofish, handle) =
            (location(method), self.twin(method), &call.turbofish, place.handle);
        let arguments = self.arguments(method, call.args.iter());
        // Only a direct call lets rustc infer the parameters of a closure among the arguments.
        generate!(method => {
            let #name = #handle;
            __cl::located(#at, || __cl::plain(#name).#twin #turbofish()((#receiver, #(#arguments,)*)))
        })
    }

    fn atomic(&mut self, element: &syn::ExprIndex, call: &ExprMethodCall) -> TokenStream {
        let (output, index) = (self.value(&element.expr), self.value(&element.index));
        let operands = if call.method == "compare_exchange" { 2 } else { 1 };
        for ordering in call.args.iter().skip(operands) {
            if last_name(ordering).is_none_or(|name| name != "Relaxed") {
                self.refuse(
                    ordering,
                    "a kernel's atomics are all `Relaxed`; leave the ordering out",
                );
            }
        }
        let operands: Vec<_> =
            call.args.iter().take(operands).map(|operand| self.value(operand)).collect();
        let (at, method) = (location(&call.method), &call.method);
        generate!(element => __cl::atomic(#at, #output, #index).#method(#(#operands),*))
    }

    fn twin(&mut self, method: &Ident) -> Ident {
        let twin = twin(method);
        if !self.called_twins.contains(&twin) {
            self.called_twins.push(twin.clone());
        }
        twin
    }

    pub(super) fn arguments<'a>(
        &mut self,
        callee: &Ident,
        arguments: impl ExactSizeIterator<Item = &'a Expr>,
    ) -> Vec<TokenStream> {
        let count = arguments.len();
        let translate = |(position, argument): (usize, &Expr)| match (
            peeled(argument),
            closure_arity(callee).filter(|_| position + 1 == count),
        ) {
            (Expr::Closure(closure), _) => self.inner_closure(closure, false),
            (Expr::Path(function), Some(arity)) if self.is_function(function) => {
                let names: Vec<_> = (0..arity).map(|_| self.temporary()).collect();
                self.inner_closure(&parse_quote!(|#(#names),*| #function(#(#names),*)), false)
            }
            (argument, _) => self.argument(argument),
        };
        arguments.enumerate().map(translate).collect()
    }

    fn is_function(&self, path: &ExprPath) -> bool {
        path.path.get_ident().is_none_or(|name| self.lookup(name).is_none())
    }

    fn argument(&mut self, argument: &Expr) -> TokenStream {
        let handle = match argument {
            Expr::Reference(reference) if reference.mutability.is_some() => {
                let place = self.mutable_place(&reference.expr);
                quote!(__cl::Mut(#place))
            }
            Expr::Reference(reference) => self.place(&reference.expr, false).handle,
            Expr::Path(_) | Expr::Field(_) => match self.place(argument, false) {
                place
                    if place.root == Root::Local(Binding::MutableReference)
                        && matches!(argument, Expr::Path(_)) =>
                {
                    let handle = place.handle;
                    quote!(__cl::Mut(#handle))
                }
                place => place.read(argument),
            },
            _ => return self.value(argument),
        };
        generate!(argument => __cl::coerce(#handle))
    }

    /// A closure that a method takes. It is staged where the method calls it.
    pub(super) fn inner_closure(
        &mut self,
        closure: &ExprClosure,
        takes_places: bool,
    ) -> TokenStream {
        self.scoped(|this| {
            let names: Vec<_> = closure.inputs.iter().map(|_| this.temporary()).collect();
            let bindings: Vec<_> = (closure.inputs.iter().zip(&names))
                .map(|(pattern, name)| this.bind_item(pattern, quote!(#name), takes_places))
                .collect();
            let result = this.closure_body(closure);
            generate!(closure.or1_token => |#(#names),*| { #(#bindings)* #result })
        })
    }
}
