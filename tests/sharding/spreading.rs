//! Several devices, and what stays on them.

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;

use crate::common::*;

#[test]
fn every_device_takes_part_and_order_is_kept() {
    let crew = Vec::from_iter(
        devices().iter().chain([&Device::host()]).map(|device| pretend(device, |_| {})),
    );
    let cluster = Cluster::new(crew.clone()).with_budget(1 << 20);
    let (doubled, mut next) = (cluster.split(CLVec::range(0..2_000_000u32)).map(|x| x * 2), 0);
    let check = |chunk: Vec<u32>| {
        assert!(chunk.iter().copied().eq((next..).map(|x| x * 2).take(chunk.len())));
        next += chunk.len() as u32;
    };
    doubled.for_each_chunk(check).unwrap();
    assert_eq!(next, 2_000_000);
    let visited = Vec::from_iter(crew.iter().map(|device| counters(device).elements_visited.get()));
    assert!(!visited.contains(&0) && visited.iter().sum::<u64>() == 2_000_000, "{visited:?}");
}

#[test]
fn equal_devices_give_the_same_bits_whichever_is_faster() {
    let values = Vec::from_iter((0..500_000).map(|i| (i as f32).sqrt()));
    on_fresh_devices(|device| {
        let cluster = Cluster::new([device.clone(), pretend(device, |_| {})]).with_budget(1 << 18);
        let sums = [(); 30].map(|()| cluster.slice(&values).sum().unwrap().to_bits());
        assert_eq!(sums, [sums[0]; 30]);
    });
}

#[test]
fn what_eval_keeps_is_not_uploaded_again() {
    pretending(
        |device| device.shares_host_memory = false,
        |device| {
            let (values, uploaded) = (vec![2u32; 100_000], || device.counters().bytes_uploaded);
            let cluster = Cluster::new([device.clone()]);
            let [fits, spills] = [1 << 20, 1 << 18].map(|budget| cluster.with_budget(budget));

            let (a, b) = (fits.slice(&values).eval().unwrap(), fits.slice(&values).map(|x| x + 1));
            let (b, before) = (b.eval().unwrap(), device.counters());
            assert_eq!(a.zip(&b).map(|(a, b)| a * b).sum(), Ok(600_000));
            assert_eq!(uploaded(), before.bytes_uploaded);
            assert!(device.counters().bytes_downloaded < before.bytes_downloaded + 1000);

            let (partly, before) = (spills.slice(&values).eval().unwrap(), uploaded());
            assert_eq!(partly.sum(), Ok(200_000));
            assert!((400_000 - (1 << 17)..400_000).contains(&(uploaded() - before)));
        },
    );
}

#[test]
fn data_on_a_device_outside_the_cluster_is_fetched() {
    pretending(
        |_| {},
        |device| {
            let there = CLVec::range(0..1000u32).eval().unwrap();
            let launches = device.counters().launches;
            assert_eq!(Cluster::new([]).split(there).map(|x| x + 1).sum(), Ok(500_500));
            assert_eq!(device.counters().launches, launches);
        },
    );
}

#[test]
fn a_key_that_devices_round_differently_sorts_as_on_one() {
    for device in devices() {
        on(device, || {
            let (values, cluster) = (CLVec::<f32>::random(1, 5000), Cluster::new([device.clone()]));
            let key = |x: cl_collections::Val<f32>| ((x * 90.0).sin() * 4_375_850.0).fract();
            let ours = cluster.with_budget(1 << 16).split(values.clone()).sorted_by_key(key);
            assert_same(&ours.to_vec().unwrap(), &values.sorted_by_key(key).to_vec().unwrap());
        });
    }
}

#[test]
fn many_short_chunks_and_many_buckets_are_merged_in_rounds() {
    let mut plain =
        Vec::from_iter((0..20_000u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 22, i)));
    for budget in [1 << 13, 1 << 20] {
        let cluster = Cluster::new([]).with_budget(budget);
        let chunks = || cluster.chunks(plain.chunks(7));
        let sorted = chunks().sorted_by_key(|(key, _)| key).to_vec().unwrap();
        let last = chunks().map(|(_, i)| (0u8, i)).reduce_by_key(|_, last| last).to_vec();
        assert_eq!(last, Ok(vec![(0, plain[plain.len() - 1].1)]));
        plain.sort_by_key(|&(key, _)| key);
        assert_same(&sorted, &plain);
        plain.reverse();
    }
}

#[test]
fn a_lazy_sort_is_computed_once_and_what_is_on_a_device_is_still_cut() {
    on_fresh_devices(|device| {
        let cluster = Cluster::new([device.clone(), Device::host()]).with_budget(1 << 16);
        let sorted = CLVec::range(0..50_000).map(|x| -x).sorted();
        let (mut all, mut longest) = (Vec::new(), 0);
        let collect = |chunk: Vec<i32>| {
            longest = longest.max(chunk.len());
            all.extend(chunk);
        };
        cluster.split(sorted).for_each_chunk(collect).unwrap();
        assert!(all.into_iter().eq(-49_999..=0) && longest < 1 << 12, "{longest}");
        assert!(counters(device).elements_visited.get() <= 8 * 50_000);
    });
}

#[test]
fn the_environment_chooses_the_cluster() {
    if is_child() {
        let names = Cluster::from_env().map(|cluster| format!("{:?}", cluster.devices()));
        return println!("report: {}", names.unwrap_or_else(|error| error.to_string()));
    }
    let under = |variables: &[(&str, &str)]| {
        let mut command = child("spreading::the_environment_chooses_the_cluster");
        report(command.env("CLVEC_DEVICE", "host").envs(variables.to_vec()).output().unwrap())
    };
    let said = |variable, value| under(&[(variable, value)]);
    assert_eq!(said("CLVEC_DEVICES", ""), r#"[Device("host")]"#);
    assert_eq!(said("CLVEC_DEVICES", "host, HOST"), r#"[Device("host"), Device("host")]"#);
    assert!(said("CLVEC_DEVICES", "host,abacus").contains("no device matches `abacus`"));
    // A batch script is one process, however many tasks its job may start.
    assert_eq!(under(&[("SLURM_NTASKS", "4"), ("SLURM_PROCID", "0")]), r#"[Device("host")]"#);
    assert_eq!(said("SLURM_STEP_NUM_TASKS", "1"), r#"[Device("host")]"#);
    assert!(said("SLURM_STEP_NUM_TASKS", "4").contains("SLURM_STEP_NUM_TASKS is `4`"));
    if cfg!(not(feature = "mpi")) {
        assert!(said("OMPI_COMM_WORLD_SIZE", "4").contains("`mpi` feature"));
        for rank in ["PMIX_RANK", "PMI_RANK", "PALS_RANKID"] {
            assert!(said(rank, "0").contains("`mpi` feature"));
            assert!(under(&[(rank, "0"), ("SLURM_NTASKS", "4")]).contains("`mpi` feature"));
            assert_eq!(under(&[(rank, "0"), ("SLURM_NTASKS", "1")]), r#"[Device("host")]"#);
        }
    }
}

#[test]
fn a_join_of_many_budgets_keeps_its_device_within_the_budget() {
    const BUDGET: usize = 1 << 20;
    pretending(
        |device| device.shares_host_memory = false,
        |device| {
            let cluster = Cluster::new([device.clone()]).with_budget(BUDGET);
            let side = |len| cluster.split(CLVec::range(0..len)).map(|i| (i % 50_000 * 7919, 1u32));
            assert_eq!(side(200_000u32).inner_join(&side(150_000)).count(), Ok(600_000));
            assert!(device.counters().most_bytes_held <= BUDGET as u64, "{:?}", device.counters());
        },
    );
}
