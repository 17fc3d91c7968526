//! Counts passes, builds and memory.

use cl_collections::prelude::*;

use crate::common::*;

/// Kernels that a device has had to get from anywhere but its memory.
fn new_kernels(device: &Device) -> u64 {
    counters(device).kernels.get()
}

#[test]
fn a_chain_and_its_reduce_are_one_pass_with_no_buffer() {
    const LEN: usize = 1 << 20;
    on_fresh_devices(|device| {
        let (x, y) = (CLVec::from(vec![2u32; LEN]), CLVec::from(vec![3u32; LEN]));
        let terms = x
            .map(|x| x + 1)
            .zip(&y.map(|y| y * 2))
            .enumerate()
            .map(|(i, (x, y))| x * y + i.cast::<u32>() % 2);
        assert_eq!(terms.len().unwrap(), LEN);
        assert_eq!(counters(device).passes.get(), 0);

        assert_eq!(terms.map(|term| term - 18).sum().unwrap() as usize, LEN / 2);
        assert_eq!((counters(device).passes.get(), new_kernels(device)), (1, 1));
        assert!(counters(device).launches.get() <= 3);
        assert!(counters(device).most_bytes_held.get() < (2 * 4 * LEN + LEN / 4) as u64);
    });
}

#[test]
fn a_chain_of_maps_is_one_launch() {
    on_fresh_devices(|device| {
        let chain = (0..20).fold(CLVec::range(0..1000), |v, _| v.map(|x| x + 1));
        assert_eq!(chain.to_vec().unwrap(), Vec::from_iter(20..1020));
        assert_eq!(counters(device).launches.get(), 1);
    });
}

#[test]
fn an_unused_field_is_not_uploaded_and_a_used_one_only_once() {
    pretending(
        |device| device.shares_host_memory = false,
        |device| {
            let pairs = CLVec::from(vec![(1u32, 2u64); 1000]);
            assert_eq!(pairs.map(|(a, _)| a).sum().unwrap(), 1000);
            assert_eq!(pairs.map(|(a, _)| a + 1).sum().unwrap(), 2000);
            assert_eq!(counters(device).bytes_uploaded.get(), 4000);
        },
    );
}

#[test]
fn new_values_and_lengths_compile_nothing() {
    on_fresh_devices(|device| {
        for k in 0..1000 {
            assert_eq!(CLVec::from([1, 2]).map(|x| x + k).to_vec().unwrap(), [1 + k, 2 + k]);
        }
        assert_eq!(new_kernels(device), 1);
        for k in 1..1000 {
            let above = CLVec::range(k..2 * k).map(cl!(|x| if x > k { 1 } else { 0 }));
            assert_eq!(above.sum().unwrap(), k - 1);
        }
        assert_eq!(new_kernels(device), 2);
    });
}

#[test]
fn a_loop_with_no_eval_stops_compiling_and_holds_flat_memory() {
    const LEN: usize = 10_000;
    on_fresh_devices(|device| {
        let (mut a, mut b) = (CLVec::from(vec![1u32; LEN]), CLVec::from(vec![2u32; LEN]));
        let (mut plain_a, mut plain_b) = (1u32, 2u32);
        let mut early = None;
        for round in 0..1000u32 {
            a = a.zip(&b).map(|(a, b)| a * 3 + b + round);
            b = b.zip(&a).map(|(b, a)| b ^ (a >> 1));
            plain_a = plain_a.wrapping_mul(3).wrapping_add(plain_b).wrapping_add(round);
            plain_b ^= plain_a >> 1;
            assert_eq!(a.sum().unwrap(), plain_a.wrapping_mul(LEN as u32));
            if round == 8 {
                early = Some((new_kernels(device), counters(device).most_bytes_held.get()));
            }
        }
        assert_eq!(Some((new_kernels(device), counters(device).most_bytes_held.get())), early);
        assert!(counters(device).passes.get() <= 3 * 1000, "{:?}", counters(device));
        assert_eq!(b.get(0).unwrap(), Some(plain_b));
    });
}

#[test]
fn a_value_is_kept_on_its_second_use() {
    on_fresh_devices(|device| {
        let squares = CLVec::range(0..100).map(|x| x * x);
        assert_eq!((squares.sum().unwrap(), squares.max().unwrap()), (328_350, Some(9801)));
        assert!(squares.explain().contains("stored"), "{}", squares.explain());
        let passes = counters(device).passes.get();
        assert_eq!(squares.to_vec().unwrap()[99], 9801);
        assert_eq!(counters(device).passes.get(), passes);

        let range = CLVec::range(0..100);
        assert_eq!([(); 3].map(|()| range.sum().unwrap()), [4950; 3]);
        assert!(!range.explain().contains("stored"));
    });
}

#[test]
fn a_closure_with_a_loop_runs_once_while_its_handle_lives() {
    everywhere(|| {
        let triangles = CLVec::range(0..100u32).map(cl!(|n| (0..=n).sum::<u32>()));
        assert_eq!(triangles.map(|x| x * 2).sum().unwrap(), 333_300);
        assert!(triangles.explain().contains("stored"), "it would be computed twice");
    });
}

#[test]
fn values_that_are_kept_together_share_a_kernel() {
    on_fresh_devices(|device| {
        let [a, b] = [2, 3].map(|k| CLVec::range(0..100).map(|x| x * k));
        assert_eq!((&a + &b).sum().unwrap(), 5 * 4950);
        let before = counters(device).passes.get();
        assert_eq!((&b - &a).to_vec().unwrap(), Vec::from_iter(0..100));
        assert_eq!(counters(device).passes.get(), before + 1);
        assert!([a, b].iter().all(|it| it.explain().contains("stored")));
    });
}

#[test]
fn an_accumulator_that_nothing_reads_pins_little() {
    const LEN: usize = 100_000;
    on_fresh_devices(|device| {
        let mut total = CLVec::from(vec![0u32; LEN]);
        for round in 0..200u32 {
            let step = CLVec::range(0..LEN as u32).map(|x| x + round).eval().unwrap();
            total = total.zip(&step).map(|(total, step)| total + step);
        }
        assert_eq!(total.get(1).unwrap(), Some(200 + 199 * 100));
        assert!(
            counters(device).most_bytes_held.get() < (12 * 4 * LEN) as u64,
            "{:?}",
            counters(device)
        );
        assert!(new_kernels(device) < 8);
    });
}

fn check_wide_chains() {
    let mut sum = CLVec::from([0]);
    for k in 0..1000 {
        sum = sum.zip(&CLVec::from([k])).map(|(x, y)| x + y);
    }
    assert_eq!(sum.to_vec().unwrap(), [499_500]);

    let live: Vec<_> = (0..200).map(|k| CLVec::from([k])).collect();
    let sum = live.iter().fold(CLVec::from([0]), |sum, term| sum.zip(term).map(|(x, y)| x + y));
    assert_eq!(sum.sum().unwrap(), 19_900);

    let many_arguments = CLVec::from([0i64]).map(|x| (0..300).fold(x, |sum, k| sum + k));
    assert_eq!(many_arguments.to_vec().unwrap(), [44_850]);
}

#[test]
fn a_wide_chain_is_cut_before_the_argument_limit() {
    everywhere(check_wide_chains);
    pretending(early_gpu, |_| check_wide_chains());
}

#[test]
fn a_long_chain_is_read_and_dropped_on_a_small_stack() {
    let chain = || (0..300_000).fold(CLVec::from([0]), |v, _| v.map(|x| x + 1));
    let test = move || {
        on_fresh_devices(|device| {
            assert_eq!(chain().to_vec().unwrap(), [300_000]);
            assert!(new_kernels(device) <= 2);
        });
        drop(chain());
        let captured = |v: CLVec<i32>, _| CLVec::range(0..1usize).map(cl!(|i| v[i] + 1));
        drop((0..100_000).fold(CLVec::from([0]), captured));
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn repeated_diamonds_take_linear_time() {
    everywhere(|| {
        let doubled = (0..60).fold(CLVec::from([1u64]), |v, _| v.zip(&v).map(|(a, b)| a + b));
        assert_eq!(doubled.sum().unwrap(), 1 << 60);
    });
}

#[test]
fn dropped_results_give_their_buffers_back() {
    on_fresh_devices(|device| {
        let input = CLVec::from(vec![1f32; 1 << 16]);
        for k in 0..2000 {
            assert_eq!(input.map(|x| x + k as f32).submit().len().unwrap(), 1 << 16);
        }
        assert_eq!(input.map(|x| x + 1.0).eval().unwrap().get(7).unwrap(), Some(2.0));
        assert!(counters(device).most_bytes_held.get() <= 2 * (4 << 16));
    });
}
