//! Calls to methods and to `#[cl_fn]` functions, which are inlined.
//!
//! A function `f` has a staged twin `f::stage`. A method `m` has `__cl_m`, which is called on a
//! dummy of the plain type, so that rustc's own lookup finds it, and gives the staged function.

use super::builder::Leaf;
use super::control::{At, OuterLine, enter};
use super::iter::stored::copyable;
use super::place::Mut;
use super::sequence::{Indexed, Slice};
use super::value::{Untyped, Val, never, read, unreached};
use super::witness::cloned;
use super::{Element, Output, Shaped, builder};
use crate::element::{Describe, described, from_bits};

const MAX_CALL_DEPTH: usize = 64;

pub fn call<A, R>(at: At, function: fn(A) -> Val<R>, arguments: A) -> Val<R> {
    returned(enter(at), function(arguments))
}

/// A result is a copy, even where it is a part of what a reference parameter points to.
pub fn returned<R>(outer: OuterLine, result: Val<R>) -> Val<R> {
    outer.restore();
    read(result)
}

/// Stages the body of a `#[cl_fn]`.
pub fn inline<R: Element>(name: &str, body: impl FnOnce() -> Val<R>) -> Val<R> {
    let has_failed = builder::with(|builder| {
        builder.call_depth += 1;
        if builder.call_depth > MAX_CALL_DEPTH {
            builder.refuse(&format!(
                "`{name}` is recursive, or called {MAX_CALL_DEPTH} levels deep; kernels have no \
                 call stack, so write a loop"
            ));
        }
        builder.error.is_some()
    });
    let result = if has_failed { never() } else { body() };
    builder::with(|builder| builder.call_depth -= 1);
    result
}

pub trait Dummy: Sized {
    fn __cl_dummy() -> Self
    where
        Self: Element,
    {
        from_bits(&[])
    }

    /// What has the twins. For a struct that derives `Capture` that is another type.
    fn __cl_methods(self) -> Self {
        self
    }
}

impl<T> Dummy for T {}

pub trait CloneTwin: Element {
    fn __cl_clone(&self) -> fn((Ref<Self>,)) -> Val<Self> {
        |(value,)| cloned(copyable(value.0.untyped()).retype())
    }
}

impl<T: Element> CloneTwin for T {}

/// The `&self` of a method.
#[derive(Clone, Copy)]
pub struct Ref<T>(pub Val<T>);

/// The `&self` of a slice's method, which an array or a `Vec` reaches only by coercion.
#[derive(Clone, Copy)]
pub struct Items<T>(pub Val<T>);

/// A `&[T]` parameter. With a type of its own, an array that is passed to a generic parameter has
/// only one thing to become.
pub struct Sliced<T>(pub Val<Slice<T>>);

/// A `&mut [T]` parameter.
pub struct SlicedMut<T>(pub Val<Slice<T>>);

pub fn as_slice<S: Indexed>(whole: Val<S>) -> Val<Slice<S::Item>> {
    S::sequence(whole).register()
}

/// A variable that may change, but not in the closure that passes it on.
pub struct Frozen<T>(pub Val<T>);

/// How a method takes `self`.
pub trait Receiver: Copy {
    /// The types on which Rust tries traits' methods before it comes to this one.
    type Rivals;
    /// The same where it is called on a reference, of which `R` is the type.
    type RivalAsReference<R>;

    /// Runs before the arguments, which may change the receiver.
    fn taken(self) -> Self {
        self
    }

    fn rivals(self) -> Self::Rivals {
        unreached()
    }

    fn rival_as_reference<R>(self, _: R) -> Self::RivalAsReference<R> {
        unreached()
    }
}

pub fn reference_to<T: Element>(_: Val<T>) -> &'static T {
    unreached()
}

/// For `Ord`'s methods, which a reference has too. Lookup finds a reference only where std's
/// method could not be the kernel's.
pub mod references {
    use super::NoRival;
    use crate::stage::structure::Struct;
    use crate::stage::value::unreached;

    pub trait ToUnordered: Sized {
        fn __cl_reference(self) -> &'static Self {
            unreached()
        }
    }

    impl<T: Struct> ToUnordered for T {}
    impl ToUnordered for half::f16 {}
    impl ToUnordered for f32 {}
    impl ToUnordered for f64 {}

    pub trait ToOther {
        fn __cl_reference(&self) -> NoRival {
            NoRival
        }
    }

    impl<T: super::Element> ToOther for T {}
}

/// Its own methods hide those that std gives every type.
pub struct NoRival;

impl NoRival {
    pub fn into(self) {}
    pub fn try_into(self) {}
}

impl<T> Receiver for Val<T> {
    type Rivals = (NoRival, NoRival);
    type RivalAsReference<R> = R;

    fn taken(self) -> Self {
        read(self)
    }
}

/// The variable may be a reference, which an argument points elsewhere. An array is not copied.
fn pinned(receiver: Untyped, ty: Describe) -> Untyped {
    let is_plain = || described(ty).columns.iter().all(|column| column.width == 1);
    let is_place = matches!(receiver.own_leaves().as_deref(), Some([Leaf::Cell(_), ..]));
    if is_place && is_plain() { read(receiver) } else { receiver }
}

impl<T: Element> Receiver for Ref<T> {
    type Rivals = (T, NoRival);
    type RivalAsReference<R> = NoRival;

    fn taken(self) -> Self {
        Ref(pinned(self.0.untyped(), T::describe).retype())
    }
}

impl<T: Element> Receiver for Mut<T> {
    type Rivals = (T, &'static T);
    type RivalAsReference<R> = NoRival;
}

impl<S: Indexed> Receiver for Items<S> {
    type Rivals = (S::Owner, &'static S::Owner);
    type RivalAsReference<R> = NoRival;

    fn taken(self) -> Self {
        Items(pinned(self.0.untyped(), S::describe).retype())
    }
}

impl<T: Element> Receiver for Items<Option<T>> {
    type Rivals = (Option<T>, NoRival);
    type RivalAsReference<R> = NoRival;
}

pub fn receiver<A: Coerce<P>, P: Receiver>(place: A) -> P {
    place.coerce().taken()
}

/// Turns an argument into what the parameter takes.
#[diagnostic::on_unimplemented(
    message = "this argument does not fit the parameter",
    label = "expected `{P}`, found `{Self}`"
)]
pub trait Coerce<P> {
    fn coerce(self) -> P;
}

pub fn coerce<A: Coerce<P>, P>(argument: A) -> P {
    argument.coerce()
}

macro_rules! coercions {
    ($([$($generics:tt)*] $from:ty => $to:ty: |$argument:ident| $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element, $($generics)*> Coerce<$to> for $from {
            fn coerce(self) -> $to {
                let $argument = self;
                $body
            }
        }
    )*};
}

coercions! {
    [] Val<T> => Val<T>: |value| value;
    [] Mut<T> => Mut<T>: |place| place;
    [] Mut<T> => Val<T>: |place| place.0;
    [] Val<T> => Ref<T>: |value| Ref(value);
    [] Mut<T> => Ref<T>: |place| Ref(place.0);
    [] Val<T> => Items<T>: |value| Items(value);
    [] Mut<T> => Items<T>: |place| Items(place.0);
    [const N: usize] Val<[T; N]> => Sliced<T>: |array| Sliced(as_slice(array));
    [const N: usize] Mut<[T; N]> => Sliced<T>: |array| array.0.coerce();
    [const N: usize] Mut<[T; N]> => SlicedMut<T>: |array| SlicedMut(as_slice(array.place()));
    [] Val<Slice<T>> => Sliced<T>: |slice| Sliced(slice);
    [] Mut<Slice<T>> => Sliced<T>: |slice| Sliced(slice.0);
    [] Mut<Slice<T>> => SlicedMut<T>: |slice| SlicedMut(slice.0);
    [] Val<Output<T>> => Sliced<T>: |output| Sliced(output.retype());
    [] Mut<Output<T>> => Sliced<T>: |output| Sliced(output.0.retype());
    [] Val<Output<T>> => SlicedMut<T>: |output| SlicedMut(output.retype());
    [] Mut<Output<T>> => SlicedMut<T>: |output| SlicedMut(output.0.retype());
    [] Val<Output<T>> => Mut<Output<T>>: |output| Mut(output);
    [const D: usize] Val<Shaped<Output<T>, D>> => Mut<Shaped<Slice<T>, D>>: |array| Mut(array.retype());
    [const D: usize] Mut<Shaped<Output<T>, D>> => Mut<Shaped<Slice<T>, D>>: |array| Mut(array.0.retype());
    [const D: usize] Val<Shaped<Output<T>, D>> => Val<Shaped<Slice<T>, D>>: |array| array.retype();
}

#[diagnostic::on_unimplemented(
    message = "this closure cannot change what is outside it",
    label = "changed here",
    note = "a kernel does not run it as often, or in the order, that Rust would; write a `for` loop"
)]
pub trait ReadOnly {}

#[diagnostic::do_not_recommend]
impl<T> ReadOnly for Val<T> {}
#[diagnostic::do_not_recommend]
impl<T> ReadOnly for Ref<T> {}
#[diagnostic::do_not_recommend]
impl<T> ReadOnly for Items<T> {}
#[diagnostic::do_not_recommend]
impl<T> ReadOnly for Sliced<T> {}

impl<T, P: ReadOnly> Coerce<P> for Frozen<T>
where
    Mut<T>: Coerce<P>,
{
    fn coerce(self) -> P {
        Mut(self.0).coerce()
    }
}

/// Nothing implements this: it only words the error for an immutable value passed as `&mut`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot change this `{Self}`",
    label = "captured, or not declared `let mut`",
    note = "copy it into a `let mut` inside the closure, and return what you need of it"
)]
pub trait Changeable {}

impl<T, U: Changeable> Coerce<Mut<U>> for Val<T> {
    fn coerce(self) -> Mut<U> {
        Mut(self.retype())
    }
}

/// Nothing implements this. It is the bound of what a call finds when there is no twin.
#[diagnostic::on_unimplemented(
    message = "this function cannot be called in a kernel",
    label = "not marked `#[cl_fn]`",
    note = "put `#[cl_fn]` on a function, or call it outside the closure and capture the result; keep a closure in a `CLFn`"
)]
pub trait MarkedFunction {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no such method in a kernel",
    label = "not built in, and not marked `#[cl_fn]`",
    note = "write it as a function with `#[cl_fn]`, or call it outside the closure and capture the result",
    note = "if the method is your own, put `#[cl_fn]` on the block that defines it, and on its trait"
)]
pub trait MarkedMethod<Unknown> {}

// With no impl at all, rustc would suggest writing one.
#[diagnostic::do_not_recommend]
impl MarkedFunction for Unmarked {}
#[diagnostic::do_not_recommend]
impl MarkedMethod<()> for Unmarked {}

/// `From`, where it is marked.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert `{T}` into `{Self}`",
    note = "put `#[cl_fn]` on the `impl From`"
)]
pub trait Converted<T>: Element {
    fn converted(value: Val<T>) -> Val<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Converted<T> for T {
    fn converted(value: Val<T>) -> Val<T> {
        value
    }
}

/// `#[derive(Element)]` implements this.
pub trait ConversionTwins: Element {
    fn __cl_from<T>(&self) -> fn((Val<T>,)) -> Val<Self>
    where
        Self: Converted<T>,
    {
        |(value,)| Self::converted(value)
    }

    fn __cl_into<T: Converted<Self>>(&self) -> fn((Val<Self>,)) -> Val<T> {
        |(value,)| T::converted(value)
    }
}

/// A trait's method, where the type's `impl` of it may not have been marked.
pub fn require_marked_impl(is_marked: bool, of: [&str; 2]) {
    let [name, ty] = of;
    if !is_marked {
        builder::refuse(&format!(
            "it calls a method of `impl {name} for {ty}`; put `#[cl_fn]` on that"
        ));
    }
}

pub enum Unmarked {}

impl Unmarked {
    pub fn twin_of<A: MarkedFunction, R: Element>(_: impl Sized) -> fn(A) -> Val<R> {
        |_| never()
    }
}
