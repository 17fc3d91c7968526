//! Each kind of call fails in turn. The result is right or a clear error, and then all is well.

use cl_collections::prelude::*;
use cl_collections::{Error, Fallback, Result};

use crate::common::*;
use crate::layer::*;

const LOST: i32 = -36;
const UNKNOWN: i32 = -7777;
const BUILD_FAILURE: i32 = -11;
const LEN: u32 = 5000;

fn plain() -> Vec<u32> {
    (0..LEN).map(|i| i * 7919 % 1000).collect()
}

fn sorted() -> Vec<u32> {
    Vec::from_iter((0..LEN).map(|i| i / 5))
}

/// The same values in each state that an operation can find a collection in.
struct Inputs {
    on_the_host: CLVec<u32>,
    on_the_device: CLVec<u32>,
    /// Its next use stores it.
    used_once: CLVec<u32>,
    /// Not computed, and on top of values that have no handle.
    lazy: CLVec<u32>,
    sorted: CLVec<u32>,
}

impl Inputs {
    fn new() -> Inputs {
        let computed = || CLVec::range(0..LEN).map(|i| i * 7919 % 1000);
        let used_once = computed();
        used_once.max().unwrap();
        Inputs {
            on_the_host: plain().into(),
            on_the_device: computed().eval().unwrap(),
            used_once,
            lazy: computed().inclusive_scan(|_, last| last).map(|x| x + 0),
            sorted: CLVec::from(plain()).sorted(),
        }
    }

    fn mean(&self) -> CLVec<u32> {
        (&self.on_the_host + &self.on_the_device + &self.used_once) / 3
    }

    fn assert_intact(&self, context: &str) {
        for input in [&self.on_the_host, &self.on_the_device, &self.used_once, &self.lazy] {
            assert_eq!(input.to_vec().map(|values| values == plain()), Ok(true), "{context}");
        }
        assert_eq!(self.sorted.to_vec().map(|values| values == sorted()), Ok(true), "{context}");
    }
}

/// Each says whether its result was right.
const OPERATIONS: [fn(&Inputs) -> Result<bool>; 11] = [
    |inputs| Ok(inputs.mean().to_vec()? == plain()),
    |inputs| Ok(inputs.mean().eval()?.get(1)? == Some(919)),
    |inputs| Ok(inputs.mean().sum()? == plain().iter().sum::<u32>()),
    |inputs| {
        let few = inputs.mean().filter(cl!(|x| x == 1)).inclusive_scan(|a, b| a + b);
        Ok(few.to_vec()? == [1, 2, 3, 4, 5])
    },
    |inputs| Ok(inputs.used_once.sorted().to_vec()? == sorted()),
    |inputs| Ok(inputs.lazy.sorted().get(5)? == Some(1)),
    |inputs| Ok(inputs.sorted.to_vec()? == sorted()),
    |inputs| Ok(inputs.lazy.max()? == Some(999)),
    |inputs| {
        let (table, mut last) = (&inputs.lazy, CLVec::from([0u32]));
        CLVec::from([1usize]).for_each(&mut last, cl!(|at, last| last[0] = table[at]))?;
        Ok(last.to_vec()? == [919])
    },
    |inputs| {
        let mut counts = inputs.on_the_device.clone();
        let written = inputs.mean().for_each(
            &mut counts,
            cl!(|x, counts| {
                counts[x as usize].fetch_add(1);
            }),
        );
        let expected = Vec::from_iter((0..).zip(plain()).map(|(i, x)| x + 5 * u32::from(i < 1000)));
        match written {
            Ok(()) => Ok(counts.to_vec()? == expected),
            Err(error) if counts.to_vec().is_ok_and(|counts| counts != plain()) => {
                panic!("half written: {error}")
            }
            Err(error) => Err(error),
        }
    },
    // Large enough to be lent, or to be written without a copy.
    |_| Ok(CLVec::from(vec![3u32; 300_000]).sum()? == 900_000),
];

fn assert_right_or_clear(result: &Result<bool>, device: &Device, status: i32, context: &str) {
    match result {
        Ok(is_right) => assert!(is_right, "a wrong result: {context}"),
        Err(error) => {
            let message = error.to_string();
            let names_both =
                message.contains(device.name()) && message.contains(&status.to_string());
            assert!(matches!(error, Error::Driver { .. }) && names_both, "{message}: {context}");
        }
    }
}

/// Fails the first call of this name in each operation, then the second, and so on.
fn fail_in_turn(device: &Device, call: &str, count: usize, status: i32, manner: Manner) {
    let mut failures = 0;
    for (number, operation) in OPERATIONS.iter().enumerate() {
        assert_eq!(operation(&Inputs::new()), Ok(true));
        for skip in 0.. {
            let context =
                format!("operation {number}, {call} {skip} x {count}, {status}, {manner:?}");
            let inputs = Inputs::new();
            device.trim_pool();
            fail(call, (skip, count), status, manner);
            let result = operation(&inputs);
            device.trim_pool();
            let hits = heal();
            assert_right_or_clear(&result, device, status, &context);
            inputs.assert_intact(&context);
            let fallbacks = counters(device).fallbacks.get();
            assert_eq!(operation(&inputs), Ok(true), "afterwards: {context}");
            assert_eq!(counters(device).fallbacks.get(), fallbacks, "afterwards: {context}");
            failures += hits;
            if hits == 0 {
                break;
            }
        }
    }
    assert_ne!(failures, 0, "no operation calls {call}");
}

const COMMANDS: [&str; 5] = [
    "clEnqueueReadBuffer",
    "clEnqueueNDRangeKernel",
    "clEnqueueWriteBuffer",
    "clEnqueueCopyBuffer",
    "clEnqueueFillBuffer",
];

#[test]
fn each_call_is_refused() {
    behind_the_layer("drivers::each_call_is_refused", |device| {
        let others = ["clCreateBuffer", "clGetEventInfo", "clFlush", "clFinish"];
        for call in
            COMMANDS.into_iter().chain(others).chain(["clReleaseEvent", "clReleaseMemObject"])
        {
            fail_in_turn(device, call, 1, UNKNOWN, Manner::Refuse);
            fail_in_turn(device, call, ALWAYS, OUT_OF_MEMORY, Manner::Refuse);
        }
        fail_in_turn(device, "clSetKernelArg", 1, UNKNOWN, Manner::Refuse);
    });
}

#[test]
fn each_command_fails_after_it_was_accepted() {
    behind_the_layer("drivers::each_command_fails_after_it_was_accepted", |device| {
        for call in COMMANDS {
            fail_in_turn(device, call, 1, OUT_OF_MEMORY, Manner::Late);
            fail_in_turn(device, call, ALWAYS, UNKNOWN, Manner::Late);
        }
    });
}

#[test]
fn transfers_to_memory_of_its_own_fail() {
    behind_the_layer("drivers::transfers_to_memory_of_its_own_fail", |device| {
        let values = Vec::from_iter(0..5_000_000u32);
        for call in
            ["clEnqueueMapBuffer", "clWaitForEvents", "clEnqueueWriteBuffer", "clEnqueueReadBuffer"]
        {
            for count in [1, ALWAYS] {
                let discrete = pretend(device, |device| device.shares_host_memory = false);
                let source = CLVec::from(&values).to_device(&discrete);
                fail(call, (0, count), UNKNOWN, Manner::Late);
                let result = (&source + 0).to_vec().map(|copy| copy == values);
                assert_ne!(heal(), 0, "{call}");
                assert_right_or_clear(&result, device, UNKNOWN, call);
                assert!((&source + 0).to_vec().unwrap() == values, "{call}");
            }
        }
    });
}

#[test]
fn opening_and_building_fail() {
    behind_the_layer("drivers::opening_and_building_fail", |device| {
        let sum = |device: &Device| (CLVec::from([1, 2]).to_device(device) * 7).sum();
        let opening = ["clCreateContext", "clCreateCommandQueue", "clCreateProgramWithSource"];
        for call in opening.into_iter().chain([
            "clBuildProgram",
            "clCreateKernel",
            "clGetKernelWorkGroupInfo",
        ]) {
            let fresh = pretend(device, |_| {});
            let strict = fresh.with_fallback(Fallback::Deny);
            fail(call, (0, ALWAYS), UNKNOWN, Manner::Refuse);
            assert_eq!((sum(&fresh), counters(&fresh).fallbacks.get()), (Ok(21), 1), "{call}");
            let message = sum(&strict).unwrap_err().to_string();
            assert!(
                [device.name(), call, "-7777"].iter().all(|part| message.contains(part)),
                "{message}"
            );
            heal();
            assert_eq!(sum(&strict), Ok(21), "{call}");
        }
    });
}

#[test]
fn a_compiler_rejects_a_kernel() {
    behind_the_layer("drivers::a_compiler_rejects_a_kernel", |device| {
        for (log, said) in [("", "with no log"), ("internal error 17", "internal error 17")] {
            // SAFETY: no other thread of this process reads the environment meanwhile.
            unsafe { std::env::set_var("FAULTY_DRIVER_LOG", log) };
            let fresh = pretend(device, |_| {});
            let values = CLVec::from([1, 2]).to_device(&fresh.with_fallback(Fallback::Deny));
            fail("clBuildProgram", (0, ALWAYS), BUILD_FAILURE, Manner::Refuse);
            let message = values.sum().unwrap_err().to_string();
            heal();
            assert!(message.contains(device.name()) && message.contains(said), "{message}");
            assert_eq!(values.to_device(&fresh).sum(), Ok(3));
            assert_eq!(values.max(), Ok(Some(2)));
        }
    });
}

#[test]
fn a_lost_device_takes_only_what_it_alone_held() {
    behind_the_layer("drivers::a_lost_device_takes_only_what_it_alone_held", |device| {
        let inputs = Inputs::new();
        let uploaded = CLVec::from(vec![3u32; 300_000]).eval().unwrap();
        fail("*", (0, ALWAYS), LOST, Manner::Refuse);

        let only_there = &inputs.on_the_device;
        for error in [only_there.to_vec().unwrap_err(), only_there.sum().unwrap_err()] {
            let message = error.to_string();
            assert!(
                [device.name(), "only copy", "-36"].iter().all(|part| message.contains(part)),
                "{message}"
            );
        }
        assert_eq!(uploaded.sum(), Ok(900_000));
        assert_eq!((&inputs.on_the_host - &inputs.used_once).max(), Ok(Some(0)));
        drop((inputs, uploaded));
        device.trim_pool();
        assert_eq!(CLVec::range(0..5).sorted_by_key(|x| -x).to_vec().unwrap(), [4, 3, 2, 1, 0]);
    });
}

#[test]
fn a_driver_whose_failures_stick_takes_no_recipe_along() {
    behind_the_layer("drivers::a_driver_whose_failures_stick_takes_no_recipe_along", |device| {
        let as_nvidia = pretend(device, |device| device.failures_stick = true);
        let used_once = CLVec::from(plain()).to_device(&as_nvidia).map(|x| x + 1);
        assert_eq!(used_once.max(), Ok(Some(1000)));
        fail("clFinish", (0, ALWAYS), LOST, Manner::Refuse);
        assert!(used_once.eval().is_err());
        fail("*", (0, ALWAYS), LOST, Manner::Refuse);
        assert_eq!(used_once.min(), Ok(Some(1)));
    });
}

#[test]
fn the_host_takes_over_when_a_fault_cannot_be_asked_for() {
    behind_the_layer("drivers::the_host_takes_over_when_a_fault_cannot_be_asked_for", |_| {
        fail("clEnqueueReadBuffer", (0, ALWAYS), UNKNOWN, Manner::Refuse);
        assert_eq!(CLVec::from([2, 5]).map(|x| 100 / x).sum(), Ok(70));
    });
}

#[test]
fn what_follows_from_a_dropped_command_is_never_read() {
    behind_the_layer("drivers::what_follows_from_a_dropped_command_is_never_read", |_| {
        let step = |values: &CLVec<u32>| (values + 1).submit();
        let before = step(&CLVec::from(plain())).eval().unwrap();
        fail("clEnqueueNDRangeKernel", (0, 1), UNKNOWN, Manner::Late);
        let dropped = step(&before);
        let after = step(&dropped);
        for error in [
            after.to_vec().unwrap_err(),
            dropped.sum().unwrap_err(),
            step(&after).max().unwrap_err(),
        ] {
            assert!(error.to_string().contains("only copy"), "{error}");
        }
        assert_eq!(step(&before).max(), Ok(Some(1001)));
    });
}

#[test]
fn a_launch_that_nobody_asked_for_loses_nothing() {
    behind_the_layer("drivers::a_launch_that_nobody_asked_for_loses_nothing", |_| {
        for skip in 0..2 {
            let mut total = CLVec::from([0u32; 100]);
            fail("clEnqueueNDRangeKernel", (skip, 1), UNKNOWN, Manner::Late);
            (0..40).for_each(|round| total += &CLVec::from([round; 100]));
            assert_eq!((heal(), total.to_vec()), (1, Ok(vec![780; 100])));
        }
    });
}

#[test]
fn the_pool_is_emptied_before_anything_falls_back() {
    behind_the_layer("drivers::the_pool_is_emptied_before_anything_falls_back", |device| {
        let launch = "clEnqueueNDRangeKernel";
        for (call, manner) in
            [("clCreateBuffer", Manner::Refuse), (launch, Manner::Refuse), (launch, Manner::Late)]
        {
            device.trim_pool();
            drop(CLVec::repeat_n(1u32, 1 << 20).eval().unwrap());
            assert!(counters(device).bytes_held.get() >= 4 << 20);
            fail(call, (0, 1), OUT_OF_MEMORY, manner);
            assert_eq!((CLVec::range(0..100).sum(), heal()), (Ok(4950), 1));
            assert!(counters(device).bytes_held.get() < 1 << 20, "{call}");
            assert_eq!(counters(device).fallbacks.get(), 0, "{call}");
        }
    });
}

#[test]
fn a_slow_build_holds_up_no_other_thread() {
    behind_the_layer("drivers::a_slow_build_holds_up_no_other_thread", |_| {
        let values = CLVec::from([1, 2, 3]);
        assert_eq!(values.sum(), Ok(6));
        fail("clBuildProgram", (0, 1), 0, Manner::Hold);
        std::thread::scope(|scope| {
            let slow = scope.spawn(|| values.product());
            while hits() == 0 {
                std::thread::yield_now();
            }
            assert_eq!((values.sum(), values.max()), (Ok(6), Ok(Some(3))));
            assert!(!slow.is_finished());
            heal();
            assert_eq!(slow.join().unwrap(), Ok(6));
        });
    });
}

#[test]
fn a_producer_that_never_waits_is_made_to() {
    behind_the_layer("drivers::a_producer_that_never_waits_is_made_to", |device| {
        let mut counter = CLVec::from([0u32]).map(|x| x + 1).eval().unwrap();
        let before = counters(device).launches.get();
        fail("clWaitForEvents", (0, 1), 0, Manner::Hold);
        std::thread::scope(|scope| {
            let producer =
                scope.spawn(|| (1..5000).for_each(|_| counter = counter.map(|x| x + 1).submit()));
            while hits() == 0 && !producer.is_finished() {
                std::thread::yield_now();
            }
            let queued = counters(device).launches.get() - before;
            heal();
            assert!(queued <= 512, "{queued}");
        });
        assert_eq!(counter.to_vec().unwrap(), [5000]);
    });
}

#[test]
fn a_broken_platform_hides_no_other() {
    let names = || Vec::from_iter(Device::all().iter().map(|device| device.name().to_owned()));
    if is_child() {
        return println!("report: {:?} {:?}", names(), CLVec::from([1, 2]).sum());
    }
    let mut command = layered("drivers::a_broken_platform_hides_no_other");
    if opencl_device().is_some() {
        let said = report(command.env("FAULTY_DRIVER", "broken-platform").output().unwrap());
        assert_eq!(said, format!("{:?} Ok(3)", names()));
    }
}

#[test]
fn only_a_real_gpu_is_used_unasked() {
    if is_child() {
        let cluster = cl_collections::shard::Cluster::from_env().unwrap();
        let chosen = [Device::current().unwrap(), Device::find().best().unwrap()];
        assert!(chosen.iter().all(|device| cluster.devices() == std::slice::from_ref(device)));
        assert_eq!(Device::select("gpu").ok(), Some(chosen[0].clone()).filter(|it| !it.is_host()));
        return println!(
            "report: {}, {}",
            chosen[0].name(),
            Device::select("opencl").unwrap().name()
        );
    }
    let (cpu, gpu, accelerator) = (2, 4, 8);
    let poses = [
        (gpu, "Radeon", "Radeon"),
        (cpu, "Xeon", "host"),
        (accelerator, "Alveo", "host"),
        (accelerator, "Intel(R) FPGA Emulation Device", "host"),
        (cpu | gpu | accelerator, "Oclgrind Simulator", "host"),
        (gpu, "llvmpipe (LLVM 19.1.7, 256 bits)", "host"),
        (gpu, "Microsoft Basic Render Driver", "host"),
    ];
    for (types, name, default) in poses.into_iter().filter(|_| opencl_device().is_some()) {
        let mut command = layered("drivers::only_a_real_gpu_is_used_unasked");
        command.env_remove("CLVEC_DEVICE").env("FAULTY_DRIVER_DEVICE", format!("{types} {name}"));
        assert_eq!(report(command.output().unwrap()), format!("{default}, {name}"));
    }
}

#[test]
fn a_build_that_failed_is_tried_again() {
    behind_the_layer("drivers::a_build_that_failed_is_tried_again", |device| {
        let sum = || CLVec::from([1, 2]).to_device(&device.with_fallback(Fallback::Deny)).sum();
        fail("clBuildProgram", (0, ALWAYS), BUILD_FAILURE, Manner::Refuse);
        (0..100).for_each(|_| assert_says(sum(), &["rejected"]));
        heal();
        assert_eq!(sum(), Ok(3));
    });
}

#[test]
fn signals_during_builds_leave_no_trace() {
    extern "C" fn ignore(_: libc::c_int) {}
    let name = "drivers::signals_during_builds_leave_no_trace";
    if !is_child() {
        let cold = tempfile::tempdir().unwrap();
        let mut command = child(name);
        command.env("POCL_CACHE_DIR", cold.path()).env("CLVEC_CACHE_DIR", "/dev/null");
        return drop(report(command.output().unwrap()));
    }
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGINT, ignore as extern "C" fn(_) as libc::sighandler_t) };
    on_fresh_devices(|device| {
        let values = CLVec::from([1, 2]).to_device(device);
        let read = || ((&values * 7).sum(), (&values + 1).max());
        std::thread::scope(|scope| {
            let reader = scope.spawn(read);
            while !reader.is_finished() {
                // SAFETY: the signal goes to this process, which handles it.
                unsafe { libc::kill(libc::getpid(), libc::SIGINT) };
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        });
        assert_eq!(read(), (Ok(21), Ok(Some(3))));
    });
    println!("report: done");
}
