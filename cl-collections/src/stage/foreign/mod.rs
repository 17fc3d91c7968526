//! Other crates' numbers and vectors as elements. Each is a few numbers of one type, and its methods are
//! written here again on symbolic values.

#[cfg(feature = "num-complex-04")]
mod complex;
#[cfg(feature = "glam-034")]
mod glam;

use std::ops;

use super::operator::{Binary, Unary, op};
use super::{Element, Num, Staged, Val};

pub mod twins {
    #[cfg(feature = "num-complex-04")]
    pub use super::complex::{ComplexTwins as _, FloatComplexTwins as _};
    #[cfg(feature = "glam-034")]
    pub use super::glam::twins::*;
}

pub trait Foreign: Element<Sym = Symbolic<Self>> {
    type Number: Num;
    /// A struct with the same field names.
    type Fields: Copy;

    fn fields(value: Val<Self>) -> Self::Fields;
    fn of_fields(fields: Self::Fields) -> Val<Self>;
}

/// What a closure without `cl!` receives for another crate's type. It has that type's fields, operators
/// and usual methods.
#[derive(Clone, Copy)]
pub struct Symbolic<T: Foreign>(T::Fields);

impl<T: Foreign> ops::Deref for Symbolic<T> {
    type Target = T::Fields;

    fn deref(&self) -> &T::Fields {
        &self.0
    }
}

impl<T: Foreign> ops::DerefMut for Symbolic<T> {
    fn deref_mut(&mut self) -> &mut T::Fields {
        &mut self.0
    }
}

impl<T: Foreign> Staged for Symbolic<T> {
    type Elem = T;

    fn pack(self) -> Val<T> {
        T::of_fields(self.0)
    }
}

impl<T: Foreign> Symbolic<T> {
    fn part(self, at: usize) -> Val<T::Number> {
        self.pack().part(at)
    }

    fn of_parts(part: impl Fn(usize) -> Val<T::Number>) -> Self {
        T::unpack(Val::concat(&Vec::from_iter((0..T::SCALARS).map(|at| part(at).untyped()))))
    }

    fn each(self, f: impl Fn(Val<T::Number>) -> Val<T::Number>) -> Self {
        Self::of_parts(|at| f(self.part(at)))
    }

    fn pairwise(
        self,
        other: Self,
        f: impl Fn(Val<T::Number>, Val<T::Number>) -> Val<T::Number>,
    ) -> Self {
        Self::of_parts(|at| f(self.part(at), other.part(at)))
    }

    fn all(self, test: impl Fn(Val<T::Number>) -> Val<bool>) -> Val<bool> {
        (1..T::SCALARS).fold(test(self.part(0)), |all, at| all & test(self.part(at)))
    }

    /// `self` where the condition holds. Both are computed.
    fn or_unless(self, condition: Val<bool>, otherwise: Self) -> Self {
        self.pairwise(otherwise, |a, b| choose(condition, a, b))
    }
}

fn choose<N: Num>(condition: Val<bool>, then: Val<N>, otherwise: Val<N>) -> Val<N> {
    Val::from_number(condition.term().select(then.number(), otherwise.number()))
}

fn is_less<N: Num>(a: Val<N>, b: Val<N>) -> Val<bool> {
    Val::from_term(a.number().lt(b.number()))
}

fn constant<N: Num>(value: f64) -> Val<N> {
    Val::constant(&value.cast())
}

fn symbolic<S: Staged>(value: S) -> <S::Elem as Element>::Sym {
    S::Elem::unpack(value.pack())
}

macro_rules! bare_operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        impl<T, S: Staged, R: Element> ops::$trait<S> for Symbolic<T>
        where
            T: Foreign + ops::$trait<S::Elem, Output = R> + Binary<op::$trait, S::Elem>,
        {
            type Output = R::Sym;

            fn $method(self, other: S) -> R::Sym {
                R::unpack(T::stage(self.pack(), other.pack()).retype())
            }
        }

        impl<T, S: Staged> ops::$assign<S> for Symbolic<T>
        where
            T: Foreign + ops::$assign<S::Elem> + Binary<op::$trait, S::Elem>,
        {
            fn $assign_method(&mut self, other: S) {
                *self = T::unpack(T::stage(self.pack(), other.pack()).retype());
            }
        }

        plain_on_the_left!([] f32: $trait $method);
        plain_on_the_left!([] f64: $trait $method);
        plain_on_the_left!([] i32: $trait $method);
        plain_on_the_left!([] u32: $trait $method);
    )*};
}

/// For a captured value, or a literal, before a symbolic one.
macro_rules! plain_on_the_left {
    ([$($generics:tt)*] $left:ty: $trait:ident $method:ident) => {
        impl<F: Foreign, R: Element, $($generics)*> std::ops::$trait<Symbolic<F>> for $left
        where
            $left: $crate::stage::foreign::Gives<op::$trait, F, Result = R>,
        {
            type Output = R::Sym;

            fn $method(self, other: Symbolic<F>) -> R::Sym {
                R::unpack(<$left as Binary<op::$trait, F>>::stage(self.pack(), other.pack()).retype())
            }
        }
    };
}
use plain_on_the_left;

/// The result of an operator. A bound by std's trait would recur without end.
pub trait Gives<O, B>: Binary<O, B> {
    type Result: Element;
}

bare_operators! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
    Rem rem, RemAssign rem_assign;
}

impl<T: Foreign + ops::Neg + Unary<op::Neg>> ops::Neg for Symbolic<T> {
    type Output = Self;

    fn neg(self) -> Self {
        T::unpack(T::stage(self.pack()).retype())
    }
}

/// Makes an element of a type that is `$len` numbers. `$whole` has further items of `Plain`.
macro_rules! foreign {
    ([$($generics:tt)*] $ty:ty = [$number:ty; $len:expr], by_component: $by_component:expr,
        fields: |$name:ident| $offset:expr, $($whole:tt)*) => {
        impl<$($generics)*> $crate::element::Plain for $ty {
            const SCALARS: usize = $len;

            fn describe(layout: &mut $crate::ir::Layout) {
                <[$number; $len]>::describe(layout);
            }

            fn field_offset($name: &str) -> Option<usize> {
                $offset
            }

            $($whole)*
        }

        impl<$($generics)*> Element for $ty {
            type Sym = Symbolic<Self>;
            type InRust = Self;

            fn unpack(value: Val<Self>) -> Symbolic<Self> {
                Symbolic(Self::fields(value))
            }
        }

        impl<$($generics)*> Staged for $ty {
            type Elem = Self;

            fn pack(self) -> Val<Self> {
                Val::argument(&self)
            }
        }

        impl<$($generics)*> $crate::stage::Arithmetic for $ty {
            const MULTIPLIES_BY_COMPONENT: bool = $by_component;

            fn computed_types(types: &mut $crate::stage::element::Types) {
                <[$number; $len]>::computed_types(types);
            }
        }

        impl<$($generics)*> $crate::stage::structure::Struct for $ty {
            type Elem = Self;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::stage::witness::Referent for $ty {}

        impl<$($generics)*> $crate::stage::Equal for $ty {
            fn equal(a: Val<Self>, b: Val<Self>) -> Val<bool> {
                <[$number; $len]>::equal(a.retype(), b.retype())
            }
        }

        #[diagnostic::do_not_recommend]
        impl<O, B, $($generics)*> $crate::stage::operator::Compound<O, B> for $ty
        where
            Self: Binary<O, B>,
        {
            fn stage(place: $crate::stage::place::Mut<Self>, b: Val<B>) -> Untyped {
                $crate::stage::operator::update::<O, Self, B>(place, b)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Unary<op::Neg> for $ty {
            fn stage(a: Val<Self>) -> Untyped {
                Self::unpack(a).each($crate::stage::operator::negated).pack().untyped()
            }
        }

        $crate::stage::foreign::plain_on_the_left!([$($generics)*] $ty: Add add);
        $crate::stage::foreign::plain_on_the_left!([$($generics)*] $ty: Sub sub);
        $crate::stage::foreign::plain_on_the_left!([$($generics)*] $ty: Mul mul);
        $crate::stage::foreign::plain_on_the_left!([$($generics)*] $ty: Div div);
    };
}
use foreign;

/// The items of `Plain` for a type whose bytes are those of an array, and so is taken without a copy.
macro_rules! laid_out_as {
    ($array:ty) => {
        #[inline]
        fn write(&self, sink: &mut impl FnMut($crate::ir::Ty, u64)) {
            bytemuck::cast::<Self, $array>(*self).write(sink);
        }

        #[inline]
        fn read(source: &mut impl FnMut($crate::ir::Ty) -> u64) -> Self {
            bytemuck::cast(<$array>::read(source))
        }

        fn store_vec(values: Vec<Self>) -> $crate::Result<$crate::storage::Stored> {
            Self::store_shared($crate::storage::Shared::new(values))
        }

        fn store_shared(
            values: $crate::storage::Shared<Self>,
        ) -> $crate::Result<$crate::storage::Stored> {
            <$array>::store_shared(values.cast())
        }

        fn store_slice(values: &[Self]) -> $crate::Result<$crate::storage::Stored> {
            <$array>::store_slice(bytemuck::cast_slice(values))
        }

        fn load_into(stored: &$crate::storage::Stored, values: &mut [Self]) -> $crate::Result<()> {
            <$array>::load_into(stored, bytemuck::cast_slice_mut(values))
        }

        fn load(stored: $crate::storage::Stored) -> $crate::Result<Vec<Self>> {
            let mut values = $crate::storage::zeroed_vec(stored.len)?;
            Self::load_into(&stored, &mut values).map(|()| values)
        }
    };
}
use laid_out_as;

/// Each operator's body is given symbolic values.
macro_rules! operators {
    ($([$($generics:tt)*] $left:ty, $trait:ident, $right:ty => $result:ty: |$a:ident, $b:ident| $body:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Binary<op::$trait, $right> for $left {
            fn stage(a: Val<$left>, b: Val<$right>) -> Untyped {
                let ($a, $b) = (<$left>::unpack(a), <$right>::unpack(b));
                let result: <$result as Element>::Sym = $body;
                result.pack().untyped()
            }
        }

        impl<$($generics)*> $crate::stage::foreign::Gives<op::$trait, $right> for $left {
            type Result = $result;
        }
    )*};
}
use operators;

/// Methods, and then functions, of a symbolic value, with their twins for `cl!`. Their signatures have the
/// plain types, and their bodies symbolic values.
macro_rules! methods {
    ($twins:ident for [$($parameter:ident: $bound:path)?] $ty:ty
        {$(fn $method:ident($this:ident $(, $operand:ident: $of:ty)*) -> $result:ty $body:block)*}
        {$(fn $function:ident($($argument:ident: $given:ty),*) $made:block)*}
    ) => {
        #[allow(clippy::wrong_self_convention)]
        impl<$($parameter: $bound)?> Symbolic<$ty> {
            $(pub fn $method($this $(, $operand: impl Staged<Elem = $of>)*) -> <$result as Element>::Sym {
                $(let $operand = $crate::stage::foreign::symbolic($operand);)*
                $body
            })*
        }

        #[cl_collections_macros::builtin_twins]
        pub trait $twins<$($parameter: $bound)?> {
            $(fn $method(&self) -> fn((Val<$ty>, $(Val<$of>,)*)) -> Val<$result> {
                |(this, $($operand,)*)| <$ty>::unpack(this).$method($($operand),*).pack()
            })*

            $(fn $function(&self) -> fn(($(Val<$given>,)*)) -> Val<$ty> {
                |($($argument,)*)| {
                    $(let $argument = <$given>::unpack($argument);)*
                    let made: Symbolic<$ty> = $made;
                    made.pack()
                }
            })*
        }

        impl<$($parameter: $bound)?> $twins<$($parameter)?> for $ty {}
    };
}
use methods;
