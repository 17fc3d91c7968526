//! Square matrices, which are stored column by column.

use glam::{DMat2, DMat3, DMat4, DVec2, DVec3, DVec4, Mat2, Mat3, Mat4, Vec2, Vec3, Vec4};

use super::with_fields;
use crate::stage::foreign::{
    Foreign, Symbolic, constant, foreign, laid_out_as, methods, operators,
};
use crate::stage::operator::{Binary, Unary, negated, op};
use crate::stage::value::Untyped;
use crate::stage::{Element, Staged, Val};

pub mod twins {
    pub use super::{
        DMat2Twins as _, DMat3Twins as _, DMat4Twins as _, Mat2Twins as _, Mat3Twins as _,
        Mat4Twins as _,
    };
}

macro_rules! columns {
    ($($name:ident { $($field:ident)* })*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name<C> {
            $(pub $field: C,)*
        }
    )*};
}

columns! {
    Columns2 { x_axis y_axis }
    Columns3 { x_axis y_axis z_axis }
    Columns4 { x_axis y_axis z_axis w_axis }
}

fn side<M: Foreign>() -> usize {
    M::SCALARS.isqrt()
}

fn entry<M: Foreign>(matrix: Symbolic<M>, row: usize, column: usize) -> Val<M::Number> {
    matrix.part(column * side::<M>() + row)
}

/// The product with a vector, or with the columns of another matrix.
fn times<M: Foreign, R: Foreign<Number = M::Number>>(
    matrix: Symbolic<M>,
    right: Symbolic<R>,
) -> Symbolic<R> {
    Symbolic::of_parts(|at| {
        let row = at % side::<M>();
        let term = |inner: usize| entry(matrix, row, inner) * right.part(at - row + inner);
        (1..side::<M>()).fold(term(0), |sum, inner| sum + term(inner))
    })
}

fn without(all: &[usize], position: usize) -> Vec<usize> {
    [&all[..position], &all[position + 1..]].concat()
}

/// The determinant of these rows and columns. Value numbering finds the minors that recur.
fn minor<M: Foreign>(matrix: Symbolic<M>, rows: &[usize], columns: &[usize]) -> Val<M::Number> {
    let term = |at: usize| match rows.len() {
        1 => entry(matrix, rows[0], columns[0]),
        _ => entry(matrix, rows[at], columns[0]) * minor(matrix, &without(rows, at), &columns[1..]),
    };
    (1..rows.len())
        .fold(term(0), |sum, at| if at % 2 == 0 { sum + term(at) } else { sum - term(at) })
}

fn inverse<M: Foreign>(matrix: Symbolic<M>) -> Symbolic<M> {
    let all = Vec::from_iter(0..side::<M>());
    let scale = constant::<M::Number>(1.0) / minor(matrix, &all, &all);
    Symbolic::of_parts(|at| {
        let (row, column) = (at % all.len(), at / all.len());
        let scaled = minor(matrix, &without(&all, column), &without(&all, row)) * scale;
        if (row + column) % 2 == 0 { scaled } else { negated(scaled) }
    })
}

macro_rules! matrix {
    ($ty:ident of $number:ty, $side:literal x $column:ident, $fields:ident { $($field:ident)* },
        $twins:ident { $($methods:tt)* }) => {
        with_fields!($ty = [$number; $side * $side], by_component: false, $fields<$column> { $($field)* },
            laid_out_as!([$number; $side * $side]););

        operators! {
            [] $ty, Add, $ty => $ty: |a, b| a.pairwise(b, |a, b| a + b);
            [] $ty, Sub, $ty => $ty: |a, b| a.pairwise(b, |a, b| a - b);
            [] $ty, Mul, $ty => $ty: |a, b| times(a, b);
            [] $ty, Mul, $column => $column: |a, b| times(a, b);
            [] $ty, Mul, $number => $ty: |a, b| a.each(|a| a * b);
            [] $number, Mul, $ty => $ty: |a, b| b.each(|b| a * b);
            [] $ty, Div, $number => $ty: |a, b| a.each(|a| a / b);
        }

        methods! {
            $twins for [] $ty {
                fn transpose(self) -> $ty { Self::of_parts(|at| entry(self, at / $side, at % $side)) }
                fn inverse(self) -> $ty { inverse(self) }
                fn determinant(self) -> $number {
                    let all: [usize; $side] = std::array::from_fn(|at| at);
                    minor(self, &all, &all)
                }
                fn to_cols_array(self) -> [$number; $side * $side] { std::array::from_fn(|at| self.part(at)) }
                $($methods)*
            } {
                fn from_cols($($field: $column),*) { Symbolic($fields { $($field),* }) }
                fn from_diagonal(diagonal: $column) {
                    Symbolic::of_parts(|at| if at % ($side + 1) == 0 { diagonal.part(at / $side) } else { constant(0.0) })
                }
            }
        }
    };
}

macro_rules! family {
    ($number:ty: $two:ident $three:ident $four:ident, $vec2:ident $vec3:ident $vec4:ident,
        $twins2:ident $twins3:ident $twins4:ident) => {
        matrix!($two of $number, 2 x $vec2, Columns2 { x_axis y_axis }, $twins2 {
            fn mul_vec2(self, vector: $vec2) -> $vec2 { self * vector }
        });
        matrix!($three of $number, 3 x $vec3, Columns3 { x_axis y_axis z_axis }, $twins3 {
            fn mul_vec3(self, vector: $vec3) -> $vec3 { self * vector }
            fn transform_vector2(self, vector: $vec2) -> $vec2 {
                (self.x_axis * vector.x + self.y_axis * vector.y).truncate()
            }
            fn transform_point2(self, point: $vec2) -> $vec2 { self.transform_vector2(point) + self.z_axis.truncate() }
        });
        matrix!($four of $number, 4 x $vec4, Columns4 { x_axis y_axis z_axis w_axis }, $twins4 {
            fn mul_vec4(self, vector: $vec4) -> $vec4 { self * vector }
            fn transform_vector3(self, vector: $vec3) -> $vec3 {
                (self.x_axis * vector.x + self.y_axis * vector.y + self.z_axis * vector.z).truncate()
            }
            fn transform_point3(self, point: $vec3) -> $vec3 { self.transform_vector3(point) + self.w_axis.truncate() }
            fn project_point3(self, point: $vec3) -> $vec3 {
                let projected = self * point.extend(constant::<$number>(1.0));
                projected.truncate() / projected.w
            }
        });
    };
}

family!(f32: Mat2 Mat3 Mat4, Vec2 Vec3 Vec4, Mat2Twins Mat3Twins Mat4Twins);
family!(f64: DMat2 DMat3 DMat4, DVec2 DVec3 DVec4, DMat2Twins DMat3Twins DMat4Twins);
