//! What is held stays bounded, and what cannot be had is an error.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cl_collections::prelude::*;
use cl_collections::{Error, Fallback};

use crate::common::*;

struct Counting;

static HELD: AtomicUsize = AtomicUsize::new(0);
static MOST_HELD: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted(start: *mut u8, size: usize) -> *mut u8 {
    if !start.is_null() {
        MOST_HELD.fetch_max(HELD.fetch_add(size, Relaxed) + size, Relaxed);
    }
    start
}

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        counted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        counted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

/// What the process holds, the driver's share included, where the system tells.
fn resident_bytes() -> usize {
    status_bytes("RssAnon:").unwrap_or(0)
}

fn mixed_operation(round: u32, kept: &mut CLVec<u32>) {
    let len = 500 + round % 7 * 300;
    let values = CLVec::from_iter(0..len);
    match round % 8 {
        0 => assert_eq!((values + round).min(), Ok(Some(round))),
        1 => assert_eq!(values.filter(cl!(|x| x < 9)).to_vec().unwrap().len(), 9),
        2 => assert_eq!(values.inclusive_scan(|a, b| a + b).get(4), Ok(Some(10))),
        3 => assert_eq!(values.rev().sorted().get(7), Ok(Some(7))),
        4 => assert!((round / values).sum().is_err()),
        5 => drop(values.map(|x| x * 3).submit()),
        6 => kept.set(0, round).unwrap(),
        _ => *kept += 1,
    }
}

fn soak(operations: u32) {
    on_fresh_devices(|device| {
        let mut kept = CLVec::repeat_n(0, 1000);
        let mut held_after = |rounds: std::ops::Range<u32>| {
            rounds.for_each(|round| mixed_operation(round, &mut kept));
            kept.eval().unwrap();
            [HELD.load(Relaxed), counters(device).bytes_held.get() as usize, resident_bytes()]
        };
        let (early, late) = (held_after(0..1120), held_after(1120..operations));
        for (kind, slack) in [256 << 10, 64 << 10, 8 << 20].into_iter().enumerate() {
            assert!(late[kind] <= early[kind] + slack, "from {early:?} to {late:?}");
        }
    });
}

#[test]
fn mixed_operations_leave_memory_flat() {
    alone("memory::mixed_operations_leave_memory_flat", || soak(10_000));
}

#[test]
#[ignore = "the long soak"]
fn a_hundred_thousand_operations_leave_memory_flat() {
    alone("memory::a_hundred_thousand_operations_leave_memory_flat", || soak(101_120));
}

#[test]
fn ten_thousand_dropped_results_leave_memory_flat() {
    alone("memory::ten_thousand_dropped_results_leave_memory_flat", || {
        on_fresh_devices(|device| {
            let held_after = |rounds| {
                (0..rounds).for_each(|k: u32| {
                    drop((CLVec::repeat_n(k as u8, 1 << 20) + 1).eval().unwrap())
                });
                [HELD.load(Relaxed), counters(device).bytes_held.get() as usize, resident_bytes()]
            };
            let (early, late) = (held_after(10), held_after(10_000));
            assert!((0..3).all(|kind| late[kind] <= early[kind] + (4 << 20)), "{early:?} {late:?}");
        });
    });
}

#[test]
fn a_fused_reduce_on_the_host_needs_only_its_input() {
    alone("memory::a_fused_reduce_on_the_host_needs_only_its_input", || {
        let input = CLVec::from(vec![2u32; 1 << 25]).to_device(&Device::host());
        let before = MOST_HELD.load(Relaxed);
        assert_eq!(input.map(|x| x * x).filter(cl!(|x| x > 1)).sum(), Ok(1 << 27));
        assert!(
            MOST_HELD.load(Relaxed) - before < (1 << 20) + (rayon::current_num_threads() << 17)
        );
    });
}

#[test]
fn an_impossible_size_is_an_error() {
    for device in devices() {
        on(&device.with_fallback(Fallback::Allow), || {
            for huge in
                [1 << 45, 1 << 60, isize::MAX as usize].map(|len| CLVec::repeat_n(1u64, len))
            {
                let mut written = huge.clone();
                let results = [
                    huge.to_vec().map(drop),
                    huge.zip(&huge).eval().map(drop),
                    huge.map(|x| [x; 3]).into_vec().map(drop),
                    huge.inclusive_scan(|a, b| a + b).get(0).map(drop),
                    huge.sorted().to_vec().map(drop),
                    written.set(0, 2),
                ];
                for (number, result) in results.into_iter().enumerate() {
                    assert!(
                        matches!(result, Err(Error::OutOfMemory { .. })),
                        "{number}: {result:?}"
                    );
                }
                assert_eq!((huge.get(5), written.get(0)), (Ok(Some(1)), Ok(Some(1))));
            }
        });
    }
}

#[test]
fn the_pool_can_be_capped_and_trimmed() {
    pretending(
        |_| {},
        |device| {
            let held = || counters(device).bytes_held.get() >> 20;
            let results = || [0u32; 4].map(|x| CLVec::repeat_n(x, 1 << 18).eval().unwrap());
            drop(results());
            assert_eq!(held(), 4);
            device.set_pool_limit(2 << 20);
            assert_eq!(held(), 2);
            let [alive, ..] = results();
            assert_eq!(held(), 3);
            device.trim_pool();
            assert_eq!((held(), alive.sum()), (1, Ok(0)));
        },
    );
}

#[test]
fn idle_buffers_make_room_for_new_ones() {
    pretending(
        |device| (device.largest_allocation, device.memory) = (8 << 20, 8 << 20),
        |device| {
            device.set_pool_limit(usize::MAX);
            for megabytes in [5, 6, 7] {
                assert_eq!(
                    CLVec::repeat_n(1u32, megabytes << 18).eval().unwrap().get(9),
                    Ok(Some(1))
                );
            }
        },
    );
}

#[test]
fn two_gibibytes_are_summed_beside_a_device_with_half_of_one() {
    pretending(
        |device| (device.largest_allocation, device.memory) = (128 << 20, 512 << 20),
        |device| {
            let mut values = vec![0u64; 1 << 28];
            values.iter_mut().step_by(1 << 20).for_each(|value| *value = 3);
            let large = CLVec::from(values).to_device(&device.with_fallback(Fallback::Allow));
            assert_eq!((large.sum(), CLVec::from([1, 2]).sum()), (Ok(768), Ok(3)));
        },
    );
}
