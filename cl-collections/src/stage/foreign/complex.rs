//! `num_complex::Complex`. Sums, products and quotients round as that crate's do.

use num_complex::Complex;

use super::{
    Foreign, Symbolic, choose, constant, foreign, is_less, laid_out_as, methods, operators,
};
use crate::stage::operator::{Binary, Unary, negated, op};
use crate::stage::untyped::{Var, forever, when};
use crate::stage::value::Untyped;
use crate::stage::{Element, Float, Num, Staged, Val};

foreign! {
    [T: Num] Complex<T> = [T; 2], by_component: false,
    fields: |name| ["re", "im"].iter().position(|field| *field == name),
    laid_out_as!([T; 2]);
}

impl<T: Num> Foreign for Complex<T> {
    type Number = T;
    type Fields = Complex<Val<T>>;

    fn fields(value: Val<Self>) -> Self::Fields {
        Complex { re: value.part(0), im: value.part(1) }
    }

    fn of_fields(Complex { re, im }: Self::Fields) -> Val<Self> {
        [re, im].pack().retype()
    }
}

fn is_zero<N: Num>(number: Val<N>) -> Val<bool> {
    Val::from_term(number.number().is(0))
}

fn complex<T: Num>(re: Val<T>, im: Val<T>) -> Symbolic<Complex<T>> {
    Symbolic(Complex { re, im })
}

fn times<T: Num>(a: Symbolic<Complex<T>>, b: Symbolic<Complex<T>>) -> Symbolic<Complex<T>> {
    complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
}

operators! {
    [T: Num] Complex<T>, Add, Complex<T> => Complex<T>: |a, b| a.pairwise(b, |a, b| a + b);
    [T: Num] Complex<T>, Sub, Complex<T> => Complex<T>: |a, b| a.pairwise(b, |a, b| a - b);
    [T: Num] Complex<T>, Mul, Complex<T> => Complex<T>: |a, b| times(a, b);
    [T: Num] Complex<T>, Div, Complex<T> => Complex<T>: |a, b| {
        complex(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im).unscale(b.norm_sqr())
    };
    [T: Num] Complex<T>, Add, T => Complex<T>: |a, b| complex(a.re + b, a.im);
    [T: Num] Complex<T>, Sub, T => Complex<T>: |a, b| complex(a.re - b, a.im);
    [T: Num] Complex<T>, Mul, T => Complex<T>: |a, b| a.scale(b);
    [T: Num] Complex<T>, Div, T => Complex<T>: |a, b| a.unscale(b);
    [T: Num] T, Add, Complex<T> => Complex<T>: |a, b| complex(a + b.re, b.im);
    [T: Num] T, Sub, Complex<T> => Complex<T>: |a, b| complex(a - b.re, constant::<T>(0.0) - b.im);
    [T: Num] T, Mul, Complex<T> => Complex<T>: |a, b| b.scale(a);
    [T: Num] T, Div, Complex<T> => Complex<T>: |a, b| {
        let scaled = b.scale(a).unscale(b.norm_sqr());
        complex(scaled.re, constant::<T>(0.0) - scaled.im)
    };
}

methods! {
    ComplexTwins for [T: Num] Complex<T> {
        fn conj(self) -> Complex<T> { complex(self.re, negated(self.im)) }
        fn inv(self) -> Complex<T> { self.conj().unscale(self.norm_sqr()) }
        fn norm_sqr(self) -> T { self.re * self.re + self.im * self.im }
        fn scale(self, factor: T) -> Complex<T> { self.each(|part| part * factor) }
        fn unscale(self, divisor: T) -> Complex<T> { self.each(|part| part / divisor) }
        fn powu(self, exponent: u32) -> Complex<T> { power(self, exponent) }
        fn powi(self, exponent: i32) -> Complex<T> {
            let is_negative = is_less(exponent, constant(0.0));
            // Integers must not divide unless it is.
            let one = complex(constant(1.0), constant(0.0));
            let inverse = self.or_unless(is_negative, one).inv();
            power(inverse.or_unless(is_negative, self), exponent.unsigned_abs())
        }
    } {
        fn new(re: T, im: T) { complex(re, im) }
        fn i() { complex(constant(0.0), constant(1.0)) }
    }
}

/// By squaring, from the lowest bit.
fn power<T: Num>(base: Symbolic<Complex<T>>, exponent: Val<u32>) -> Symbolic<Complex<T>> {
    type Held = [Var; 2];
    let hold = |z: Symbolic<Complex<T>>| [z.re, z.im].map(|part| Var::new(part.number()));
    let get = |[re, im]: Held| complex::<T>(Val::from_number(re.get()), Val::from_number(im.get()));
    let set = |[re, im]: Held, z: Symbolic<Complex<T>>| {
        re.set(z.re.number());
        im.set(z.im.number());
    };
    let (square, product) = (hold(base), hold(complex(constant(1.0), constant(0.0))));
    let (bits, has_factor) = (Var::new(exponent.number()), Var::new(Val::constant(&false).term()));
    forever(|done| {
        when((bits.get() & bits.get().like(1)).is(1), || {
            let has_any = Val::from_term(has_factor.get());
            set(product, times(get(product), get(square)).or_unless(has_any, get(square)));
            has_factor.set(Val::constant(&true).term());
        });
        bits.set(bits.get() >> bits.get().like(1));
        done.exit_if(bits.get().is(0));
        set(square, times(get(square), get(square)));
    });
    get(product)
}

methods! {
    FloatComplexTwins for [T: Float] Complex<T> {
        fn norm(self) -> T { self.re.hypot(self.im) }
        fn l1_norm(self) -> T { self.re.abs() + self.im.abs() }
        fn arg(self) -> T { self.im.atan2(self.re) }
        fn to_polar(self) -> (T, T) { (self.norm(), self.arg()) }
        fn is_finite(self) -> bool { self.all(|part| part.is_finite()) }
        fn is_nan(self) -> bool { self.re.is_nan() | self.im.is_nan() }
        fn is_infinite(self) -> bool { !self.is_finite() & !self.is_nan() }
        fn exp(self) -> Complex<T> {
            let zero = constant::<T>(0.0);
            // An angle that is not finite means nothing where the length is 0 or infinite.
            let has_no_angle = self.re.is_infinite() & !self.im.is_finite();
            let limit = choose(is_less(self.re, zero), zero, constant(f64::NAN));
            let plain = complex(self.re.exp(), self.im).or_unless(is_zero(self.im), polar(self.re.exp(), self.im));
            complex(self.re.exp(), limit).or_unless(has_no_angle, plain)
        }
        fn ln(self) -> Complex<T> { complex(self.norm().ln(), self.arg()) }
        fn sqrt(self) -> Complex<T> {
            let (zero, half) = (constant::<T>(0.0), constant::<T>(0.5));
            let root = polar(self.norm().sqrt(), self.arg() * half);
            // On the real axis the other part is exactly 0.
            let length = self.re.abs().sqrt();
            let on_axis = complex(zero, length.copysign(self.im))
                .or_unless(self.re.is_sign_negative(), complex(length, self.im));
            on_axis.or_unless(is_zero(self.im), root)
        }
        fn cbrt(self) -> Complex<T> {
            let root = polar(self.norm().cbrt(), self.arg() / constant::<T>(3.0));
            complex(self.re.cbrt(), self.im).or_unless(is_zero(self.im) & self.re.is_sign_positive(), root)
        }
        fn powf(self, exponent: T) -> Complex<T> {
            let power = polar(self.norm().powf(exponent), self.arg() * exponent);
            complex(constant(1.0), constant(0.0)).or_unless(is_zero(exponent), power)
        }
        fn powc(self, exponent: Complex<T>) -> Complex<T> {
            let power = times(exponent, self.ln()).exp();
            complex(constant(1.0), constant(0.0)).or_unless(exponent.all(is_zero), power)
        }
        fn sin(self) -> Complex<T> { complex(self.re.sin() * self.im.cosh(), self.re.cos() * self.im.sinh()) }
        fn cos(self) -> Complex<T> { complex(self.re.cos() * self.im.cosh(), negated(self.re.sin()) * self.im.sinh()) }
        fn sinh(self) -> Complex<T> { complex(self.re.sinh() * self.im.cos(), self.re.cosh() * self.im.sin()) }
        fn cosh(self) -> Complex<T> { complex(self.re.cosh() * self.im.cos(), self.re.sinh() * self.im.sin()) }
        fn tan(self) -> Complex<T> {
            let twice = self.each(|part| part + part);
            complex(twice.re.sin(), twice.im.sinh()).unscale(twice.re.cos() + twice.im.cosh())
        }
        fn tanh(self) -> Complex<T> {
            let mirrored = complex(self.im, self.re).tan();
            complex(mirrored.im, mirrored.re)
        }
    } {
        fn cis(angle: T) { complex(angle.cos(), angle.sin()) }
        fn from_polar(length: T, angle: T) { polar(length, angle) }
    }
}

fn polar<T: Float>(length: Val<T>, angle: Val<T>) -> Symbolic<Complex<T>> {
    complex(length * angle.cos(), length * angle.sin())
}
