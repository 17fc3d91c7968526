//! Times each workload on the chosen device, beside plain iterators and rayon, and ends with a
//! table of the ratios.
//!
//! `CLVEC_BENCH_LOG2` sets the length, which is 2^24 by default, and `CLVEC_BENCH_ROWS` lists the
//! rows to run, separated by commas.

mod workloads;

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};
use workloads::{Bench, Case};

const SAMPLES: usize = 10;

/// The median of the samples that Criterion keeps, in milliseconds, unless it skipped the case.
fn median(mut times: Vec<Duration>) -> Option<f64> {
    let samples = times.rchunks_exact_mut(SAMPLES).next()?;
    samples.sort();
    Some((samples[SAMPLES / 2 - 1] + samples[SAMPLES / 2]).as_secs_f64() * 500.0)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log2: u32 = std::env::var("CLVEC_BENCH_LOG2").map_or(Ok(24), |text| text.parse())?;
    let wanted = std::env::var("CLVEC_BENCH_ROWS").unwrap_or_default();
    let mut criterion = Criterion::default()
        .sample_size(SAMPLES)
        .nresamples(2000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    let (device, mut table) = (workloads::device()?, Vec::new());

    for (name, row) in workloads::rows() {
        if !wanted.is_empty() && wanted.split(',').all(|wanted| wanted != name) {
            continue;
        }
        let time = &mut |case: Case| {
            let mut group = criterion.benchmark_group(name);
            group
                .sampling_mode(SamplingMode::Flat)
                .throughput(Throughput::Elements(case.elements as u64));
            let [iterator, rayon] = case.plain;
            let medians = [("cl-collections", case.ours), rayon, iterator].map(|(who, run)| {
                let mut times = Vec::new();
                group.bench_function(who, |bencher| {
                    bencher.iter_custom(|runs| {
                        let start = Instant::now();
                        (0..runs).for_each(|_| run());
                        let elapsed = start.elapsed();
                        times.push(elapsed.div_f64(runs as f64));
                        elapsed
                    })
                });
                median(times)
            });
            if let [Some(ours), Some(rayon), _] = medians {
                table.push(format!("| {name} | {ours:.4} | {rayon:.4} | {:.2} |", rayon / ours));
            }
        };
        device.install(|| row(&mut Bench { len: 1 << log2, time }))?;
    }
    criterion.final_summary();
    println!("2^{log2} elements on {device}; rayon has {} threads\n", rayon::current_num_threads());
    println!("| Median ms | cl-collections | rayon | Speed against rayon |\n|---|--:|--:|--:|");
    println!("{}", table.join("\n"));
    Ok(())
}
