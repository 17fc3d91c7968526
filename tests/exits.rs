//! Programs that end with work in flight. Each needs a `main` of its own, so there is no harness.

mod common;

use std::cell::RefCell;
use std::sync::OnceLock;

use cl_collections::prelude::*;

/// A kernel that no cache has, and that takes a while to compile and to run.
fn slow() -> CLVec<f32> {
    let unique = |x| {
        (0..30).fold(x, |x, bit| if std::process::id() >> bit & 1 == 1 { x * 2.0 } else { x + 1.0 })
    };
    let source = CLVec::from(vec![1.0f32; 1 << 19]).map(|x: cl_collections::Val<f32>| unique(x));
    source.map(cl!(|x| (0..10).fold(x, |x, _| x.sin().exp())))
}

static IN_A_STATIC: OnceLock<CLVec<f32>> = OnceLock::new();
thread_local! {
    static IN_A_LOCAL: RefCell<CLVec<f32>> = RefCell::default();
}

const PROGRAMS: [(&str, fn()); 9] = [
    ("submitted", || std::mem::forget(slow().submit())),
    ("static", || drop(IN_A_STATIC.set(slow().submit()))),
    ("thread-local", || IN_A_LOCAL.set(slow().submit())),
    ("exit", || {
        let _running = slow().submit();
        std::process::exit(0)
    }),
    ("future just begun", || drop(slow().eval_async())),
    ("future compiling", || {
        CLVec::from([1]).eval().unwrap();
        drop(slow().eval_async());
        std::thread::sleep(std::time::Duration::from_millis(30));
    }),
    ("endless closure", || {
        let spin = cl!(|mut x| {
            while x != 1 {
                x = x.wrapping_add(2);
            }
            x
        });
        let endless = CLVec::from([0u64]).map(spin);
        std::thread::spawn(move || endless.to_vec());
        std::thread::sleep(std::time::Duration::from_secs(1));
    }),
    ("forked", || {
        std::mem::forget(slow().submit());
        #[cfg(unix)]
        // SAFETY: the child only exits.
        unsafe {
            if libc::fork() == 0 {
                std::process::exit(0);
            }
            let mut status = -1;
            libc::wait(&mut status);
            assert_eq!(status, 0);
        }
    }),
    ("other threads", || {
        std::thread::spawn(|| IN_A_LOCAL.set(slow().submit())).join().unwrap();
        std::thread::spawn(|| {
            loop {
                drop(CLVec::range(0..100_000).sorted_by_key(|x| -x).sum());
            }
        });
        std::thread::sleep(std::time::Duration::from_millis(100));
    }),
];

fn main() {
    if let Ok(wanted) = std::env::var("CLVEC_TEST_PROGRAM") {
        return PROGRAMS.iter().filter(|(name, _)| *name == wanted).for_each(|(_, run)| run());
    }
    let mut names = Vec::from_iter(common::devices().iter().map(Device::name));
    names.retain(|name| Device::select(name).is_ok());
    names.sort_unstable();
    names.dedup();
    for device in names {
        for (name, _) in PROGRAMS {
            let mut program = common::child(name);
            let output = program
                .env("CLVEC_TEST_PROGRAM", name)
                .env("CLVEC_DEVICE", device)
                .output()
                .unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(
                output.status.success() && said.is_empty(),
                "{name} on {device}: {} {said}",
                output.status
            );
            println!("{name} on {device} ... ok");
        }
    }
}
