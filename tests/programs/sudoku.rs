//! Checks sudoku grids and names the first rule that each one breaks.

use cl_collections::prelude::*;
use rayon::prelude::*;

type Grid = [[u8; 9]; 9];

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Verdict {
    Solved,
    Unfinished { blanks: usize },
    BadRow(usize),
    BadColumn(usize),
    BadBlock(usize),
}

#[cl_fn]
fn has_repeat(cells: impl IntoIterator<Item = u8>) -> bool {
    let mut seen = [false; 10];
    cells.into_iter().filter(|&d| d != 0).any(|d| std::mem::replace(&mut seen[d as usize], true))
}

#[cl_fn]
fn block(grid: &Grid, index: usize) -> impl Iterator<Item = u8> {
    let (top, left) = (index / 3 * 3, index % 3 * 3);
    grid[top..top + 3].iter().flat_map(move |row| row[left..left + 3].iter().copied())
}

#[cl_fn]
fn check(grid: &Grid) -> Verdict {
    if let Some(row) = grid.iter().position(|&row| has_repeat(row)) {
        return Verdict::BadRow(row);
    }
    if let Some(column) = (0..9).find(|&c| has_repeat(grid.iter().map(|row| row[c]))) {
        return Verdict::BadColumn(column);
    }
    if let Some(index) = (0..9).find(|&b| has_repeat(block(grid, b))) {
        return Verdict::BadBlock(index);
    }
    match grid.iter().flatten().filter(|&&d| d == 0).count() {
        0 => Verdict::Solved,
        blanks => Verdict::Unfinished { blanks },
    }
}

fn puzzle(rng: &mut fastrand::Rng) -> Grid {
    let mut digits = [1, 2, 3, 4, 5, 6, 7, 8, 9];
    rng.shuffle(&mut digits);
    let mut grid: Grid =
        std::array::from_fn(|r| std::array::from_fn(|c| digits[(r * 3 + r / 3 + c) % 9]));
    for _ in 0..rng.u8(..3) {
        let (a, b) = (rng.usize(..9), rng.usize(..9));
        match rng.u8(..4) {
            0 => grid[a][b] = 0,
            1 => grid[a][b] = rng.u8(1..=9),
            2 => grid[a].swap(a, b),
            _ => grid.swap(a, b),
        }
    }
    grid
}

fn with_rayon(grids: &[Grid]) -> Vec<Verdict> {
    grids.par_iter().map(check).collect()
}

fn with_clvec(grids: &[Grid]) -> cl_collections::Result<Vec<Verdict>> {
    CLVec::from(grids).map(cl!(|grid| check(&grid))).to_vec()
}

#[test]
fn tells_solved_unfinished_and_broken_grids_apart() {
    let mut rng = fastrand::Rng::with_seed(6);
    let grids: Vec<Grid> = (0..500).map(|_| puzzle(&mut rng)).collect();
    let expected = with_rayon(&grids);
    crate::common::everywhere(|| assert_eq!(with_clvec(&grids).unwrap(), expected));
    let kinds: std::collections::HashSet<_> = expected.iter().map(std::mem::discriminant).collect();
    assert_eq!(kinds.len(), 5);
}
