//! A forked child has none of its parent's threads.

use cl_collections::Fallback;
use cl_collections::prelude::*;
use cl_collections::shard::Cluster;
use rayon::prelude::*;

use crate::common::*;

const LEN: u64 = 1 << 19;
const SUM: u64 = LEN * (LEN - 1) / 2;

fn in_a_fork(test: impl FnOnce()) {
    // SAFETY: no other thread is at work, and the child ends without returning.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            // A hang would otherwise never fail.
            libc::alarm(60);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test));
            libc::_exit(outcome.is_err().into());
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0);
    }
}

#[test]
fn a_child_computes_on_the_host() {
    alone("forks::a_child_computes_on_the_host", || {
        let read_in_each_way = || {
            let numbers = || CLVec::range(0..LEN).to_device(&Device::host());
            assert_eq!(numbers().sum(), Ok(SUM));
            assert_eq!(numbers().map(|x| (LEN - x, x)).sorted().to_vec().unwrap()[0], (1, LEN - 1));
            assert_eq!(pollster::block_on(numbers().eval_async()).unwrap().sum(), Ok(SUM));
            let two_hosts = Cluster::new([Device::host(), Device::host()]);
            assert_eq!(two_hosts.split(numbers()).sum(), Ok(SUM));
        };
        // The program's own use of rayon starts the pool too.
        assert_eq!((0..LEN).into_par_iter().sum::<u64>(), SUM);
        in_a_fork(read_in_each_way);
        read_in_each_way();
        in_a_fork(|| {
            read_in_each_way();
            in_a_fork(read_in_each_way);
        });
    });
}

#[test]
fn a_child_leaves_its_parents_driver_alone() {
    alone("forks::a_child_leaves_its_parents_driver_alone", || {
        for device in opencl_devices() {
            let sum = |rule| CLVec::range(0..LEN).to_device(&device.with_fallback(rule)).sum();
            let only_there = CLVec::range(0..LEN).to_device(device).eval().unwrap();
            assert_eq!(sum(Fallback::Deny), Ok(SUM));
            in_a_fork(|| {
                assert_says(sum(Fallback::Deny), &["fork"]);
                assert_eq!(sum(Fallback::Allow), Ok(SUM));
                assert_says(only_there.get(1), &["fork"]);
            });
            assert_eq!(only_there.sum(), Ok(SUM));
        }
    });
}
