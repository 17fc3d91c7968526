//! Indices that follow the element's own, which the host takes in pieces: across borders, wraps,
//! the ends of rows and those of blocks.

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};

use crate::common::{assert_same, everywhere};

macro_rules! over_a_grid {
    ($cells:ident, $rows:ident, $columns:ident, |$y:ident, $x:ident| $($body:expr),* $(,)?) => {
        for ($rows, $columns) in [(3usize, 1usize), (700, 3), (9, 63), (5, 512), (4, 1301)] {
            let $cells = Vec::from_iter((0..$rows * $columns).map(|it| (it * 7919 % 1009) as u32));
            let each = |($y, $x): (usize, usize)| [$($body),*];
            let expected = Vec::from_iter((0..$cells.len()).map(|it| each((it / $columns, it % $columns))));
            everywhere(|| {
                let results = CLVec::grid($rows, $columns).map(cl!(|($y, $x)| [$($body),*]));
                assert_same(&results.to_vec().unwrap(), &expected);
            });
        }
    };
}

#[test]
fn borders_are_clamped_wrapped_or_left_out() {
    over_a_grid!(
        cells,
        rows,
        columns,
        |y, x| cells[y * columns + x.saturating_sub(2)]
            + cells[y * columns + (x + 1).min(columns - 1)],
        cells[(y + rows - 1) % rows * columns + (x + columns - 1) % columns],
        if x > 0 && y + 1 < rows { cells[(y + 1) * columns + x - 1] } else { 0 },
        cells[cells.len() - 1 - (y * columns + x)],
        cells.get(3 * x + y).map_or(5, |it| it + 1),
        if cells[y * columns + x] % 3 == 0 && x != 40 { cells[x.max(1) - 1] } else { x as u32 },
    );
}

#[test]
fn a_loop_reads_neighbours() {
    over_a_grid!(
        cells,
        rows,
        columns,
        |y, x| (0..rows.min(20))
            .map(|k| cells[k * columns + x] ^ cells[y * columns + k % columns])
            .sum::<u32>(),
        {
            let mut sum = 0;
            for step in -(rows.min(30) as i32)..3 {
                let at = x as i32 + step;
                if at >= 0 && at < columns as i32 && cells[at as usize] > 300 {
                    sum += cells[y * columns + at as usize];
                }
            }
            sum
        },
    );
}

#[test]
fn an_index_wraps_divides_and_changes_its_type() {
    over_a_grid!(
        cells,
        rows,
        columns,
        |y, x| ((x as u32).wrapping_sub(100) as u64 >> 7) as u32,
        ((x as i32).wrapping_add(i32::MAX - 70) as i64 / 100) as u32,
        ((y as i32 * 50 - x as i32) % 97 + (x as i32 - 600) / -64) as u32,
        (x as u32).wrapping_mul(3) & 255,
        (!(x as u32) > u32::MAX - 33) as u32 + (2 * x <= columns + y) as u32,
        (x as f32 * 0.5) as u32 + (x as u8).wrapping_add(200) as u32 + rows as u32,
    );
}

#[test]
fn a_fault_inside_a_piece_is_found() {
    everywhere(|| {
        let table = CLVec::range(0..1000u32);
        let sums = CLVec::range(0..1000usize).map(cl!(|i| table[i] + table[i + 3]));
        let result = sums.sum();
        let Err(Error::Fault { kind: FaultKind::IndexOutOfRange, position, .. }) = result else {
            panic!("{result:?}")
        };
        assert_eq!(position, Some(997));
    });
}
