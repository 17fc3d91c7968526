//! What keeping a value, or not, must leave unchanged.

use cl_collections::Error;
use cl_collections::prelude::*;

use crate::common::*;

#[test]
fn a_second_sum_has_the_bits_of_the_first() {
    everywhere(|| {
        let kept = CLVec::<f32>::random(1, 300_007).filter(cl!(|x| x > 0.3));
        let [first, second, third] = [(); 3].map(|()| kept.sum().unwrap().to_bits());
        assert_eq!((second, third), (first, first));
    });
}

#[test]
fn a_value_that_cannot_be_kept_is_fused_again() {
    pretending(early_gpu, |_| {
        let bytes = CLVec::range(0..512u32).map(|x| x.cast::<u8>());
        assert_eq!(
            [(); 2].map(|()| bytes.map(|byte| byte.cast::<u32>()).sum()),
            [Ok(65_280), Ok(65_280)]
        );
    });
}

#[test]
fn a_running_top_k_lets_go_of_old_batches() {
    let first: std::sync::Arc<[u32]> = (0..100).collect();
    Device::host().install(|| {
        let mut best = CLVec::from(first.clone());
        for round in 1..50 {
            best = best.chain(&CLVec::from_iter(round..round + 100)).k_largest_by_key(2, |x| x);
        }
        assert_eq!(std::sync::Arc::strong_count(&first), 1);
        assert_eq!(best.to_vec().unwrap(), [148, 147]);
    });
}

#[test]
fn sorts_chained_through_their_keys_do_not_recurse() {
    let test = || {
        let indices = CLVec::range(0..3usize).to_device(&Device::host());
        let inverse = |key: CLVec<usize>, _| indices.sorted_by_key(cl!(|i| key[i]));
        let chain = || (0..5001).fold(CLVec::from([1, 2, 0]), inverse);
        assert_eq!(chain().to_vec().unwrap(), [2, 0, 1]);
        drop(chain());
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn repeated_gathers_stop_compiling() {
    on_fresh_devices(|device| {
        let (mut values, rotation) = (CLVec::from([1, 2, 3]), CLVec::from([1u32, 2, 0]));
        for _ in 0..31 {
            values = values.gather(&rotation);
            assert_eq!(values.sum().unwrap(), 6);
        }
        assert_eq!(values.to_vec().unwrap(), [2, 3, 1]);
        assert!(counters(device).kernels.get() <= 4);
    });
}

#[test]
fn segments_are_reduced_on_the_receivers_device() {
    on_fresh_devices(|device| {
        let values = CLVec::from([1, 2, 3]).to_device(&pretend(&Device::host(), |_| {}));
        let totals = values.reduce_segments(&CLVec::from([0, 2, 3]), 0, |a, b| a + b);
        assert_eq!((totals.to_vec().unwrap(), counters(device).passes.get()), (vec![3, 3], 0));
    });
}

#[test]
fn a_fault_before_a_write_leaves_its_destination() {
    everywhere(|| {
        let mut out = CLVec::from([0]);
        let indices = CLVec::from([0usize]).filter(cl!(|x| 10 / x > 0));
        let error = indices.for_each(&mut out, cl!(|i, out| out[i] = 1)).unwrap_err();
        assert!(matches!(error, Error::Fault { .. }));
        assert_eq!(out.to_vec(), Ok(vec![0]));
    });
}
