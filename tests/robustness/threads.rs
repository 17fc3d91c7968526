//! Many threads, on one device and the same collections.

use std::sync::Barrier;

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};
use rayon::prelude::*;

use crate::common::*;

const THREADS: u64 = 16;

fn together<R: Send>(work: impl Fn(u64) -> R + Sync) -> Vec<R> {
    let (start, work) = (&Barrier::new(THREADS as usize), &work);
    std::thread::scope(|scope| {
        let spawn = |thread| scope.spawn(move || (start.wait(), work(thread)).1);
        Vec::from_iter((0..THREADS).map(spawn))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn sixteen_threads_make_their_first_call_together() {
    if !is_child() {
        let mut command = child("threads::sixteen_threads_make_their_first_call_together");
        let best = Device::select("gpu").unwrap_or(Device::host());
        return assert_eq!(
            report(command.env_remove("CLVEC_DEVICE").output().unwrap()),
            best.name()
        );
    }
    let results = together(|_| (CLVec::range(1..=100).sum(), Device::current().unwrap()));
    assert!(results.iter().all(|result| *result == (Ok(5050), results[0].1.clone())));
    println!("report: {}", results[0].1.name());
}

#[test]
fn threads_share_collections_and_build_each_kernel_once() {
    let work = |shared: &CLVec<u64>, thread: u64| {
        for round in 0..20 {
            let k = thread * 100 + round;
            assert_eq!((shared + k).sum(), Ok(50_005_000 + 10_000 * k));
            assert_eq!(shared.filter(cl!(|x| x <= k)).to_vec().unwrap(), Vec::from_iter(1..=k));
            let mut own = shared.clone();
            own.set(0, k).unwrap();
            assert_eq!((own.get(0), shared.get(0)), (Ok(Some(k)), Ok(Some(1))));
        }
    };
    on_fresh_devices(|device| {
        let alone = pretend(device, |_| {});
        work(&alone.install(|| CLVec::from_iter(1..=10_000)), 0);
        let shared = CLVec::from_iter(1..=10_000);
        together(|thread| work(&shared, thread));
        let kernels = |device| counters(device).kernels.get();
        assert_eq!(kernels(device), kernels(&alone));
    });
}

#[test]
fn an_unevaluated_collection_is_shared_inside_a_par_iter() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(THREADS as usize).build().unwrap();
    on_fresh_devices(|device| {
        for round in 0..20 {
            // Long enough for the host to use the same pool, whose waiting threads steal these jobs.
            let odd = CLVec::range(0..400_000u64).filter(cl!(|x| x % 2 == 1));
            let squares = odd.inclusive_scan(|a, b| a + b);
            pool.install(|| {
                (0..32usize).into_par_iter().for_each(|i| match (i + round) % 4 {
                    0 => assert_eq!(odd.sum(), Ok(40_000_000_000)),
                    1 => assert_eq!(odd.len(), Ok(200_000)),
                    2 => assert_eq!(squares.get(i), Ok(Some((i as u64 + 1).pow(2)))),
                    _ => assert_eq!(
                        squares.zip(&odd).map(|(a, b)| a - b).max(),
                        Ok(Some(199_999u64.pow(2)))
                    ),
                })
            });
        }
        // Each of the few kernels can see a value pending or stored, but none is built again.
        assert!(counters(device).kernels.get() <= 8, "{:?}", counters(device));
    });
}

#[test]
fn one_threads_fault_reaches_no_other() {
    on_fresh_devices(|_| {
        let numbers = CLVec::from_iter(1..=1000u64);
        together(|thread| {
            for round in 0..50 {
                let divisor = (thread + round) % 4;
                let result = ((&numbers * 6 / divisor).submit() + 1).max();
                match 6000u64.checked_div(divisor) {
                    Some(largest) => assert_eq!(result, Ok(Some(largest + 1))),
                    None => assert!(matches!(
                        result,
                        Err(Error::Fault { kind: FaultKind::DivisionByZero, .. })
                    )),
                }
            }
        });
    });
}

#[test]
fn a_source_can_be_dropped_while_its_kernel_runs() {
    on_fresh_devices(|_| {
        for round in 0..8u32 {
            let source = CLVec::from(vec![round; 1 << 20]);
            let running =
                source.map(cl!(|x| (0..30).fold(x, |a, b| a.rotate_left(5) ^ b))).submit();
            drop(source);
            // It would take the place of a source that was freed too early.
            let other = CLVec::from(vec![u32::MAX; 1 << 20]);
            assert_eq!(other.min(), Ok(Some(u32::MAX)));
            let expected = (0..30).fold(round, |a, b| a.rotate_left(5) ^ b);
            assert_eq!((running.min(), running.max()), (Ok(Some(expected)), Ok(Some(expected))));
        }
    });
}

#[test]
fn threads_take_turns_on_opencl_1_0() {
    pretending(
        |device| device.version = (1, 0),
        |_| {
            let shared = CLVec::from_iter(1..=1000u64);
            let sums = together(|thread| (&shared + thread).eval().unwrap().sum().unwrap());
            assert_eq!(sums, Vec::from_iter((0..THREADS).map(|thread| 500_500 + 1000 * thread)));
        },
    );
}

#[test]
fn workers_that_all_wait_for_futures_get_them() {
    on_fresh_devices(|device| {
        let started = |k: u64| CLVec::repeat_n(k, 1_000_000).to_device(device).eval_async();
        // Every thread of the global pool blocks.
        let sums = rayon::broadcast(|worker| {
            pollster::block_on(started(worker.index() as u64)).and_then(|values| values.sum())
        });
        assert_eq!(sums, Vec::from_iter((0..sums.len() as u64).map(|k| Ok(k * 1_000_000))));
    });
}

#[test]
fn a_future_passes_on_its_workers_panic() {
    struct Panicking;
    impl log::Log for Panicking {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, _: &log::Record) {
            panic!("on purpose");
        }
        fn flush(&self) {}
    }
    alone("threads::a_future_passes_on_its_workers_panic", || {
        // The choice of the default device is logged.
        log::set_logger(&Panicking).unwrap();
        log::set_max_level(log::LevelFilter::Info);
        let future = std::panic::AssertUnwindSafe(CLVec::range(0..9).eval_async());
        let panic = std::panic::catch_unwind(|| pollster::block_on(future).map(drop)).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"on purpose"));
    });
}
