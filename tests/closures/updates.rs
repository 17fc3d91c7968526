//! `for_each` loses no update, however it is written.
#![allow(clippy::assign_op_pattern, reason = "each spelling is tested")]

use cl_collections::prelude::*;
use cl_collections::vector::Vector3;
use half::f16;

use crate::common::{assert_same, counters, everywhere, has_atomics, on_fresh_devices};

const N: usize = 3000;

/// Asserts that the destination ends as after a plain loop. No result may depend on the order.
macro_rules! like_a_loop {
    ($start:expr, |$i:ident, $out:ident| $body:expr) => {{
        let mut expected = $start.to_vec();
        let $out = &mut expected[..];
        for $i in 0..N {
            $body;
        }
        everywhere(|| {
            let mut actual = CLVec::from($start.to_vec());
            CLVec::range(0..N)
                .for_each(
                    &mut actual,
                    cl!(|$i, $out| {
                        $body;
                    }),
                )
                .unwrap();
            assert_same(&actual.to_vec().unwrap(), &expected);
        });
    }};
}

#[cl_fn]
fn count_in(counts: &mut [u32], bin: usize) {
    counts[bin] += 1;
}

#[cl_fn]
fn bin_of(i: usize) -> usize {
    if i.is_multiple_of(3) { 0 } else { 1 }
}

#[test]
fn each_spelling_of_an_update_counts() {
    like_a_loop!([0u32; 14], |i, out| {
        out[i % 2] += 1;
        out[2 + i % 2] = out[2 + i % 2] + 1;
        count_in(out, 4 + i % 2);
        let old = out[6];
        out[6] = 2 + old;
        out[7] -= 3;
        out[8] = out[8].max(i as u32 * 7 % 1000);
        out[9] ^= i as u32 * 31;
        out[10] = (out[10] + 5) % 1001;
        out[11] = out[11].saturating_add(1 << 22);
        for step in 0..2 {
            out[12 + step] += 12 + step as u32;
        }
    });
}

#[test]
fn updates_of_every_type_count() {
    like_a_loop!([(0u8, 0i16, 0i64, false); 3], |i, out| {
        out[i % 3].0 += 1;
        out[i % 3].1 -= 3;
        out[i % 3].2 += 1 << 40;
        out[i % 3].3 ^= i % 7 == 0;
    });
    like_a_loop!([(0f32, 1f64, f16::ZERO); 2], |i, out| {
        out[i % 2].0 += 0.5;
        out[i % 2].1 *= if i % 101 == 0 { 2.0 } else { 1.0 };
        out[i % 2].2 += f16::ONE;
    });
    like_a_loop!([Vector3::splat(0f32); 2], |i, out| out[i % 2] += Vector3::new(1.0, 2.0, 3.0));
    like_a_loop!([(0u32, [0u16; 2]); 2], |i, out| {
        let (count, [a, b]) = out[i % 2];
        out[i % 2] = (count + 1, [a + 2, b + 3]);
    });
}

#[test]
fn a_conditional_update_sees_the_latest_value() {
    like_a_loop!([0u32; 5], |i, out| {
        let x = (i * 7919 % 1009) as u32;
        if x > out[0] {
            out[0] = x;
        }
        out[1] = if out[1] < 700 { out[1] + 1 } else { out[1] };
        let mut has_won = false;
        if i < N && out[2] < 100 {
            has_won = true;
            out[2] += 1;
        }
        out[3] += has_won as u32;
    });
}

#[test]
fn a_ticket_is_given_out_once() {
    everywhere(|| {
        let mut out = (CLVec::from([0usize]), CLVec::repeat_n(N, N));
        let append = CLVec::range(0..N).for_each(
            &mut out,
            cl!(|i, (len, list)| {
                let place = len[0];
                len[0] = place + 1;
                list[place] = i;
            }),
        );
        append.unwrap();
        let mut list = out.1.to_vec().unwrap();
        list.sort_unstable();
        assert_eq!((out.0.to_vec().unwrap(), list), (vec![N], Vec::from_iter(0..N)));
    });
}

#[test]
fn updates_that_cannot_be_atomic_run_in_order() {
    like_a_loop!([(0usize, 0usize)], |i, out| {
        if i * 7919 % 3001 > out[0].0 {
            out[0] = (i * 7919 % 3001, i);
        }
    });
    like_a_loop!([0usize; 2], |i, out| {
        if i * 7919 % 3001 > out[0] {
            out[0] = i * 7919 % 3001;
            out[1] = i;
        }
    });
    like_a_loop!([(0u32, 1u32); 2], |i, out| out[i % 2] =
        (out[i % 2].1, out[i % 2].0 + out[i % 2].1));
    like_a_loop!([0u32; 2], |i, out| out[bin_of(i)] = out[bin_of(i)] + 1);
    like_a_loop!([0u32; 2], |i, out| {
        let (a, b) = (out[i % 2], out[i % 3 % 2]);
        out[i % 2] = a + 1;
        out[i % 3 % 2] = b + 1;
    });
}

#[test]
fn updates_that_do_not_collide_take_one_launch() {
    let expected = Vec::from_iter((0..N as u32).map(|i| (i + 1, 2 * i + 1)));
    on_fresh_devices(|device| {
        let mut pairs = CLVec::from_iter((0..N as u32).map(|i| (i, i + 1)));
        let step = CLVec::range(0..N).for_each(
            &mut pairs,
            cl!(|i, out| {
                let (a, b) = out[i * 7 % N];
                out[i * 7 % N] = (b, a + b);
            }),
        );
        step.unwrap();
        assert_eq!(counters(device).passes.get(), u64::from(has_atomics(device)));
        assert_same(&pairs.to_vec().unwrap(), &expected);
    });
}

/// An early GPU has no atomics, and may not fall back.
#[test]
fn an_element_that_owns_its_cells_needs_no_atomics() {
    crate::common::pretending(crate::common::early_gpu, |_| {
        let (rows, columns, mut out) = (6usize, 5usize, CLVec::repeat_n(0u32, 30));
        let updates = [
            CLVec::range(0..30i32).for_each(&mut out, cl!(|i, out| out[29 - i as usize] += 1)),
            CLVec::grid(rows, columns)
                .for_each(&mut out, cl!(|(y, x), out| out[y * columns + x] += 1)),
            CLVec::range(0..rows).for_each(
                &mut out,
                cl!(|y, out| for x in 0..columns {
                    out[y * columns + x] += 1
                }),
            ),
            CLVec::range(0..columns).for_each(
                &mut out,
                cl!(|x, out| for y in 0..rows {
                    out[y * columns + x] += 1
                }),
            ),
        ];
        assert_eq!((updates, out.to_vec()), ([const { Ok(()) }; 4], Ok(vec![4; 30])));
    });
}

#[test]
fn cells_that_only_look_private_are_updated_atomically() {
    like_a_loop!([0u32; 256], |i, out| out[i as u8 as usize] += 1);
    like_a_loop!([0u32; N + 1], |i, out| {
        out[i] += 1;
        out[i + 1] += 2;
    });
    like_a_loop!([0u32; 2 * N + 1], |i, out| for k in 0..3 {
        out[2 * i + k] += 1
    });
    like_a_loop!([0u32; 3 * N], |i, out| for k in 0..2 {
        out[k * (N - 1) + i] += 1
    });
}

#[test]
fn a_search_for_a_free_cell_finds_its_own() {
    everywhere(|| {
        let mut table = CLVec::repeat_n(0usize, 64);
        let insert = CLVec::range(1..=50usize).for_each(
            &mut table,
            cl!(|key, table| {
                let mut slot = key * 8 % 64;
                while table[slot] != 0 {
                    slot = (slot + 1) % 64;
                }
                table[slot] = key;
            }),
        );
        insert.unwrap();
        assert_eq!(table.sorted().skip(14).to_vec(), Ok(Vec::from_iter(1..=50)));
    });
    like_a_loop!([0u32; 2], |_i, out| out[if out[0] <= out[1] { 0 } else { 1 }] += 1);
}

#[test]
fn an_element_reads_back_its_own_update() {
    everywhere(|| {
        let mut out = (CLVec::from([N / 2, N]), CLVec::repeat_n(N, N));
        let deal = CLVec::range(0..N).for_each(
            &mut out,
            cl!(|i, (ends, sorted)| {
                ends[i % 2] -= 1;
                sorted[ends[i % 2]] = i;
            }),
        );
        deal.unwrap();
        let mut sorted = out.1.to_vec().unwrap();
        sorted.chunks_mut(N / 2).for_each(<[_]>::sort_unstable);
        assert_same(&sorted, &Vec::from_iter((0..N).step_by(2).chain((1..N).step_by(2))));
    });
    like_a_loop!([0u32; 2], |_i, out| {
        out[0] += 1;
        if out[0] % 100 == 1 {
            out[1] += 1;
        }
    });
    like_a_loop!([0u32], |_i, out| {
        out[0] += 1;
        if out[0] == 7 {
            out[0] = 0;
        }
    });
    like_a_loop!([(0u32, 0u32)], |_i, out| {
        out[0].0 += 1;
        out[0].1 = out[0].1 * 3 + out[0].0;
    });
}
