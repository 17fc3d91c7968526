use std::fs::{self, File};
use std::io::Write;

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;

use crate::common::*;
use crate::on_each_cluster;

pub fn bytes_of(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_ne_bytes).collect()
}

#[test]
fn a_file_is_read_in_order_and_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("välues 1.bin");
    fs::write(&path, bytes_of(0..30_000)).unwrap();
    on_each_cluster(|cluster| {
        let cluster = cluster.with_budget(1 << 16);
        let values = cluster.file::<u32>(&path);
        assert_eq!((values.len(), values.max()), (Ok(30_000), Ok(Some(29_999))));
        assert_same(&values.to_vec().unwrap(), &Vec::from_iter(0..30_000));
        assert_eq!(
            cluster.file::<[u32; 3]>(&path).to_vec().unwrap()[9999],
            [29_997, 29_998, 29_999]
        );
    });
}

#[test]
fn a_bad_file_says_what_is_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("values.bin");
    on_each_cluster(|cluster| {
        let open = || cluster.with_budget(1 << 12).file::<u32>(&path);
        assert_says(open().sum(), &["values.bin"]);
        assert_says(cluster.file::<u32>(folder.path()).sum(), &["not a regular file"]);
        fs::write(&path, []).unwrap();
        assert_eq!(open().sum(), Ok(0));
        fs::write(&path, [0; 4001]).unwrap();
        assert_says(open().sum(), &["4001 bytes are not a whole number of elements of 4 bytes"]);

        fs::write(&path, [0; 4000]).unwrap();
        let opened = open();
        File::options().write(true).open(&path).unwrap().set_len(3000).unwrap();
        assert_says(opened.sum(), &["cut short since it had 4000 bytes"]);
        fs::remove_file(&path).unwrap();
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_of_ten_budgets_is_read_within_the_budget() {
    const BUDGET: usize = 48 << 20;
    const BLOCKS: u32 = (10 * BUDGET / 4000) as u32;
    let resident = || status_bytes("VmRSS:").unwrap();
    let folder = tempfile::tempdir().unwrap();
    if !is_child() {
        let (path, block) = (folder.path().join("large.bin"), bytes_of(0..1000));
        let mut file = std::io::BufWriter::new(File::create(&path).unwrap());
        (0..BLOCKS).for_each(|_| file.write_all(&block).unwrap());
        file.flush().unwrap();
        for crew in 0..crate::crews().len() {
            let mut command = child("files::a_file_of_ten_budgets_is_read_within_the_budget");
            command.env("CLVEC_TEST_FILE", &path).env("CLVEC_TEST_CREW", crew.to_string());
            announce(&report(command.output().unwrap()));
        }
        return;
    }

    let crew: usize = std::env::var("CLVEC_TEST_CREW").unwrap().parse().unwrap();
    let cluster = Cluster::new(crate::crews().swap_remove(crew)).with_budget(BUDGET);
    let read = |values: cl_collections::shard::ShardedVec<u32>| {
        let (small, mut last) = (values.filter(cl!(|x| x < 900)), 0);
        let totals = small.inclusive_scan(|a, b| a + b);
        totals.for_each_chunk(|chunk| last = chunk[chunk.len() - 1]).unwrap();
        (small.sum().unwrap(), last)
    };
    // A driver's compiler takes far more than the budget, but only once.
    for device in cluster.devices() {
        for len in [1000, 200_000, 3_000_000] {
            read(
                cluster
                    .with_devices([device.clone()])
                    .split(CLVec::from_iter((0..len).map(|x| x % 1000))),
            );
        }
        device.trim_pool();
    }
    #[cfg(target_env = "gnu")]
    // SAFETY: it has no conditions.
    unsafe {
        libc::malloc_trim(0)
    };
    // Some sandboxes cannot reset the peak, so it is sampled.
    let (before, mut peak) = (resident(), 0);
    let sums = std::thread::scope(|scope| {
        let reader = scope.spawn(|| read(cluster.file(std::env::var("CLVEC_TEST_FILE").unwrap())));
        while !reader.is_finished() {
            peak = peak.max(resident().saturating_sub(before));
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        reader.join().unwrap()
    });
    let expected = (0..900).sum::<u32>().wrapping_mul(BLOCKS);
    assert_eq!(sums, (expected, expected));
    let is_apart =
        |device: &&Device| capabilities(device).is_some_and(|device| !device.shares_host_memory);
    let held =
        cluster.devices().iter().filter(is_apart).map(|device| device.counters().most_bytes_held);
    let peak = peak + held.sum::<u64>() as usize;
    assert!(peak <= BUDGET + BUDGET / 5, "{peak} bytes on {cluster:?}");
    println!("report: {} of {} MiB on {:?}", peak >> 20, BUDGET >> 20, cluster.devices());
}

#[test]
fn a_file_that_has_changed_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let (path, other) = (folder.path().join("values.bin"), folder.path().join("other.bin"));
    let rewrite = || fs::write(&path, bytes_of(1000..2000)).unwrap();
    let append = || File::options().append(true).open(&path).unwrap().write_all(&[1; 4]).unwrap();
    let rewrite_keeping_the_time = || {
        let written = fs::metadata(&path).unwrap().modified().unwrap();
        rewrite();
        File::options().write(true).open(&path).unwrap().set_modified(written).unwrap();
    };
    let changes: [&dyn Fn(); 3] = [&rewrite, &append, &rewrite_keeping_the_time];
    on_each_cluster(|cluster| {
        let open = || {
            fs::write(&path, bytes_of(0..1000)).unwrap();
            cluster.with_budget(1 << 10).file::<u32>(&path)
        };
        for change in &changes[..if cfg!(unix) { 3 } else { 2 }] {
            let values = open();
            assert_eq!(values.sum(), Ok((0..1000).sum()));
            change();
            assert_says(values.sum(), &["values.bin", "has changed"]);
            assert_says(values.len(), &["has changed"]);
        }
        let mut once = Some(append);
        let read = open().for_each_chunk(|_| once.take().into_iter().for_each(|change| change()));
        assert_says(read, &["has changed"]);

        // The file that was opened stays as it was.
        let values = open();
        fs::write(&other, [0; 8]).unwrap();
        fs::rename(&other, &path).unwrap();
        assert_eq!(values.sum(), Ok((0..1000).sum()));
    });
}
