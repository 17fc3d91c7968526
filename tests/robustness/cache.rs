//! The disk cache, when the disk, the process or the driver lets it down.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use cl_collections::prelude::*;

use crate::common::*;
use crate::layer::layered;

/// As a child, reports how many kernels a right result took to build.
#[test]
fn sum_and_report() {
    assert_eq!(CLVec::from([1, 2]).map(|x| x * 7).sum(), Ok(21));
    println!("report: {}", counters(&Device::current().unwrap()).builds.get());
}

/// Gives `test` a maker of processes that share a cache, and that cache's folder.
fn with_cache(test: impl Fn(&dyn Fn(&str) -> Command, &Path)) {
    let (Some(device), scratch) = (opencl_device(), tempfile::tempdir().unwrap()) else { return };
    let folder = scratch.path().join("kernels");
    let process = |trouble: &str| {
        let mut command = layered("cache::sum_and_report");
        command.env("CLVEC_DEVICE", device.name()).env("CLVEC_FALLBACK", "deny");
        command.env("CLVEC_CACHE_DIR", &folder).env("FAULTY_DRIVER", trouble);
        command.env("POCL_CACHE_DIR", scratch.path().join("pocl"));
        command
    };
    test(&process, &folder);
}

fn builds(mut process: Command) -> usize {
    report(process.output().unwrap()).parse().unwrap()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn racing_processes_and_damaged_entries() {
    with_cache(|process, folder| {
        for racer in [(); 16].map(|()| process("").spawn().unwrap()) {
            report(racer.wait_with_output().unwrap());
        }
        let [entry] = &files(folder)[..] else { panic!("{:?}", files(folder)) };
        assert_eq!(builds(process("")), 0);
        let damages: [fn(&mut Vec<u8>); 4] = [
            |bytes| bytes.truncate(bytes.len() / 2),
            |bytes| bytes.clear(),
            |bytes| *bytes.last_mut().unwrap() ^= 1,
            // The format's version.
            |bytes| bytes[7] += 1,
        ];
        for damage in damages {
            let mut bytes = fs::read(entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
            assert_eq!([builds(process("")), builds(process(""))], [1, 0]);
        }
    });
}

#[test]
fn a_kill_in_the_middle_of_a_write() {
    with_cache(|process, folder| {
        assert_eq!(
            process("killed-writing").output().unwrap().status.signal(),
            Some(libc::SIGKILL)
        );
        assert_eq!(files(folder).len(), 1);
        assert_eq!([builds(process("")), builds(process(""))], [1, 0]);
    });
}

#[test]
fn a_full_disk() {
    with_cache(|process, folder| {
        assert_eq!((builds(process("disk-full")), files(folder)), (1, vec![]));
        assert_eq!([builds(process("")), builds(process("disk-full"))], [1, 0]);
    });
}

#[test]
fn a_driver_update() {
    with_cache(|process, _| {
        assert_eq!(
            ["", "updated", "updated", ""].map(|driver| builds(process(driver))),
            [1, 1, 0, 0]
        );
    });
}

#[test]
fn a_home_that_is_missing_read_only_or_new() {
    with_cache(|process, folder| {
        // Not even root can write to /proc.
        for (home, second_builds) in [(None, 1), (Some(Path::new("/proc")), 1), (Some(folder), 0)] {
            let at_home = || {
                let mut process = process("unknown-user");
                process
                    .env_remove("CLVEC_CACHE_DIR")
                    .env_remove("XDG_CACHE_HOME")
                    .env_remove("HOME");
                process.envs(home.map(|home| ("HOME", home)));
                builds(process)
            };
            assert_eq!([at_home(), at_home()], [1, second_builds], "{home:?}");
        }
        let cache = fs::metadata(folder.join(".cache/cl-collections")).unwrap();
        assert_eq!(cache.permissions().mode() & 0o777, 0o700);
    });
}

#[test]
fn a_folder_that_others_can_write_is_not_trusted() {
    with_cache(|process, folder| {
        assert_eq!(builds(process("")), 1);
        let entry = &files(folder)[0];
        for (path, mode, expected) in
            [(folder, 0o707, 1), (folder, 0o770, 1), (folder, 0o755, 0), (entry, 0o664, 1)]
        {
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            assert_eq!(builds(process("")), expected, "{mode:o}");
        }
    });
}
