use cl_collections::prelude::*;
use glam::{DMat3, DVec3, IVec2, IVec3, Mat2, Mat3, Mat4, Quat, Vec2, Vec3, Vec3A, Vec4};

use crate::allocates_little;
use crate::common::{assert_same, everywhere};
use crate::complex::three_ways;

fn drawn<T, const N: usize>(make: impl Fn([f32; N]) -> T) -> Vec<(T, T)> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || make([(); N].map(|()| 4.0 * random.f32() - 2.0));
    Vec::from_iter((0..100).map(|_| (draw(), draw())))
}

/// Compares the numbers that each result prints.
#[track_caller]
fn assert_near<T: std::fmt::Debug>([marked, bare, plain]: [Vec<T>; 3]) {
    let numbers = |it: &T| {
        Vec::from_iter(
            format!("{it:?}").split([' ', ',', '(', ')', '[', ']']).flat_map(str::parse::<f64>),
        )
    };
    for (ours, plain) in marked.iter().zip(&plain).chain(bare.iter().zip(&plain)) {
        let is_near = |(a, b): (f64, f64)| (a - b).abs() <= 2e-4 * b.abs().max(1.0);
        assert!(
            !numbers(plain).is_empty()
                && numbers(ours).into_iter().zip(numbers(plain)).all(is_near),
            "{ours:?}\n{plain:?}"
        );
    }
}

#[test]
fn plain_vectors_have_the_same_bits() {
    everywhere(|| {
        let [marked, bare, plain] = three_ways!(drawn(Vec3::from_array), |(a, b)| {
            let operators =
                [a + b, Vec3::X - a, a * b, a / b, a % b, -a, 2.0 * a, a / b.z, 1.0 - a];
            let n = b.normalize();
            let geometry = [
                a.cross(b),
                n,
                a.lerp(b, 0.3),
                a.midpoint(b),
                a.reflect(n),
                a.normalize().refract(n, 1.2),
                a.project_onto(b),
                a.reject_from(b),
            ];
            let parts = [
                a.min(b),
                a.max(b),
                a.clamp(Vec3::ZERO, Vec3::ONE),
                a.abs(),
                a.signum(),
                a.floor(),
                a.ceil(),
                a.fract(),
                a.recip(),
                a.with_y(b.x),
                a.mul_add(b, a),
                a.clamp_length_max(2.0),
            ];
            let numbers = [
                a.dot(b),
                a.length(),
                a.distance(b),
                a.distance_squared(b),
                a.min_element(),
                a.max_element(),
                a.element_sum(),
                a.element_product(),
                a.truncate().perp_dot(b.truncate().perp()),
            ];
            (
                operators,
                geometry,
                parts,
                numbers,
                (
                    a.extend(1.0),
                    a.as_ivec3(),
                    a.floor().with_z(0.0).try_normalize(),
                    (a * 0.0).normalize_or_zero(),
                    a.is_finite(),
                ),
            )
        });
        assert_same(&marked, &plain);
        assert_same(&bare, &plain);
    });
}

#[test]
fn the_other_types_are_near() {
    everywhere(|| {
        assert_near(three_ways!(drawn(Vec4::from_array), |(a, b)| (
            a.normalize() * b.w,
            a.dot(b),
            a.exp(),
            a.abs().powf(1.5),
            a.sin(),
            a.truncate()
        )));
        assert_near(three_ways!(drawn(Vec3A::from_array), |(a, b)| (
            a.cross(b) + a.z,
            Quat::IDENTITY * a
        )));
        assert_near(three_ways!(drawn(|it| Quat::from_array(it).normalize()), |(a, b)| {
            (
                a * b,
                a.inverse() * Vec3::ONE,
                a.lerp(b, 0.3),
                a.slerp(b, 0.3),
                a.slerp(a, 0.5),
                a.dot(b),
                a.xyz(),
            )
        }));
        assert_near(three_ways!(
            drawn(|it| Mat4::from_cols_array(&it) + Mat4::IDENTITY * 9.0),
            |(a, b)| {
                let point = b.x_axis.truncate() * 0.1;
                (
                    a * b,
                    a.inverse() * b.w_axis,
                    a.transpose(),
                    a.determinant(),
                    a.transform_point3(point),
                    a.transform_vector3(point),
                    a.project_point3(point),
                )
            }
        ));
        assert_near(three_ways!(
            drawn(|it| Mat3::from_cols_array(&it) + Mat3::IDENTITY * 7.0),
            |(a, b)| (a.inverse() - b, a.determinant(), a.transform_point2(Vec2::ONE))
        ));
        assert_near(three_ways!(
            drawn(|it| Mat2::from_cols_array(&it) + Mat2::IDENTITY * 5.0),
            |(a, b)| (a.inverse() * b, 2.0 * a, a.to_cols_array())
        ));
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Body {
    place: Vec3,
    cell: IVec2,
}

#[test]
fn they_are_built_changed_and_summed() {
    everywhere(|| {
        let bodies = CLVec::range(0..4i32).map(cl!(|n| {
            let mut body = Body { place: Vec3::new(n as f32, 0.0, 1.0), cell: IVec2::splat(n) };
            body.place += Vec3::Y * 2.0;
            body.cell.y *= 3;
            if body.cell == IVec2::ZERO { Body { place: Vec3::ZERO, ..body } } else { body }
        }));
        assert_eq!(
            bodies.map(|body| (body.place, body.cell)).sum().unwrap(),
            (Vec3::new(6.0, 6.0, 3.0), IVec2::new(6, 18))
        );
        let turned = CLVec::from([1.0f32]).map(cl!(|angle| Quat::from_rotation_z(angle)
            * Quat::from_axis_angle(Vec3::X, angle)
            * Vec3::ONE));
        assert!(turned.sum().unwrap().abs_diff_eq(
            Quat::from_rotation_z(1.0) * Quat::from_rotation_x(1.0) * Vec3::ONE,
            1e-5
        ));
        let scaled = CLVec::from([DVec3::ONE * 2.0])
            .map(cl!(|v| DMat3::from_diagonal(v) * DMat3::from_cols(v, DVec3::X, v).y_axis));
        assert_eq!(scaled.to_vec().unwrap(), [DVec3::X * 2.0]);
        assert!(CLVec::from([IVec3::X]).map(|v| 1 / v).to_vec().is_err());
    });
    let many = vec![Vec4::ONE; 1 << 16];
    assert!(allocates_little(1 << 20, || CLVec::from(many)));
}
