//! Fourier transforms, as passes of Stockham's method. A length with a large prime factor becomes a
//! convolution first, by Bluestein's.

use std::f64::consts::PI;

use super::Array;
use crate::algorithms::invalid;
use crate::algorithms::sources::indices;
use crate::device::Limits;
use crate::error::Result;
use crate::graph::{Body, Handle, Keep, Operation};
use crate::ir::{Arguments, FourierPass, Math, Op, Primitive, Ty};
use crate::stage::untyped::Term;

/// A tile whose points lie apart takes so many transforms side by side, to use whole lines of the cache.
const MIN_SIDE_BY_SIDE: usize = 16;
/// On the host a longer transform leaves the cache, and would keep one thread to itself.
const MAX_POINTS_ON_HOST: usize = 1 << 15;

impl Array {
    pub fn transformed(&self, axis: usize, is_inverse: bool) -> Result<Array> {
        let ([_, len, inner], layout) = (self.around(axis)?, self.elements.layout.clone());
        if self.len() == 0 || len == 1 {
            return Ok(self.clone());
        }
        let operation = Operation::Fourier { len, inner, is_inverse };
        Ok(self.with(self.elements.apply(operation, Body::default(), layout, Keep::Never)?))
    }
}

/// An `Operation::Fourier`.
pub fn lower_transform(
    input: &Handle,
    [len, inner]: [usize; 2],
    is_inverse: bool,
    limits: Limits,
) -> Result<Handle> {
    let (factors, rest) = FourierPass::small_factors(len);
    let passes = match limits.fourier_bytes {
        None => on_host(len),
        Some(_) if rest > 1 => return by_convolution(input, [len, inner], is_inverse, limits),
        Some(bytes) => in_tiles(&factors, bytes / input.layout.columns[0].stride(), inner),
    };
    let (all, mut done, mut elements) = (input.len_or_expected(), 1, input.clone());
    for points in passes {
        let pass = FourierPass {
            points,
            reads_along: len / points * inner < MIN_SIDE_BY_SIDE,
            writes_along: done * inner < MIN_SIDE_BY_SIDE,
            is_first: done == 1,
            is_huge: all > u32::MAX as usize,
            layout: input.layout.clone(),
        };
        let sizes = vec![len, inner, done, usize::from(is_inverse)];
        let arguments = Arguments { output_len: all, sizes, ..Arguments::default() };
        elements = elements.primitive(
            (Primitive::Fourier(pass), arguments),
            Body::default(),
            input.layout.clone(),
        )?;
        done *= points;
    }
    Ok(elements)
}

/// The points of each pass: all at once, or two factors that are near each other.
fn on_host(len: usize) -> Vec<usize> {
    let factor =
        || (MIN_SIDE_BY_SIDE..=len.isqrt()).rev().find(|&factor| len.is_multiple_of(factor));
    match (len > MAX_POINTS_ON_HOST).then(factor).flatten() {
        Some(factor) => vec![factor, len / factor],
        None => vec![len],
    }
}

/// The points of each pass, for the fewest that fit a tile.
fn in_tiles(factors: &[usize], tile: usize, inner: usize) -> Vec<usize> {
    let len: usize = factors.iter().product();
    if len.saturating_mul(inner.min(MIN_SIDE_BY_SIDE / 2)) <= tile {
        return vec![len];
    }
    let dealt_into = |count: usize| {
        let mut passes = vec![1; count];
        for factor in factors.iter().rev() {
            passes[0] *= factor;
            passes.sort_unstable();
        }
        passes
    };
    let fits =
        |passes: &Vec<usize>| passes.iter().all(|points| points * MIN_SIDE_BY_SIDE / 2 <= tile);
    (2..factors.len()).map(dealt_into).find(fits).unwrap_or_else(|| factors.into())
}

fn product(pair: &[Term]) -> Vec<Term> {
    vec![pair[0] * pair[2] - pair[1] * pair[3], pair[0] * pair[3] + pair[1] * pair[2]]
}

/// With `c(n) = exp(-i pi n^2 / len)`, the transform of `x` is `c` times the convolution of `c x` with the
/// conjugate of `c`. A longer transform, of a quick length, gives that.
fn by_convolution(
    input: &Handle,
    [len, inner]: [usize; 2],
    is_inverse: bool,
    limits: Limits,
) -> Result<Handle> {
    if len > u32::MAX as usize {
        return invalid(&format!(
            "a transform of {len} points needs a length with no prime factor over 13"
        ));
    }
    let (layout, outer) = (&input.layout, input.len_or_expected() / len / inner);
    let (ty, power) = (layout.columns[0].ty, (2 * len - 1).next_power_of_two());
    let long = [5, 6]
        .map(|eighths| power / 8 * eighths)
        .into_iter()
        .find(|&it| it >= 2 * len - 1)
        .unwrap_or(power);
    let number = |value: f64| {
        Term::argument(
            ty,
            if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() },
        )
    };
    // Whole turns are taken out exactly, before anything rounds.
    let chirp = |at: Term, sign: f64, scale: f64| {
        let [at, half] = [at, Term::count(len)].map(|it| it.cast(Ty::U64));
        let place =
            (at * at + half).binary(Op::Rem, half + half).cast(Ty::I64) - half.cast(Ty::I64);
        let angle = place.cast(ty) * number(sign * PI / len as f64);
        Vec::from([Math::Cos, Math::Sin].map(|it| angle.unary(Op::Math(it)) * number(scale)))
    };
    let (sign, scale) = if is_inverse { (1.0, 1.0 / len as f64) } else { (-1.0, 1.0) };
    let times = |array: &Array, factors: Handle| {
        let pairs = array.zip(&array.with(array.spread(1, factors)?))?;
        pairs.elements.map_to(layout, &product).map(|products| array.with(products))
    };
    let positions = |len: usize| input.beside(&indices(len as u128)?);
    let chirps = |scale| positions(len)?.map_to(layout, &|at| chirp(at[0], sign, scale));

    let signal = times(&Array::new(input.clone(), &[outer, len, inner]), chirps(1.0)?)?;
    let signal = signal.concatenate(1, &signal.zeros(layout, &[outer, long - len, inner])?)?;
    // Between its two ends the filter meets no result that is kept.
    let filter = positions(long)?.map_to(layout, &|at| {
        chirp(at[0].min(Term::count(long) - at[0]).min(Term::count(len)), -sign, 1.0)
    })?;
    let spectrum = signal.with(lower_transform(&signal.elements, [long, inner], false, limits)?);
    let filtered = times(&spectrum, lower_transform(&filter, [long, 1], false, limits)?)?;
    let convolved = signal.with(lower_transform(&filtered.elements, [long, inner], true, limits)?);
    times(&convolved.slice(1, 0..len)?, chirps(scale)?).map(|result| result.elements)
}
