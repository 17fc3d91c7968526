//! A process whose memory or threads are limited.

use std::fs;
use std::path::Path;

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;
use cl_collections::{Error, Result};

use crate::common::*;
use crate::layer::layered;

const LIMIT: usize = 384 << 20;
/// Of which half is cached files, which the system can take back.
const USED_BY_OTHERS: usize = 128 << 20;

#[track_caller]
fn assert_no_room<T>(result: Result<T>) {
    let error = result.map(drop);
    assert!(matches!(error, Err(Error::OutOfMemory { .. })), "{error:?}");
}

/// Makes the files of a process whose group has no limit, inside one that has.
fn make_container(folder: &Path, version: u32) {
    let (outer, inner) = (folder.join("the mount/job"), folder.join("the mount/job/task"));
    fs::create_dir_all(&inner).unwrap();
    let (groups, system, limit, unlimited, cached) = match version {
        1 => (
            "5:cpu:/\n4:memory:/pod/job/task\n0::/",
            "cgroup cgroup rw,memory",
            "memory.limit_in_bytes",
            "9223372036854771712",
            "total_inactive_file",
        ),
        _ => ("0::/pod/job/task", "cgroup2 cgroup2 rw", "memory.max", "max", "inactive_file"),
    };
    let mount =
        format!("40 36 0:36 /pod {}/the\\040mount rw shared:1 - {system}", folder.display());
    let files = [
        (folder.join("cgroup"), groups.into()),
        (folder.join("mountinfo"), format!("1 1 0:1 / / rw - ext4 /dev/vda rw\n{mount}\n")),
        (inner.join(limit), format!("{unlimited}\n")),
        (outer.join(limit), format!("{}\n", LIMIT + USED_BY_OTHERS / 2)),
        (outer.join("others"), USED_BY_OTHERS.to_string()),
        (outer.join("memory.stat"), format!("anon 1\n{cached} {}\n", USED_BY_OTHERS / 2)),
    ];
    files.into_iter().for_each(|(path, text): (_, String)| fs::write(path, text).unwrap());
}

#[test]
fn a_containers_memory_limit_is_kept() {
    if !is_child() {
        for version in [1, 2] {
            let folder = tempfile::tempdir().unwrap();
            make_container(folder.path(), version);
            let mut command = layered("scarcity::a_containers_memory_limit_is_kept");
            report(command.env("FAULTY_DRIVER_CONTAINER", folder.path()).output().unwrap());
        }
        return;
    }
    // A GPU's driver alone can take more.
    let is_on_cpu = |device: &&Device| device.info().is_none_or(|it| it.kind == DeviceKind::Cpu);
    for device in needs_any("a CPU device", devices().iter().filter(is_on_cpu)) {
        on(device, || {
            let numbers = |bytes: usize| CLVec::range(0..bytes as u32 / 4).map(|x| x & 1);
            let (large, ones) = (numbers(LIMIT + (64 << 20)), (LIMIT as u32 + (64 << 20)) / 8);
            assert_eq!([large.sum(), large.sum()], [Ok(ones), Ok(ones)]);
            assert_no_room(large.to_vec());
            assert_no_room(large.inclusive_scan(|a, b| a + b).get(0));
            assert_no_room(Cluster::new([device.clone()]).split(large).to_vec());
            // Each column alone would fit.
            assert_no_room(numbers(LIMIT / 4).map(|x| (x, x + 1, x + 2, x + 3, x + 4)).eval());
            assert_eq!(numbers(LIMIT / 4).eval().and_then(|kept| kept.get(1)), Ok(Some(1)));
            device.trim_pool();
        });
    }
    println!("report: done");
    assert!(resident_peak() < LIMIT + (200 << 20), "{} bytes", resident_peak());
}

/// With the libraries' code, which the system can take back.
fn resident_peak() -> usize {
    status_bytes("VmHWM:").unwrap_or(0)
}

/// Lowers a soft limit of this process, or with `RLIM_INFINITY` lifts it as far as it can.
fn set_limit(resource: u32, most: libc::rlim_t) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call is given one `rlimit`.
    unsafe {
        libc::getrlimit(resource as _, &mut limit);
        limit.rlim_cur = most.min(limit.rlim_max);
        assert_eq!(libc::setrlimit(resource as _, &limit), 0);
    }
}

#[test]
fn a_full_address_space_is_an_error() {
    alone("scarcity::a_full_address_space_is_an_error", || {
        let is_on_cpu =
            |device: &&Device| device.info().is_none_or(|it| it.kind == DeviceKind::Cpu);
        for device in needs_any("a CPU device", devices().iter().filter(is_on_cpu)) {
            on(device, || {
                let numbers = |len: u32| CLVec::range(0..len).map(|x| x + 1);
                assert_eq!(numbers(3).to_vec(), Ok(vec![1, 2, 3]));
                let most = status_bytes("VmSize:").unwrap() + (700 << 20);
                set_limit(libc::RLIMIT_AS as _, most as _);
                assert_no_room(numbers(1 << 28).to_vec());
                assert_no_room(numbers(1 << 26).map(|x| (x, x + 1, x + 2, x + 3)).eval());
                assert_eq!(numbers(3).to_vec(), Ok(vec![1, 2, 3]));
                set_limit(libc::RLIMIT_AS as _, libc::RLIM_INFINITY);
            });
        }
    });
}

#[test]
fn with_no_thread_to_be_had_the_caller_does_the_work() {
    let name = "scarcity::with_no_thread_to_be_had_the_caller_does_the_work";
    if !is_child() {
        return drop(report(child(name).env_remove("CLVEC_DEVICE").output().unwrap()));
    }
    // SAFETY: the calls have no conditions. The limit does not bind root.
    let is_bound = unsafe { libc::geteuid() != 0 || libc::setuid(65_534) == 0 };
    if !needs("a user other than root", is_bound) {
        return println!("report: root cannot be given up");
    }
    set_limit(libc::RLIMIT_NPROC as _, 0);
    let pairs = Vec::from_iter((0..1u32 << 18).map(|i| (i.wrapping_mul(2_654_435_761), i % 7)));
    let mut sorted = pairs.clone();
    sorted.sort_unstable();
    for _ in 0..2 {
        assert!(!Device::current().unwrap().to_string().is_empty());
        assert_eq!(CLVec::range(0..1u64 << 22).sum(), Ok((0..1 << 22).sum()));
        assert!(CLVec::from(&pairs).sorted().to_vec().unwrap() == sorted);
        assert_eq!(CLVec::from(&pairs).map(|(_, rest)| rest).bincount(7).sum(), Ok(1 << 18));
        let later = CLVec::repeat_n(1u32, 1 << 20).eval_async();
        assert_eq!(pollster::block_on(later).and_then(|ones| ones.sum()), Ok(1 << 20));
        set_limit(libc::RLIMIT_NPROC as _, libc::RLIM_INFINITY);
    }
    println!("report: done");
}
