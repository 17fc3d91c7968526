//! A plain `CLVec` whose input does not fit its device.

use cl_collections::prelude::*;
use cl_collections::{Error, shard::Cluster};

use crate::common::*;

const LEN: u32 = 300_001;

/// Each column of `LEN` words is too large, whether or not the device shares the host's memory.
fn on_small_devices(test: impl Fn(&Device)) {
    for shares_host_memory in [false, true] {
        let small = |device: &mut Capabilities| {
            (device.largest_allocation, device.memory) = (1 << 20, 3 << 20);
            device.shares_host_memory &= shares_host_memory;
        };
        pretending(small, &test);
    }
}

fn plain() -> Vec<u32> {
    (0..LEN).map(|i| i.wrapping_mul(2_654_435_761) >> 8).collect()
}

#[test]
fn a_reduce_streams_with_fallback_denied() {
    on_small_devices(|device| {
        let (plain, values) = (plain(), CLVec::from(plain()));
        assert_eq!(values.sum(), Ok(plain.iter().sum()));
        let counters = device.counters();
        assert_eq!((counters.bytes_uploaded, counters.fallbacks), (4 * LEN as u64, 0));
        assert!(counters.most_bytes_held <= 3 << 18, "{counters:?}");

        let few = values.map(|x| x % 1000).filter(cl!(|x| x < 10));
        let plain_few = || plain.iter().map(|x| x % 1000).filter(|&x| x < 10);
        assert_eq!(few.count(), Ok(plain_few().count()));
        assert_eq!(few.reduce(|_, last| last), Ok(plain_few().next_back()));
        assert_eq!(few.filter(cl!(|x| x > 10)).max(), Ok(None));
    });
}

#[test]
fn streaming_changes_no_bit() {
    let floats = Vec::from_iter(plain().into_iter().map(|x| (x as f32).sqrt()));
    let sums = |values: CLVec<f32>| {
        [values.filter(cl!(|x| x > 9.0)).sum(), values.sum()].map(|sum| sum.unwrap().to_bits())
    };
    on_small_devices(|device| {
        let computed =
            CLVec::range(0..LEN).map(|i| ((i * 2_654_435_761) >> 8).cast::<f32>().sqrt());
        let in_one_launch = sums(computed);
        assert_eq!(device.counters().bytes_uploaded, 0);
        assert_eq!(sums(CLVec::from(&floats)), in_one_launch);
    });
}

#[test]
fn positions_zips_and_tables_stream_too() {
    on_small_devices(|_| {
        let (plain, values) = (plain(), CLVec::from(plain()));
        let wanted = plain[250_000];
        assert_eq!(
            values.position(cl!(|x| x == wanted)),
            Ok(plain.iter().position(|&x| x == wanted))
        );

        let (table, shorter) =
            (CLVec::from([3u32, 5]), CLVec::range(0..200_000u32).eval().unwrap());
        let products = values.zip(&shorter).map(cl!(|(x, i)| x * table[i as usize % 2] + i));
        let expected = plain.iter().zip(0..200_000).map(|(x, i)| x * [3, 5][i as usize % 2] + i);
        assert_eq!(products.sum(), Ok(expected.sum()));
    });
}

#[test]
fn columns_that_fit_one_by_one_stream_together() {
    on_small_devices(|_| {
        let rows = CLVec::from(vec![(1u32, 2u32, 3u32, 4u32); 250_000]);
        assert_eq!(rows.sum(), Ok((250_000, 500_000, 750_000, 1_000_000)));
    });
}

#[test]
fn a_fault_in_a_late_stretch_is_reported() {
    on_small_devices(|_| {
        let sum = CLVec::from_iter((0..LEN).rev()).map(|x| 1 / x).sum();
        assert!(matches!(sum, Err(Error::Fault { .. })), "{sum:?}");
    });
}

#[test]
fn what_is_read_out_of_order_does_not_stream() {
    on_small_devices(|_| {
        let reversed = CLVec::from(plain()).rev().reduce(|first, _| first);
        assert!(matches!(reversed, Err(Error::FallbackDenied { .. })), "{reversed:?}");
    });
}

#[test]
fn threads_of_the_pool_can_all_stream_at_once() {
    use rayon::prelude::*;
    on_small_devices(|device| {
        let (expected, values) = (plain().iter().sum(), CLVec::from(plain()).to_device(device));
        assert!((0..8).into_par_iter().all(|_| values.sum() == Ok(expected)));
    });
}

#[test]
fn a_sort_and_a_scan_pass_through_a_small_device() {
    on_small_devices(|device| {
        let (mut plain, cluster) = (plain(), Cluster::new([device.clone()]));
        let ours = cluster.split(plain.clone()).sorted().inclusive_scan(|_, last| last);
        plain.sort();
        assert_same(&ours.to_vec().unwrap(), &plain);
    });
}
