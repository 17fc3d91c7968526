use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind, Result};

use crate::common::*;
use crate::on_each_cluster;

#[test]
fn a_fault_in_one_shard_is_the_result() {
    on_each_cluster(|cluster| {
        let numbers = cluster.with_budget(1 << 16).split(CLVec::range(-5000..5000));
        let quotients = numbers.map(|x| 7 / x);
        let results = [
            quotients.sum().map(drop),
            quotients.inclusive_scan(|a, b| a + b).to_vec().map(drop),
            quotients.sorted().len().map(drop),
            quotients.histogram(0..4, 4).to_vec().map(drop),
            numbers.zip(&quotients).eval().map(drop),
        ];
        for result in results {
            let is_fault =
                matches!(result, Err(Error::Fault { kind: FaultKind::DivisionByZero, .. }));
            assert!(is_fault, "{result:?}");
        }
        assert_eq!(numbers.sum(), Ok(-5000));
    });
}

#[test]
fn chunks_are_read_once_and_only_as_far_as_needed() {
    on_each_cluster(|cluster| {
        let asked = AtomicUsize::new(0);
        let endless = std::iter::repeat_with(|| vec![asked.fetch_add(1, SeqCst) as u32; 10]);
        let (stream, mut seen) = (cluster.chunks(endless), 0);
        let stopped =
            stream.try_for_each_chunk(|chunk| -> Result<(), Box<dyn std::error::Error>> {
                assert_eq!(chunk, [seen; 10]);
                seen += 1;
                if seen == 20 { Err("enough".into()) } else { Ok(()) }
            });
        assert_eq!(stopped.unwrap_err().to_string(), "enough");
        assert!(asked.load(SeqCst) < 32, "{asked:?}");
        assert_says(stream.sum(), &["only once"]);
    });
}

#[test]
fn a_chunk_that_is_an_error_ends_the_read() {
    on_each_cluster(|cluster| {
        let chunks = [Ok(vec![1]), Err("the line dropped"), Ok(vec![2])];
        assert_says(
            cluster.try_chunks(chunks).inclusive_scan(|a, b| a + b).sum(),
            &["the line dropped"],
        );
    });
}

#[test]
fn a_panic_of_the_users_reaches_the_caller() {
    on_each_cluster(|cluster| {
        let catches = |read: &dyn Fn() -> Result<()>| {
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(read)).is_err()
        };
        let chunks = || (0..9).map(|n| if n < 5 { vec![n] } else { panic!("on purpose") });
        assert!(catches(&|| cluster.chunks(chunks()).sum().map(drop)));
        let endless = || cluster.chunks(std::iter::repeat(vec![1]));
        assert!(catches(&|| endless().for_each_chunk(|_| panic!("on purpose"))));
    });
}

#[test]
fn bad_arguments_are_errors() {
    on_each_cluster(|cluster| {
        let empty = cluster.slice::<u32>(&[]);
        assert_says(empty.histogram(0..1, 0).to_vec(), &["bins"]);
        assert_says(cluster.slice(&[9u32]).bincount(3).to_vec(), &["out of range"]);
        let deep = (0..100_000).fold(cluster.slice(&[1u32]), |values, _| values.map(|x| x));
        assert_says(deep.sum(), &["`eval`"]);
        let doubling = (0..100).fold(cluster.slice(&[1u32]), |x, _| x.zip(&x).map(|(a, b)| a + b));
        assert_says(doubling.sum(), &["`eval`"]);
        assert_says(cluster.split(CLVec::repeat_n(0u64, 1 << 60)).to_vec(), &["no room"]);
        assert_eq!(cluster.with_budget(0).slice(&[3, 1, 2]).sorted().to_vec(), Ok(vec![1, 2, 3]));
    });
}

#[test]
fn asking_for_the_length_keeps_an_iterators_chunks() {
    on_each_cluster(|cluster| {
        let chunks = || (0..5u32).map(|n| vec![n; n as usize]);
        let plain = || chunks().flatten();
        let stream = cluster.chunks(chunks());
        let large = stream.filter(cl!(|x| x > 2));
        assert_eq!((stream.is_empty(), large.is_empty()), (Ok(false), Ok(false)));
        assert_eq!(stream.filter(cl!(|x| x > 9)).is_empty(), Ok(true));
        assert_eq!(large.enumerate().len(), Ok(plain().filter(|&x| x > 2).count()));
        assert_eq!(stream.zip(&cluster.slice(&[0u8; 4])).len(), Ok(4));
        assert_eq!(stream.len(), Ok(plain().count()));
        assert_eq!(stream.to_vec(), Ok(plain().collect()));
        assert_says(stream.len(), &["only once"]);

        let endless = cluster.chunks(std::iter::repeat(vec![1u32]));
        assert_eq!(endless.is_empty(), Ok(false));
        let broken = cluster.try_chunks([Ok(vec![1]), Err("the line dropped")]);
        assert_says(broken.len(), &["the line dropped"]);
        assert_says(broken.sum(), &["the line dropped"]);
    });
}
