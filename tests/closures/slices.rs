//! Slices of captures, arrays and destinations.

use cl_collections::prelude::*;

use crate::common::{assert_same, everywhere};
use crate::compare::pairs;

#[cl_fn]
pub fn digest<T: Int>(items: &[T]) -> u64 {
    items.iter().fold(7, |hash, &item| hash * 31 + item.cast::<u64>())
}

#[cl_fn]
fn without_ends(items: &[u32]) -> &[u32] {
    if items.len() < 2 {
        return items;
    }
    &items[1..items.len() - 1]
}

#[cl_fn]
fn take_one(rest: &mut &[u32]) -> Option<u32> {
    let (&first, later) = rest.split_first()?;
    *rest = later;
    Some(first)
}

fn ranges(len: usize) -> Vec<(usize, usize)> {
    pairs(&Vec::from_iter(0..=len)).into_iter().filter(|(start, end)| start <= end).collect()
}

#[test]
fn a_part_has_its_own_bounds() {
    let table = Vec::from([3u32, 1, 4, 1, 5, 9, 2, 6]);
    like_rust!(ranges(8), |(a, b)| {
        let (part, array) = (&table[a..b], [a, b, 7, 8, 9, 10, 11, 12]);
        let (left, right) = table.split_at(a);
        let parts =
            [digest(part), digest(&table[a..]), digest(&table[..b]), digest(left), digest(right)];
        let nested =
            (digest(&array[a..b]), digest(without_ends(part)), digest(&array[..][..=a / 2]));
        let checked = (
            part.get(2).copied(),
            part.get(1..3).map(digest),
            part.get(..=1).map(digest),
            part.get(2..).map(digest),
        );
        let ends = (
            part.first().copied(),
            part.last().copied(),
            part.split_last().map(|(&x, rest)| (x, digest(rest))),
        );
        (
            parts,
            nested,
            checked,
            ends,
            part.is_empty(),
            part.split_at_checked(2).map(|(_, it)| it.len()),
        )
    });
}

#[test]
fn a_variable_can_move_along_a_slice_or_choose_one() {
    let (odd, even) = (Vec::from([1u32, 3, 5, 7, 9]), Vec::from([0u32, 2, 4]));
    like_rust!(0..12usize, |n| {
        let mut rest: &[u32] = if n % 2 == 1 { &odd } else { &even };
        let mut total = 0;
        while let Some(item) = take_one(&mut rest) {
            total = total * 10 + item;
            if total as usize > n * 10 {
                break;
            }
        }
        let (rows, mut best) = ([[n, 1, 2], [3, n, 5], [6, 7, n]], &[0usize; 0][..]);
        for row in &rows {
            if row[1] >= 5 || n == 2 {
                best = &row[1..];
            }
        }
        (total, digest(rest), digest(best))
    });
}

#[test]
fn slices_compare_and_search() {
    let table = Vec::from([1u8, 2, 1, 2, 3, 1, 2, 2]);
    like_rust!(pairs(&ranges(8)), |((a, b), (c, d))| {
        let (x, y) = (&table[a..b], &table[c..d]);
        let affixes = (
            x.starts_with(y),
            x.ends_with(y),
            x.strip_prefix(y).map(digest),
            x.strip_suffix(&[2]).map(digest),
        );
        (x == y, x != [1, 2], x < y, x >= y, x.cmp(y), affixes, x.is_sorted(), digest(x.max(y)))
    });
    let sorted = Vec::from([1, 3, 3, 3, 4, 8, 8, 20]);
    like_rust!(pairs(&Vec::from_iter(0..9usize)), |(len, x)| {
        let part = &sorted[..len];
        (
            part.binary_search(&x),
            part.binary_search_by(|it| (it / 2).cmp(&x)),
            part.binary_search_by_key(&x, |&it| it + 1),
        )
    });
}

#[test]
fn windows_chunks_and_splits_are_those_of_std() {
    let table = Vec::from([0u8, 5, 0, 0, 7, 8, 9, 0, 1]);
    like_rust!(pairs(&Vec::from_iter(0..=9usize)), |(len, size)| {
        let (part, size) = (&table[..len], size + 1);
        let mix = |hash: u64, part: &[u8]| hash * 1000 + digest(part);
        let mut fields = part.split(|&byte| byte == 0);
        let (first, last) = (fields.next().map(digest), fields.next_back().map(digest));
        [
            part.windows(size).fold(0, mix),
            part.chunks(size).fold(0, mix),
            part.chunks(size).rev().fold(0, mix),
            part.chunks_exact(size).skip(1).fold(0, mix),
            part.windows(2).filter(|pair| pair[0] < pair[1]).count() as u64,
            part.splitn(size, |&byte| byte == 0).fold(0, mix),
            part.rsplit(|&byte| byte == 0).fold(0, mix),
            fields.fold(first.unwrap_or(1) + last.unwrap_or(2), mix),
        ]
    });
}

#[test]
fn patterns_take_slices_and_arrays_apart() {
    let table = Vec::from([4u32, 0, 4, 4, 2]);
    like_rust!(ranges(5), |(a, b)| {
        let described = match &table[a..b] {
            [] => 0,
            [only] => *only as u64,
            [4, rest @ ..] if rest.len() > 2 => digest(rest),
            [first, middle @ .., last] if first == last => digest(middle) + 1,
            [.., 2] | [0, ..] => 2,
            [_, second, ..] => *second as u64 + 10,
        };
        let [first, middle @ .., _] = [a, b, a + b, 9];
        let word = u64::from_le_bytes([table[a.min(4)] as u8; 8][..].try_into().unwrap());
        (described, first, middle, word, <[u32; 2]>::try_from(&table[a..b]).ok())
    });
}

#[test]
fn mutable_slices_fill_copy_reverse_and_sort() {
    like_rust!(ranges(7), |(a, b)| {
        let start: [u32; 7] = std::array::from_fn(|at| (at * at * 5 + a) as u32 % 7);
        let mut all = [start; 8];
        all[0][a..b].fill(9);
        all[1][..b - a].copy_from_slice(&start[a..b]);
        all[2][a..b].reverse();
        all[3][a..b].sort();
        all[4].sort_unstable();
        all[5][a..].sort_by_key(|x| x / 3);
        all[5].rotate_left(a);
        let (left, right) = all[6].split_at_mut(a);
        left.fill(right.len() as u32);
        right.sort_unstable_by(|x, y| y.cmp(x));
        for chunk in all[7].chunks_mut(a + 1) {
            chunk.rotate_right(1);
            let first = &mut chunk[0];
            *first += 100;
        }
        all
    });
    like_rust!(0..40u32, |seed| {
        let mut long: [u32; 90] =
            std::array::from_fn(|at| (at as u32 + seed).wrapping_mul(2_654_435_761) >> 26);
        let mut pairs = [(seed % 3, 1u8), (1, 0), (seed % 2, 2)];
        long[seed as usize..].sort_unstable();
        pairs.sort();
        (digest(&long), pairs)
    });
}

#[test]
fn parts_of_a_destination_can_be_changed() {
    let start = Vec::from_iter((0..4000u32).map(|at| at.wrapping_mul(2_654_435_761) >> 20));
    let mut expected = start.clone();
    for (number, row) in expected.chunks_mut(40).enumerate() {
        row.sort_unstable();
        row[..5].reverse();
        row[30..].fill(number as u32);
        row[10..12].copy_from_slice(&[1, 2]);
    }
    everywhere(|| {
        let mut rows = CLVec::from(&start);
        let each = CLVec::range(0..100usize).for_each(
            &mut rows,
            cl!(|number, rows| {
                rows[number * 40..][..40].sort_unstable();
                let row = &mut rows[number * 40..(number + 1) * 40];
                row[..5].reverse();
                row[30..].fill(number as u32);
                row[10..12].copy_from_slice(&[1, 2]);
            }),
        );
        each.unwrap();
        assert_same(&rows.to_vec().unwrap(), &expected);
    });
}

#[test]
fn rows_of_different_lengths_can_be_captured() {
    const WORDS: [&[u8]; 3] = [b"one", b"", b"three"];
    let rows = Vec::from([vec![1u8, 2], vec![], vec![3, 4, 5]]);
    like_rust!(0..3usize, |at| {
        let lengths: usize = rows.iter().map(|row| row.len()).sum();
        (
            digest(&rows[at]),
            digest(WORDS[at]),
            WORDS.iter().position(|word| word.len() > at + 2),
            lengths,
        )
    });
}

#[test]
fn a_slice_cannot_leave_its_closure_or_change_a_capture() {
    use crate::common::assert_says;
    let table = Vec::from([1u8, 2]);
    everywhere(|| {
        let ends = CLVec::from([1usize]);
        assert_says(ends.map(cl!(|end| &table[..end])).to_vec(), &["returns a slice"]);
        let sorted = ends.map(cl!(|_| table.clone().reverse()));
        assert_says(sorted.to_vec(), &["writes to a collection that it captured"]);
    });
}
