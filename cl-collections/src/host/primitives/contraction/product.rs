//! Products of floats, by `matrixmultiply`.

use super::sides::{Side, Slab};
use crate::error::Result;
use crate::ir::Ty;
use crate::threads;

/// It is `matrixmultiply`'s own, and fixed because it shapes how sums round.
pub const SLAB: usize = 256;
const MAX_SIDE: usize = 1024;
const MIN_SIDE: usize = 64;

/// Where a tile's sums are.
#[derive(Clone, Copy)]
pub struct Sums {
    pub ty: Ty,
    pub start: *mut u8,
    pub pitch: usize,
}

/// Adds the product of two slabs to the sums, or sets them to it if it `is_first`.
///
/// # Safety
/// The sums have room for the product, and nothing else uses that.
pub unsafe fn multiply(
    [left, right]: &mut [Side; 2],
    slabs: [Slab; 2],
    sums: Sums,
    is_first: bool,
) -> Result<()> {
    let [[rows, depth], [_, columns]] = slabs.map(|slab| slab.upright(slab.shape));
    let (a, [a_row, a_column]) = left.matrix(slabs[0], sums.ty.size())?;
    let (b, [b_row, b_column]) = right.matrix(slabs[1], sums.ty.size())?;
    let (kept, c, c_row) = (u8::from(!is_first), sums.start, sums.pitch as isize);
    macro_rules! by {
        ($gemm:ident) => {
            // SAFETY: both slabs lie inside their memory, and the caller's promise covers the sums.
            unsafe {
                matrixmultiply::$gemm(
                    rows,
                    depth,
                    columns,
                    1.0,
                    a.cast(),
                    a_row,
                    a_column,
                    b.cast(),
                    b_row,
                    b_column,
                    kept.into(),
                    c.cast(),
                    c_row,
                    1,
                )
            }
        };
    }
    if sums.ty == Ty::F32 {
        by!(sgemm)
    } else {
        by!(dgemm)
    }
    Ok(())
}

/// The rows and columns of a product's tile: as large as leaves every thread one.
pub fn tile([matrices, rows, columns]: [usize; 3]) -> [usize; 2] {
    let mut counts = [rows, columns].map(|len| len.div_ceil(MAX_SIDE));
    loop {
        let tile = [rows.div_ceil(counts[0]), columns.div_ceil(counts[1])];
        let (tiles, longer) = (matrices * counts[0] * counts[1], usize::from(tile[1] > tile[0]));
        let is_even = tiles.is_multiple_of(threads::count()) || tiles >= 4 * threads::count();
        if is_even || tile[longer] < 2 * MIN_SIDE {
            return tile;
        }
        counts[longer] += 1;
    }
}
