//! OpenCL's vector types.

use cl_collections::prelude::*;
use cl_collections::vector::*;
use half::f16;

use crate::common::{assert_same, everywhere};

fn numbers<T: Num, const N: usize>(seed: usize) -> [T; N] {
    std::array::from_fn(|lane| (((seed + 3) * (lane + 5) * 37 % 120 + 1) as f32 * 1.03).cast())
}

#[test]
fn the_plain_methods_give_known_values() {
    let (a, b) = (F32x3::new(1.0, 2.0, 2.0), F32x3::new(4.0, -5.0, 6.0));
    assert_eq!((a.dot(b), a.length()), (6.0, 3.0));
    assert_eq!(a.cross(b).to_array(), [22.0, 2.0, -13.0]);
    assert_eq!((2.0 * a - b / 2.0).to_array(), [0.0, 6.5, 1.0]);
    assert_eq!(F64x2::new(0.0, -4.0).normalize(), F64x2::new(0.0, -1.0));
    assert_eq!(I32x4::new(1, 0, 0, 9).cross(I32x4::new(0, 1, 0, 9)), I32x4::new(0, 0, 1, 0));
}

macro_rules! arithmetic {
    ($($test:ident: $($vector:ident $a:ident $b:ident),*;)*) => {$(
        #[test]
        fn $test() {
            let inputs = (0..50).map(|i| {
                ($(($vector::from_array(numbers(i)), $vector::from_array(numbers(i + 9))),)*)
            });
            like_rust!(inputs, |($(($a, $b),)*)| ($({
                let k = $b.to_array()[1];
                let mut c = $a + $b * $a - $vector::splat(k);
                c *= k;
                c -= $a / $b + $a % k;
                (k * c, $a.dot($b), $a == $b)
            },)*));
        }
    )*};
}

arithmetic! {
    narrow_integers: I8x2 a b, U8x16 c d, I16x3 e f, U16x8 g h;
    wide_integers: I32x4 a b, U32x3 c d, I64x8 e f, U64x2 g h;
    floats: F16x4 a b, F32x8 c d, F64x16 e f;
}

#[test]
fn geometry_and_components() {
    let inputs = (0..50).map(|i| (F32x3::from_array(numbers(i)), I16x16::from_array(numbers(i))));
    let up = F32x3::new(0.0, 0.6, 0.8);
    like_rust!(inputs, |(v, mut wide)| {
        let F32x3 { x, z, .. } = v;
        let mut long = F32x4::new(x, v.y, z, 1.0);
        long.w += v.length();
        wide.sf = wide.s0 - wide.s9;
        let half = F16x2 { x: f16::from_f32(x), y: f16::ONE };
        (-v.cross(up).normalize(), long.cross(long * long), wide, half.length(), 2.0 * v)
    });
}

#[test]
fn bare_closures_and_sums_work_by_component() {
    let inputs: Vec<_> = (0..500).map(|i| I32x3::from_array(numbers(i))).collect();
    let expected: Vec<_> = inputs.iter().map(|&v| (v * 2 + v * v.z).cross(v * v)).collect();
    everywhere(|| {
        let mapped = CLVec::from(&inputs).map(|v| (v * 2 + v * v.z).cross(v * v));
        assert_same(&mapped.to_vec().unwrap(), &expected);
        assert_eq!(mapped.sum().ok(), expected.iter().copied().reduce(|a, b| a + b));
    });
}

#[test]
fn methods_of_floats_work_by_component() {
    use cl_collections::vector::{F32x2, F32x3};
    let inputs = [F32x3::new(0.5, -2.5, 9.0), F32x3::new(f32::NAN, 0.0, -f32::INFINITY)];
    let by_component = |v: F32x3, f: fn(f32) -> f32| F32x3::from_array(v.to_array().map(f));
    assert_eq!(
        inputs[0].rem_euclid(F32x3::splat(2.0)),
        by_component(inputs[0], |x| x.rem_euclid(2.0))
    );
    assert_eq!(
        inputs[0].next_down().round_ties_even(),
        by_component(inputs[0], |x| x.next_down().round_ties_even())
    );
    like_rust!(inputs, |v| {
        let (one, two) = (F32x3::splat(1.0), F32x3::splat(2.0));
        let rounded =
            [v.floor(), v.round_ties_even(), v.abs().sqrt(), v.signum(), v.powi(3), v.next_up()];
        (
            rounded,
            [v.max(one), v.clamp(-one, one), v.mul_add(two, one), v.copysign(-one)],
            v.is_nan(),
            v.is_finite(),
        )
    });
    crate::common::everywhere(|| {
        let angles = CLVec::from([F32x2::new(0.0, 1.0)]);
        for sines in [angles.map(|v| v.sin()), angles.map(cl!(|v| v.sin_cos().0))] {
            assert!((sines.to_vec().unwrap()[0] - F32x2::new(0.0, 1f32.sin())).length() < 1e-6);
        }
    });
}
