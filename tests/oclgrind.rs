//! Runs every primitive under Oclgrind, which sees the races and stray accesses that a real device
//! may forgive.

mod common;

use std::io::ErrorKind;
use std::process::Command;

use cl_collections::Fallback;
use cl_collections::prelude::*;
use common::*;
use itertools::Itertools;

/// A few tiles and a part of one.
const LEN: u32 = 9001;

/// Oclgrind can track a small buffer by the size of an earlier use, and then takes the rest for
/// uninitialized. Writing whole buffers into the pool sets that right for the partial results.
fn fill_the_pool() {
    drop([0; 4].map(|zero: u32| CLVec::from(vec![zero; 1024]).eval().unwrap()));
}

fn check_primitives() {
    let values = Vec::from_iter((0..LEN).map(|i| i.wrapping_mul(0x9e37_79b9) >> 16));
    let (clvec, plain) = (CLVec::from(&values), || values.iter().copied());
    let check = |actual: CLVec<u32>, expected: Vec<u32>| {
        assert_same(&actual.to_vec().unwrap(), &expected);
    };

    check(clvec.map(|x| x + 1), plain().map(|x| x + 1).collect());
    assert_eq!(clvec.sum().unwrap(), plain().sum::<u32>());

    let sums = plain().scan(0, |sum, x| {
        *sum += x;
        Some(*sum)
    });
    check(clvec.inclusive_scan(|a, b| a + b), sums.collect());

    // Floats are grouped in another way. These sums are exact.
    let ones = clvec.map(|x| (x % 2).cast::<f32>()).inclusive_scan(|a, b| a + b);
    let counts = plain().scan(0, |count, x| {
        *count += x % 2;
        Some(*count)
    });
    check(ones.map(|count| count.cast::<u32>()), counts.collect());

    let odd = || clvec.filter(cl!(|x| x % 2 == 1));
    check(odd(), plain().filter(|x| x % 2 == 1).collect());
    assert_eq!(odd().max().unwrap(), plain().filter(|x| x % 2 == 1).max());

    // The second number of bins does not fit in local memory.
    for bins in [16, 20_000] {
        let mut counts = vec![0; bins];
        plain().for_each(|x| counts[x as usize % bins] += 1);
        assert_same(&clvec.map(|x| x % bins as u32).bincount(bins).to_vec().unwrap(), &counts);
    }

    let mut sums = [0u64; 5];
    plain().for_each(|x| sums[x as usize % 5] += u64::from(x) << 20);
    fill_the_pool();
    let by_key = clvec.map(|x| (x % 5, x.cast::<u64>() << 20)).reduce_by_key(|a, b| a + b);
    assert_same(&by_key.to_vec().unwrap(), &Vec::from_iter((0..).zip(sums)));

    let mut sorted = values.clone();
    sorted.sort();
    check(clvec.sorted(), sorted);

    let mut few = values[..300].to_vec();
    few.sort();
    check(clvec.take(300).sorted(), few);

    let (even, rest) = clvec.partition(cl!(|x| x % 2 == 0));
    check(even, plain().filter(|x| x % 2 == 0).collect());
    check(rest, plain().filter(|x| x % 2 == 1).collect());

    // The second read stores the elements in the pass of its reduces.
    let doubled = clvec.map(|x| x * 2);
    assert_eq!(doubled.min().unwrap(), plain().map(|x| x * 2).min());
    fill_the_pool();
    let totals = doubled.lazy_sum().zip(&doubled.lazy_max()).get().unwrap();
    assert_eq!(totals, (plain().map(|x| x * 2).sum(), plain().map(|x| x * 2).max()));
    check(doubled, plain().map(|x| x * 2).collect());

    let mut out = (CLVec::repeat_n(0u32, values.len()), CLVec::from([0u32]));
    let write = clvec.enumerate().for_each(
        &mut out,
        cl!(|(i, x), (reversed, total)| {
            reversed[LEN as usize - 1 - i] = x;
            total[0].fetch_add(x);
        }),
    );
    write.unwrap();
    check(out.0, plain().rev().collect());
    check(out.1, vec![plain().sum()]);

    fill_the_pool();
    assert_eq!(clvec.reduce(|_, last| last).unwrap(), plain().last());

    // Costly producers, one with large angles.
    let large = clvec.map(|x| (x.cast::<f32>() * 1.001).cos());
    assert!(large.max().unwrap() <= Some(1.0));
    check(
        clvec.map(|x| x / 3).filter(cl!(|x| x < 99)),
        plain().map(|x| x / 3).filter(|&x| x < 99).collect(),
    );
}

/// Each is just large enough for its form, and has a tile that is cut short.
fn check_arrays() {
    let value = |i: usize| (i as u32).wrapping_mul(0x9e37_79b9) >> 20;
    let array = |shape: [usize; 2]| {
        CLVec::from(Vec::from_iter((0..shape[0] * shape[1]).map(value))).reshape(shape)
    };
    let check = |actual: CLVec<u32>, expected: &dyn Fn(usize) -> u32| {
        fill_the_pool();
        let actual = actual.to_vec().unwrap();
        assert_same(&actual, &Vec::from_iter((0..actual.len()).map(expected)));
    };
    let total = |indices: &mut dyn Iterator<Item = usize>| indices.map(value).sum::<u32>();

    let large = array([132, 132]);
    check(large.t().flatten(), &|i| value(i % 132 * 132 + i / 132));
    let stencil = large.stencil([2, 2], cl!(|w| w[[0, 0]] + w[[1, 1]] + w[[0, 1]]));
    check(stencil.flatten(), &|i| total(&mut [0, 1, 133].into_iter().map(|tap| i + i / 131 + tap)));
    check(large.sum_axis(0).flatten(), &|i| total(&mut (i..132 * 132).step_by(132)));
    check(array([1, 17_001]).reduce_axis(1, |_, last| last).flatten(), &|_| value(17_000));

    let small = array([9, 301]);
    let relative = &small + &small.sum_axis(1).insert_axis(1);
    check(relative.flatten(), &|i| value(i) + total(&mut (i / 301 * 301..).take(301)));
    check(small.scan_axis(0, |a, b| a + b).flatten(), &|i| total(&mut (i % 301..=i).step_by(301)));
    let offsets = [1, 5, 5, 2500, 2600];
    let segments = small.flatten().reduce_segments(&CLVec::from(offsets), 0, |a, b| a + b);
    check(segments, &|i| total(&mut (offsets[i]..offsets[i + 1])));

    let thin = array([33, 19]);
    check(thin.dot(&thin.t()).flatten(), &|i| {
        (0..19).map(|k| value(i / 33 * 19 + k) * value(i % 33 * 19 + k)).sum()
    });
}

fn check_queries() {
    let values = Vec::from_iter((0..4500u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 8));
    let (ours, plain) = (CLVec::from(&values), || values.iter().copied());
    let check = |actual: CLVec<u32>, expected: &mut dyn Iterator<Item = u32>| {
        fill_the_pool();
        assert_same(&actual.to_vec().unwrap(), &Vec::from_iter(expected));
    };

    let in_order = CLVec::from_iter(plain().sorted());
    check(ours.sorted_by(cl!(|a, b| b.cmp(&a))), &mut plain().sorted().rev());
    check(
        in_order.merge(&in_order.take(99)),
        &mut plain().sorted().merge(plain().sorted().take(99)),
    );
    let segments = ours.take(300).sorted_segments(&CLVec::from([0u32, 100, 130, 300]));
    check(
        segments,
        &mut [0..100, 100..130, 130..300]
            .into_iter()
            .flat_map(|it| values[it].iter().copied().sorted()),
    );
    check(
        ours.take(1500).flat_map(cl!(|x| 0..x % 3)),
        &mut plain().take(1500).flat_map(|x| 0..x % 3),
    );
    let last = ours.map(|x| (x % 5, x)).reduce_by_key(|_, last| last).unzip().1;
    check(last, &mut (0..5).filter_map(|key| plain().rfind(|x| x % 5 == key)));

    let (few, key) = (ours.take(300).map(|x| (x % 97 * 100_003, x)), |x: u32| x % 97);
    check(few.unzip().0.unique(), &mut plain().take(300).map(|x| key(x) * 100_003).unique());
    let matches = |x| plain().take(300).filter(move |&other| key(other) == key(x));
    check(
        few.take(50).inner_join(&few).map(|(_, (_, w))| w),
        &mut plain().take(50).flat_map(matches),
    );
}

fn check_under_oclgrind(test: &str, kind: DeviceKind, check: fn()) {
    if is_child() {
        let simulator = Device::select("oclgrind").unwrap().with_fallback(Fallback::Deny);
        let device = pretend(&simulator, |device| {
            (device.kind, device.compute_units) = (kind, 2);
            // Oclgrind takes what 1.2's `clEnqueueFillBuffer` wrote for uninitialized.
            device.version = (1, 1);
        });
        on(&device, check);
        return println!("report: {}", counters(&device).launches.get());
    }
    let cache = tempfile::tempdir().unwrap();
    let output = Command::new("oclgrind")
        .args(["--data-races", "--uninitialized", "--check-api"])
        // With optimization it stores `undef` ahead of each vector, reports that, and crashes.
        // It also lacks the intrinsic that inlining makes of `restrict` and of a returned struct.
        .args(["--build-options", "-cl-opt-disable -Drestrict= -Dalways_inline="])
        .arg(std::env::current_exe().unwrap())
        .args([test, "--exact", "--nocapture"])
        .env("CLVEC_TEST_CHILD", "1")
        .env("CLVEC_CACHE_DIR", cache.path())
        .output();
    let is_missing = output.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    if !needs("oclgrind", !is_missing) {
        let wanted = std::env::var("CLVEC_TEST_DEVICES").unwrap_or_default().to_lowercase();
        assert!(!wanted.contains("pocl"), "the full suite needs oclgrind; `tests/run` installs it");
        return;
    }
    let output = output.unwrap();
    let findings = String::from_utf8_lossy(&output.stderr);
    // Its compiler counts warnings there too, whatever the options say.
    let is_tally = |line: &str| line.contains(" warning") && line.ends_with(" generated.");
    assert!(findings.lines().all(is_tally), "{findings:.6000}");
    assert_ne!(report(output), "0", "nothing ran on the simulator");
}

#[test]
fn a_cpus_kernels_are_clean() {
    check_under_oclgrind("a_cpus_kernels_are_clean", DeviceKind::Cpu, check_primitives);
}

#[test]
fn a_gpus_kernels_are_clean() {
    check_under_oclgrind("a_gpus_kernels_are_clean", DeviceKind::DiscreteGpu, check_primitives);
}

#[test]
fn the_kernels_of_arrays_are_clean() {
    check_under_oclgrind("the_kernels_of_arrays_are_clean", DeviceKind::DiscreteGpu, check_arrays);
}

#[test]
fn the_kernels_of_queries_are_clean() {
    check_under_oclgrind(
        "the_kernels_of_queries_are_clean",
        DeviceKind::DiscreteGpu,
        check_queries,
    );
}

#[cfg(feature = "fft")]
#[test]
fn fourier_passes_are_clean() {
    check_under_oclgrind("fourier_passes_are_clean", DeviceKind::DiscreteGpu, || {
        for shape in [[3, 768, 1], [1, 320, 19]] {
            let ones = CLArray::from_elem(shape, num_complex::Complex32::ONE);
            let back = ones.eval().unwrap().fft_axis(1).ifft_axis(1).to_vec().unwrap();
            assert!(back.iter().all(|z| (z - 1.0).norm() < 1e-4));
        }
    });
}
