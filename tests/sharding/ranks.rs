//! Each test starts itself again under `mpirun`, on this machine alone.

use std::process::Command;

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;
use cl_collections::{Error, Result};

use crate::common::*;
use crate::files::bytes_of;

/// A hang becomes a failure.
const LONGEST_SECONDS: &str = "600";

fn mpirun(test: &str, ranks: usize) -> Command {
    let (program, mut command) = (child(&format!("ranks::{test}")), Command::new("mpirun"));
    command.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]);
    command.args(["--host", &format!("localhost:{ranks}"), "-n", &ranks.to_string()]);
    command
        .args(["--timeout", LONGEST_SECONDS])
        .arg(program.get_program())
        .args(program.get_args());
    command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let settings = [
        ("pml", "ob1"),
        ("btl", "self,vader"),
        ("oob_tcp_if_include", "lo"),
        ("mpi_yield_when_idle", "1"),
    ];
    command.envs(settings.map(|(name, value)| (format!("OMPI_MCA_{name}"), value)));
    command
}

/// What each rank printed after `report: `, in order of the text.
fn reports(command: &mut Command) -> Vec<String> {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));
    let mut reports = Vec::from_iter(
        text.split("report: ").skip(1).filter_map(|rest| Some(rest.split_once(';')?.0.to_owned())),
    );
    reports.sort();
    reports
}

/// The ranks take the test devices in turn.
fn on_ranks(test: &str, counts: &[usize], body: impl Fn(Cluster)) {
    if is_child() {
        let rank = Cluster::from_env().unwrap().rank();
        body(
            Cluster::from_env()
                .unwrap()
                .with_devices([devices()[(rank + 1) % devices().len()].clone()]),
        );
        return println!("report: {rank};");
    }
    for &count in counts {
        let expected = Vec::from_iter((0..count).map(|rank| rank.to_string()));
        assert_eq!(reports(&mut mpirun(test, count)), expected);
    }
}

#[test]
fn the_properties_hold() {
    on_ranks("the_properties_hold", &[1, 2, 4], |cluster| {
        // With two ranks, each has all devices, and most messages take many rounds.
        if cluster.ranks() == 2 {
            cl_collections::__private::limit_messages(1000);
            return crate::properties::check_all(&cluster.with_devices(devices().to_vec()));
        }
        crate::properties::check_all(&cluster);
    });
}

#[track_caller]
fn assert_blames<T: std::fmt::Debug>(
    cluster: &Cluster,
    result: Result<T>,
    culprit: usize,
    part: &str,
) {
    let names_it = matches!(result, Err(Error::Rank { rank, .. }) if rank == culprit);
    assert_eq!(names_it, cluster.rank() != culprit, "{result:?}");
    assert_says(result, &[part]);
    assert_eq!(cluster.split(CLVec::range(0..10)).sum(), Ok(45));
}

#[test]
fn an_error_on_one_rank_is_an_error_on_all() {
    on_ranks("an_error_on_one_rank_is_an_error_on_all", &[2, 4], |cluster| {
        for culprit in [0, cluster.ranks() - 1] {
            let is_culprit = cluster.rank() == culprit;
            let good = cluster.shards([vec![1; cluster.rank() + 2]]);
            let bad = cluster.shards([[1, i32::from(!is_culprit), 1]]).map(|x| 7 / x);
            let reads: [&dyn Fn() -> Result<()>; 7] = [
                &|| bad.sum().map(drop),
                &|| bad.inclusive_scan(|a, b| a + b).for_each_chunk(drop),
                &|| bad.sorted().to_vec().map(drop),
                &|| bad.zip(&good).reduce_by_key(|a, b| a + b).len().map(drop),
                &|| good.zip(&bad).to_vec().map(drop),
                &|| bad.histogram(0..9, 3).to_vec().map(drop),
                &|| bad.eval().map(drop),
            ];
            for read in reads {
                assert_blames(&cluster, read(), culprit, "division by zero");
            }

            let refuse =
                |_| if is_culprit { CLVec::from([1]).step_by(0).len().map(drop) } else { Ok(()) };
            let part = if is_culprit { "step_by" } else { "refused" };
            assert_blames(&cluster, good.try_for_each_chunk(refuse), culprit, part);

            let read = || good.for_each_chunk(|_| assert!(!is_culprit, "on purpose"));
            match std::panic::catch_unwind(std::panic::AssertUnwindSafe(read)) {
                Ok(result) => assert_says(result, &["panicked"]),
                Err(_) => assert!(is_culprit),
            }
        }
    });
}

#[test]
fn ranks_that_disagree_are_told() {
    on_ranks("ranks_that_disagree_are_told", &[2], |cluster| {
        let values = cluster.slice(&[1, 2, 3]);
        assert_says(cluster.split(vec![0; cluster.rank()]).sum(), &["same on all ranks"]);
        let astray =
            if cluster.rank() == 0 { values.sum().map(drop) } else { values.eval().map(drop) };
        assert_says(astray, &["not making the same calls"]);
        assert_says(values.try_for_each_chunk(|_| values.sum().map(drop)), &["one collection"]);
        assert_says(values.zip(&Cluster::new([]).slice(&[1])).len(), &["single process"]);
        assert_eq!(values.sum(), Ok(6));
    });
}

#[test]
fn a_rank_that_leaves_keeps_none_waiting() {
    on_ranks("a_rank_that_leaves_keeps_none_waiting", &[4], |cluster| {
        if cluster.rank() != 2 {
            for _ in 0..2 {
                assert_says(
                    cluster.slice(&[1, 2]).sum(),
                    &["rank 2 has stopped: its program has ended"],
                );
            }
        }
    });
}

#[test]
fn each_rank_reads_its_share_of_a_file() {
    on_ranks("each_rank_reads_its_share_of_a_file", &[4], |cluster| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("values.bin");
        if cluster.rank() != 1 {
            std::fs::write(&path, bytes_of(0..100)).unwrap();
        }
        assert_blames(&cluster, cluster.file::<u32>(&path).sum(), 1, "values.bin");

        std::fs::write(&path, bytes_of(0..100)).unwrap();
        let (mut own, first) = (Vec::new(), 25 * cluster.rank() as u32);
        cluster.file::<u32>(&path).for_each_chunk(|chunk| own.extend(chunk)).unwrap();
        assert_eq!(own, Vec::from_iter(first..first + 25));
    });
}

#[test]
fn the_ranks_of_a_machine_take_its_devices_in_turn() {
    if is_child() {
        let cluster = Cluster::mpi().unwrap();
        let alike = Device::find().matching(|info| info.name == cluster.devices()[0].name()).all();
        let index = alike.iter().position(|device| *device == cluster.devices()[0]).unwrap();
        return println!("report: {} has {index} of {};", cluster.rank(), alike.len());
    }
    if needs("PoCL", Device::select("pocl").is_ok()) {
        let mut command = mpirun("the_ranks_of_a_machine_take_its_devices_in_turn", 3);
        command.env("CLVEC_DEVICE", "pocl").env("POCL_DEVICES", "basic basic");
        assert_eq!(reports(&mut command), ["0 has 0 of 2", "1 has 1 of 2", "2 has 0 of 2"]);
    }
}

#[test]
#[ignore = "it takes 12 GiB"]
fn a_message_can_pass_two_gibibytes() {
    const LEN: usize = (1 << 31) + 1001;
    if !is_child() {
        let mut command = mpirun("a_message_can_pass_two_gibibytes", 2);
        return assert_eq!(reports(command.arg("--ignored")), ["done", "done"]);
    }
    let cluster = Cluster::mpi().unwrap().with_devices([]);
    let on_rank = |rank| {
        let len = if cluster.rank() == rank { LEN } else { 0 };
        cluster.shards([CLVec::range(0..len).map(cl!(|i| (i % 251) as u8))])
    };
    let equal = on_rank(0).zip(&on_rank(1)).filter(cl!(|(a, b)| a == b));
    assert_eq!(equal.len(), Ok(LEN));
    println!("report: done;");
}

#[test]
fn the_thread_that_initialised_mpi_finalises_it() {
    if is_child() {
        let on_another_thread = std::thread::spawn(|| Cluster::from_env()?.slice(&[1, 2, 3]).sum());
        return println!("report: {};", on_another_thread.join().unwrap().unwrap());
    }
    let mut command = mpirun("the_thread_that_initialised_mpi_finalises_it", 2);
    assert_eq!(reports(command.env("LD_PRELOAD", layer())), ["6", "6"]);
}

#[test]
fn ranks_share_out_the_cores() {
    if is_child() {
        let cluster = Cluster::from_env().unwrap();
        let chunks = (0..2).map(|_| vec![rayon::current_num_threads()]);
        let threads = cluster.with_devices([Device::host()]).chunks(chunks).max().unwrap().unwrap();
        return println!("report: {threads};");
    }
    let cores = std::thread::available_parallelism().unwrap().get();
    for report in reports(mpirun("ranks_share_out_the_cores", 2).env_remove("RAYON_NUM_THREADS")) {
        assert!(
            report.parse::<usize>().unwrap() <= cores.div_ceil(2) || cores == 1,
            "{report} of {cores}"
        );
    }
}
