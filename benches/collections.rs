//! Times each workload on the chosen device, beside plain iterators and rayon.
//!
//! `CLVEC_BENCH_LOG2` sets the length, which is 2^24 by default.

mod workloads;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use workloads::{Bench, Case};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log2: u32 = std::env::var("CLVEC_BENCH_LOG2").map_or(Ok(24), |text| text.parse())?;
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let device = workloads::device()?;
    println!("device: {device}");

    for (name, row) in workloads::rows() {
        let time = &mut |case: Case| {
            let mut group = criterion.benchmark_group(name);
            group
                .sampling_mode(SamplingMode::Flat)
                .throughput(Throughput::Elements(case.elements as u64));
            for (who, run) in [(device.name(), case.ours)].into_iter().chain(case.plain) {
                group.bench_function(who, |bencher| bencher.iter(run));
            }
        };
        device.install(|| row(&mut Bench { len: 1 << log2, time }))?;
    }
    criterion.final_summary();
    Ok(())
}
