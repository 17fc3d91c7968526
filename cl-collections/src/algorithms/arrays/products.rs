//! Products of matrices, and folds of the same shape by any operator.

use super::{Array, Shape, len_of};
use crate::error::Result;
use crate::graph::{Body, Fold, Keep, Operation, Recipe};
use crate::ir::{Layout, Op};
use crate::stage::Total;
use crate::stage::untyped::call;

/// With fewer results than this a long product is cut into parts, to keep a device busy.
const MIN_RESULTS: usize = 1 << 19;
const WANTED_PARTIAL_RESULTS: usize = 1 << 21;
const MIN_SPAN: usize = 512;
/// A side of a tile takes its time whether it is filled or not.
const TILE_SIDE: usize = 32;

/// Two stacks of matrices, `[batches, rows, depth]` and `[batches, depth, columns]`.
struct Factors {
    left: Array,
    right: Array,
    /// Of the result.
    shape: Shape,
}

impl Factors {
    /// A vector is a row on the left and a column on the right, and the result lacks that axis.
    fn of(left: &Array, right: &Array) -> Result<Factors> {
        let (rows, depth) = match left.shape[..] {
            [.., rows, depth] => (Some(rows), depth),
            _ => (None, left.len()),
        };
        let (their_depth, columns) = match right.shape[..] {
            [.., depth, columns] => (depth, Some(columns)),
            _ => (right.len(), None),
        };
        if depth != their_depth {
            return left.misfit(
                right,
                &format!("have no product: a row has {depth} elements, and a column {their_depth}"),
            );
        }
        let stack = left.common_shape(right, 2)?;
        let shape = Shape::from_iter(stack.iter().copied().chain(rows).chain(columns));
        let (rows, columns, batches) = (rows.unwrap_or(1), columns.unwrap_or(1), len_of(&stack)?);
        len_of(&shape)?;
        let side =
            |array: &Array, stretches: bool, [batches, high, wide]: [usize; 3]| -> Result<Array> {
                let stretched = if stretches {
                    &array.broadcast(&[&stack[..], &[high, wide]].concat())?
                } else {
                    array
                };
                Ok(Array {
                    is_transposed: array.is_transposed,
                    ..stretched.reshape(&[batches, high, wide])?
                })
            };
        // With one matrix on the right, the rows of all on the left are one matrix too.
        let (stretches, rows, batches) =
            if right.shape.len() > 2 { (true, rows, batches) } else { (false, batches * rows, 1) };
        Ok(Factors {
            left: side(left, stretches, [batches, rows, depth])?,
            right: side(right, stretches, [batches, depth, columns])?,
            shape,
        })
    }

    fn sizes(&self) -> [usize; 4] {
        [self.left.shape[0], self.left.shape[1], self.right.shape[2], self.left.shape[2]]
    }

    /// An array of `[batches, parts, results]`, with a part for each `span` of the depth.
    fn folded(
        &self,
        (init, layout): (&[u64], &Layout),
        step: Body,
        span: usize,
        is_product: bool,
    ) -> Result<Array> {
        let [batches, rows, columns, depth] = self.sizes();
        if depth == 0 || self.shape.contains(&0) {
            return self.left.beside_filled(layout, init, &[batches, 1, rows * columns]);
        }
        let are_transposed = [&self.left, &self.right].map(|side| side.is_transposed);
        let fold = Fold {
            sizes: [batches, rows, columns, depth, span],
            init: init.into(),
            is_product,
            are_transposed,
        };
        let [left, right] = [&self.left, &self.right].map(Array::as_it_lies);
        let recipe = Recipe::new(
            Operation::Contraction(Box::new(fold)),
            &[&left?.elements, &right?.elements],
        );
        let folded = self.left.elements.derive(layout.clone(), Recipe { body: step, ..recipe })?;
        Ok(Array::new(folded, &[batches, depth.div_ceil(span), rows * columns]))
    }

    /// Where one side is a vector, the time goes into reading the other, which a sum does best.
    fn by_vector(&self, total: &Total) -> Result<Array> {
        let [batches, _, columns, depth] = self.sizes();
        let (matrix, vector, axis) =
            if columns == 1 { (&self.left, &self.right, 2) } else { (&self.right, &self.left, 1) };
        let (matrix, axis) =
            (matrix.as_it_lies()?, if matrix.is_transposed { 3 - axis } else { axis });
        let vector =
            vector.reshape(&if axis == 1 { [batches, depth, 1] } else { [batches, 1, depth] })?;
        let (pairs, with_product) = (matrix.zip(&vector)?, total.with_product()?);
        let products =
            self.left.elements.beside(&pairs.elements)?.map(&|pair| match total.is_exact() {
                true => call(&with_product, &[pair[0].like(0), pair[0], pair[1]]),
                false => vec![pair[0].binary(Op::Mul, pair[1])],
            })?;
        pairs.with(products).sum(axis, total, false)
    }

    fn product(&self, total: &Total) -> Result<Array> {
        let ([batches, rows, columns, depth], layout) = (self.sizes(), &self.left.elements.layout);
        if rows == 1 || columns == 1 {
            return self.by_vector(total);
        }
        let results =
            batches.saturating_mul(rows.max(TILE_SIDE)).saturating_mul(columns.max(TILE_SIDE));
        let span = match !total.is_exact() && results < MIN_RESULTS && depth >= 2 * MIN_SPAN {
            true => depth
                .div_ceil(WANTED_PARTIAL_RESULTS / results.max(1))
                .max(MIN_SPAN)
                .next_multiple_of(TILE_SIDE),
            false => depth,
        };
        let parts = self.folded(
            (&[0], layout),
            total.with_product()?,
            span,
            layout.columns[0].ty.is_float(),
        )?;
        if parts.shape[1] == 1 { Ok(parts) } else { parts.sum(1, total, false) }
    }
}

impl Array {
    /// A stack of matrices, swapped back if it is transposed.
    fn as_it_lies(&self) -> Result<Array> {
        if self.is_transposed { self.moved(1, 2) } else { Ok(self.clone()) }
    }

    /// Of numbers. Halves are multiplied and added as `f32`s.
    pub fn dot(&self, other: &Array, total: &Total) -> Result<Array> {
        let (factors, wide) = (Factors::of(self, other)?, total.of_partials());
        if wide.partial_layout() == self.elements.layout || total.is_exact() {
            return factors.product(total)?.reshape(&factors.shape);
        }
        let widened = |array: &Array| -> Result<Array> {
            let elements = array.elements.map(&|half| total.widened(half))?;
            Ok(Array { elements, ..array.clone() })
        };
        let product = Factors {
            left: widened(&factors.left)?,
            right: widened(&factors.right)?,
            shape: factors.shape.clone(),
        }
        .product(&wide)?;
        let narrowed = product.elements.step(
            Operation::Map,
            &self.elements.layout,
            Keep::IfReused,
            &|sum| total.narrowed(sum),
        )?;
        Ok(Array::new(narrowed, &factors.shape))
    }

    /// `step` takes a sum, which has the scalars of `init`, and an element of each.
    pub fn fold_with(&self, other: &Array, init: (&[u64], &Layout), step: Body) -> Result<Array> {
        let factors = Factors::of(self, other)?;
        factors.folded(init, step, factors.sizes()[3], false)?.reshape(&factors.shape)
    }
}
