//! Functions as values: a marked one in place of a closure, and a captured `CLFn`.

use std::rc::Rc;

use cl_collections_macros::builtin;

use super::call::{Items, Ref, Sliced};
use super::control::slot;
use super::sequence::handle;
use super::term::when;
use super::untyped::call;
use super::user::translated;
use super::value::{Untyped, read, terms_of};
use super::{Element, Slice, Staged, Val, builder, handles};
use crate::element::Plain;
use crate::error::Result;
use crate::graph::Body;

handle! {
    /// What a `CLFn` is inside a closure.
    Function<A, R> as u32 => Self
}

pub fn function(body: &Result<Body>) -> Untyped {
    if let Err(error) = body {
        builder::with(|builder| _ = builder.error.get_or_insert_with(|| error.clone()));
    }
    Val::from_term(handles::register(Rc::new(body.clone().ok())))
}

/// Gives `keep` the result of each function that the handle can stand for.
fn call_each(handle: Val<u32>, argument: Untyped, keep: &dyn Fn(Untyped)) {
    let (handle, argument) = (handle.term(), terms_of(argument));
    let all = handles::entries::<Option<Body>>(handle, &|_| false);
    for (number, body) in &all {
        let run = || body.iter().for_each(|body| keep(Val::from_terms(call(body, &argument))));
        if all.len() == 1 { run() } else { when(handle.is((*number).into()), run) }
    }
}

#[builtin(FunctionTwins)]
impl<A: Element, R: Element> Val<Function<A, R>> {
    #[receiver(Ref)]
    fn call(self, argument: Val<A>) -> Val<R> {
        let result = slot();
        call_each(self.retype(), argument.untyped(), &|it| result.set(it.retype()));
        result.get()
    }
}

/// A parameter of a twin that a plain value can be passed to.
#[diagnostic::on_unimplemented(
    message = "a function with a `&mut` parameter cannot stand for a closure"
)]
pub trait Parameter {
    type Elem: Element;

    fn of(value: Val<Self::Elem>) -> Self;
}

macro_rules! parameters {
    ($($handle:ident $make:expr),*) => {$(
        impl<T: Element> Parameter for $handle<T> {
            type Elem = T;

            fn of(value: Val<T>) -> Self {
                $make(value)
            }
        }
    )*};
}
parameters!(Val std::convert::identity, Ref Ref, Items Items);

impl<T: Element> Parameter for Sliced<T> {
    type Elem = Slice<T>;

    fn of(value: Val<Slice<T>>) -> Self {
        Sliced(value)
    }
}

/// A twin, as a closure that takes `Arguments`.
#[diagnostic::on_unimplemented(
    message = "a function that stands for a closure takes up to three values"
)]
pub trait Twin<Arguments> {
    /// For a method of a collection.
    type Outer;
    /// For a function inside a kernel.
    type Inner;

    fn outer(self, checks_overflow: bool) -> Self::Outer;
    fn inner(self) -> Self::Inner;
}

macro_rules! twins {
    ($($parameter:ident $symbol:ident $name:ident),*) => {
        impl<$($parameter, $symbol,)* R: Element> Twin<($($symbol,)*)> for fn(($($parameter,)*)) -> Val<R>
        where
            $($parameter: Parameter<Elem: Element<Sym = $symbol>> + 'static,)*
            $($symbol: Staged<Elem = $parameter::Elem>,)*
        {
            type Outer = Box<dyn Fn($($symbol),*) -> Val<R> + Send + Sync>;
            type Inner = Box<dyn Fn($(Val<$parameter::Elem>),*) -> Val<R>>;

            fn outer(self, checks_overflow: bool) -> Self::Outer {
                Box::new(move |$($name),*| {
                    let staging = translated(checks_overflow);
                    let result = read(self(($($parameter::of($name.pack()),)*)));
                    staging.end();
                    result
                })
            }

            fn inner(self) -> Self::Inner {
                Box::new(move |$($name),*| read(self(($($parameter::of($name),)*))))
            }
        }
    };
}
twins!(A X a);
twins!(A X a, B Y b);
twins!(A X a, B Y b, C Z c);
