//! Our column of the table that `benches/peers/compare` prints: `[--log2 N] [ROW...]` gives a line
//! of row, implementation, device and median milliseconds for each row, timed as the peers are.
//! `--forms teams` keeps groups from waiting for each other, and `--forms portable` hides the teams too.

mod workloads;

use std::time::{Duration, Instant};

use workloads::{Bench, Case};

const MOST_RUNS: usize = 51;
const TIME_PER_ROW: Duration = Duration::from_millis(500);

fn median(run: &dyn Fn()) -> Duration {
    run();
    let (mut times, row_start) = (Vec::new(), Instant::now());
    while times.is_empty() || (times.len() < MOST_RUNS && row_start.elapsed() < TIME_PER_ROW) {
        let start = Instant::now();
        run();
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut log2, mut wanted) = (28u32, Vec::new());
    let mut device = workloads::device()?;
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--log2" => log2 = arguments.next().ok_or("--log2 needs a number")?.parse()?,
            "--forms" => {
                let has_teams =
                    arguments.next().ok_or("--forms needs `teams` or `portable`")? == "teams";
                device = cl_collections::__private::testing::pretend(&device, |it| {
                    (it.groups_can_wait, it.teams) = (false, it.teams.filter(|_| has_teams));
                });
            }
            "--bench" => {}
            _ => wanted.push(argument),
        }
    }

    for (name, row) in workloads::rows()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|row| row == name))
    {
        let time = &mut |case: Case| {
            println!(
                "{name}\tcl-collections\t{}\t{:.6}",
                device.name(),
                median(case.ours).as_secs_f64() * 1e3
            );
        };
        device.install(|| row(&mut Bench { len: 1 << log2, time }))?;
    }
    Ok(())
}
