//! Makes elements from the generator's words.

use super::philox;
use crate::element::{Scalar, for_each_tuple};
use crate::ir::Ty;
use crate::stage::{Element, Float, Num, Staged, Val};

type Words<'a> = &'a mut dyn FnMut() -> Val<u32>;

#[diagnostic::on_unimplemented(
    message = "there are no random values of `{Self}`",
    note = "draw a tuple of numbers, and `map` it to your type"
)]
pub trait Random: Element {
    fn from_words(next: Words) -> Val<Self>;
}

pub fn draw<T: Random>(seed: u64, index: Val<usize>) -> Val<T> {
    let (key, index) = (Val::argument(&[seed as u32, (seed >> 32) as u32]), index.cast::<u64>());
    let (mut block, mut words) = (0u32, Vec::new());
    T::from_words(&mut || {
        if words.is_empty() {
            let counter = [
                index.cast(),
                (index >> Val::constant(&32)).cast(),
                Val::constant(&block),
                Val::constant(&0),
            ];
            words.extend(<[u32; 4]>::unpack(philox::twin_of(philox)((counter.pack(), key))));
            block += 1;
        }
        words.remove(0)
    })
}

/// By Box and Muller's transform, in `f32` or `f64`.
pub fn normal<T: Float>(seed: u64, index: Val<usize>) -> Val<T> {
    fn transformed<F: Float>(seed: u64, index: Val<usize>) -> Val<F> {
        let (bits, turn) = <(u64, F)>::unpack(draw(seed, index));
        let number = |value: f64| Val::constant(&value.cast::<F>());
        // All 64 bits reach the tails, and it is never 0.
        let uniform = (bits.cast::<F>() + number(1.0)) * number(0.5f64.powi(64));
        (uniform.ln() * number(-2.0)).abs().sqrt() * (turn * number(std::f64::consts::TAU)).cos()
    }
    match T::TY {
        Ty::F64 => transformed::<f64>(seed, index).cast(),
        _ => transformed::<f32>(seed, index).cast(),
    }
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Random for T {
    fn from_words(next: Words) -> Val<T> {
        let low = next();
        let mut wide = || low.cast::<u64>() | next().cast::<u64>() << Val::constant(&32);
        let fraction = |bits: i32| {
            (low >> Val::constant(&(32 - bits))).cast::<f32>() * Val::constant(&0.5f32.powi(bits))
        };
        match T::TY {
            _ if T::IS_HALF => fraction(11).convert(),
            Ty::F32 => fraction(24).convert(),
            Ty::F64 => ((wide() >> Val::constant(&11)).cast::<f64>()
                * Val::constant(&0.5f64.powi(53)))
            .convert(),
            Ty::U64 | Ty::I64 => wide().convert(),
            Ty::Bool => crate::stage::expansion::lt(low, Val::constant(&(1 << 31))).convert(),
            _ => low.convert(),
        }
    }
}

impl<T: Random, const N: usize> Random for [T; N] {
    fn from_words(next: Words) -> Val<Self> {
        std::array::from_fn(|_| T::from_words(next)).pack()
    }
}

macro_rules! tuple {
    ($($field:ident $index:tt),*) => {
        impl<$($field: Random),*> Random for ($($field,)*) {
            fn from_words(next: Words) -> Val<Self> {
                ($($field::from_words(next),)*).pack()
            }
        }
    };
}
for_each_tuple!(tuple);
