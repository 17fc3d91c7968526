//! Totals in a table with a bin for each key.

use crate::algorithms::Evaluator;
use crate::device::Limits;
use crate::error::Result;
use crate::graph::{Body, Grouping, Handle};
use crate::ir::{Arguments, Function, Keyed, Layout, Monoid, Op, Primitive, Ty};
use crate::stage::untyped::{Term, branch, call, function, select, zeros};

/// Where a table does not fit, the input is read once for each slab of it. More passes than this
/// lose to a sort, unless they read few elements in all.
const MAX_SLABS: usize = 5;
const FEW_VISITS: usize = 1 << 25;

pub enum Totals {
    /// Each bin that has any values, with their total.
    Found(Vec<(usize, Vec<u64>)>),
    /// Floats that were added out of order left their range, or nothing was computed.
    Unknown,
}

/// An operator on values, as a table takes it.
pub struct Binned<'a> {
    pub operator: &'a Body,
    pub values: Layout,
}

impl Binned<'_> {
    fn function(&self) -> &Function {
        &self.operator.function
    }

    /// A bin's values are added one after the other, so these need twice the precision.
    fn float_sums(&self) -> Vec<usize> {
        let is_sum = |&(at, ty): &(usize, Ty)| {
            ty.is_float() && self.function().operation_on(at) == Some(Op::Add)
        };
        self.values.scalar_types().enumerate().filter(is_sum).map(|(at, _)| at).collect()
    }

    pub fn max_bins(&self, limits: Limits, len: usize) -> usize {
        if self.function().is_integer_sum() {
            return limits.max_dense_totals / (1 + self.values.scalars.len());
        }
        let types = Vec::from_iter(self.values.scalar_types());
        let bytes = (0..types.len())
            .chain(self.float_sums())
            .map(|at| types[at].widened().size())
            .sum::<usize>();
        let slabs = (FEW_VISITS / len.max(1)).max(MAX_SLABS);
        (limits.keyed_bytes / bytes.max(1))
            .saturating_mul(slabs)
            .min(limits.max_dense_totals)
            .min(len)
    }

    /// `rows` have a `U32` that names a bin, and a value.
    pub fn totals(
        &self,
        evaluator: &mut dyn Evaluator,
        rows: &Handle,
        bins: usize,
    ) -> Result<Totals> {
        let (scalars, sums) = (self.values.scalars.len(), self.float_sums());
        let (table, width) = match self.function().is_integer_sum() {
            true => {
                let sum = (
                    Primitive::DenseSum,
                    Arguments { output_len: bins * (1 + scalars), ..Arguments::default() },
                );
                (rows.primitive(sum, Body::default(), Layout::of([Ty::U64]))?, 1 + scalars)
            }
            false => self
                .keyed(rows, bins, evaluator.limits().has_f64)
                .map(|table| (table.clone(), table.scalars()))?,
        };
        let Some(table) = evaluator.read(&table)? else { return Ok(Totals::Unknown) };
        let found = table.chunks(width).enumerate().filter(|(_, row)| row[0] > 0);
        let types = Vec::from_iter(self.values.scalar_types());
        let is_widened =
            |at: usize| types[at] == Ty::F32 && sums.contains(&at) && evaluator.limits().has_f64;
        let scalar = |(at, &bits): (usize, &u64)| {
            if is_widened(at) { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
        };
        let found = Vec::from_iter(found.map(|(bin, row)| {
            (bin, Vec::from_iter(row[1..=scalars].iter().enumerate().map(scalar)))
        }));
        let is_finite =
            |total: &[u64]| sums.iter().all(|&at| types[at].float(total[at]).is_finite());
        Ok(if found.iter().all(|(_, total)| is_finite(total)) {
            Totals::Found(found)
        } else {
            Totals::Unknown
        })
    }

    /// An item is a value, with its sums of `f32`s as `f64`s if the device has those. Then comes what
    /// rounding has added to each other sum, and a flag if the operator has no identity.
    fn keyed(&self, rows: &Handle, bins: usize, has_f64: bool) -> Result<Handle> {
        let (types, Grouping { identity, commutes, has_flag, .. }) =
            (Vec::from_iter(self.values.scalar_types()), Grouping::of(self.function()));
        let (widened, paired): (Vec<_>, Vec<_>) =
            self.float_sums().into_iter().partition(|&at| has_f64 && types[at] == Ty::F32);
        let scalars = types.len();
        let rows = rows.map(&|row| {
            let mut item = [row, &zeros(paired.iter().map(|&at| types[at]))].concat();
            widened.iter().for_each(|&at| item[1 + at] = row[1 + at].cast(Ty::F64));
            item.into_iter().chain(has_flag.then(|| Term::flag(true))).collect()
        })?;
        let item = Layout::of(rows.layout.scalar_types().skip(1));
        let operator = function(&[&item, &item], &|both| {
            let (left, right) = both.split_at(both.len() / 2);
            let combined = || {
                let values = [left, right]
                    .into_iter()
                    .flat_map(|item| item.iter().zip(&types).map(|(scalar, &ty)| scalar.cast(ty)));
                let mut total = call(self.operator, &Vec::from_iter(values));
                widened.iter().for_each(|&at| total[at] = left[at] + right[at]);
                for (excess, &at) in (scalars..).zip(&paired) {
                    let [sum, excess] =
                        compensated([left[at], left[excess]], [right[at], right[excess]]);
                    total[at] = sum;
                    total.push(excess);
                }
                total.into_iter().chain(has_flag.then(|| Term::flag(true))).collect()
            };
            match left.last().zip(right.last()).filter(|_| has_flag) {
                Some((&has_left, &has_right)) => {
                    branch(has_left & has_right, &combined, &select(has_left, left, right))
                }
                None => combined(),
            }
        })?;
        let is_plain =
            |op: &Op| matches!(op, Op::Add | Op::Min | Op::Max) && !has_flag && paired.is_empty();
        let operations: Option<_> =
            (0..scalars).map(|at| self.function().operation_on(at).filter(is_plain)).collect();
        let mut identity = identity.unwrap_or_default();
        identity.resize(item.scalars.len(), 0);
        widened.iter().for_each(|&at| identity[at] = (-0.0f64).to_bits());
        let keyed = Keyed {
            monoid: Monoid { identity, commutes, ..Monoid::default() },
            layout: rows.layout.clone(),
            capacity: if bins <= 16 {
                bins.max(8).next_power_of_two()
            } else {
                bins.next_multiple_of(16).min(256)
            },
            operations: operations.unwrap_or_default(),
        };
        let arguments = Arguments { output_len: bins, ..Arguments::default() };
        rows.primitive((Primitive::Keyed(keyed.into()), arguments), operator, rows.layout.clone())
    }
}

/// Adds two sums, each with its excess over the exact one, by Knuth's two-sum. An excess, unlike a
/// remainder, leaves -0.0 as it is.
fn compensated([a, a_excess]: [Term; 2], [b, b_excess]: [Term; 2]) -> [Term; 2] {
    let sum = a + b;
    let from_b = sum - a;
    let excess = (a_excess + b_excess) - ((a - (sum - from_b)) + (b - from_b));
    let corrected = sum - excess;
    [corrected, (corrected - sum) + excess]
}
