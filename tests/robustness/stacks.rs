//! Long chains, on a thread with little stack.

use cl_collections::prelude::*;
use cl_collections::shard::Cluster;

use crate::common::*;

/// In a process of its own, where that thread is also the first to use a device.
fn on_a_small_stack(name: &str, test: impl Fn(&Device) + Send + Sync) {
    alone(name, || {
        std::thread::scope(|scope| {
            let small = std::thread::Builder::new().stack_size(64 << 10);
            small.spawn_scoped(scope, || on_fresh_devices(&test)).unwrap();
        });
    });
}

#[test]
fn long_chains_are_read_explained_and_dropped() {
    on_a_small_stack("stacks::long_chains_are_read_explained_and_dropped", |device| {
        let steps: [fn(CLVec<u32>) -> CLVec<u32>; 3] = [
            |values| values.map(|x| x + 1),
            |values| values.rev().map(|x| x + 1).rev(),
            |values| values.zip(&CLVec::repeat_n(1u32, 2)).map(|(a, b)| a + b),
        ];
        for step in steps {
            let chain = |len| (0..len).fold(CLVec::from([1, 2]), |values, _| step(values));
            assert!(chain(127).explain().contains("step 1"));
            assert_eq!(chain(127).to_vec(), Ok(vec![128, 129]));
            drop(chain(5000));
        }
        let chain = (0..127).fold(CLVec::from([1, 2]), |values, _| values.map(|x| x + 1));
        assert_eq!(Cluster::new([device.clone()]).split(chain).to_vec(), Ok(vec![128, 129]));
    });
}

#[test]
fn the_longest_sharded_chain_is_read_and_dropped() {
    on_a_small_stack("stacks::the_longest_sharded_chain_is_read_and_dropped", |device| {
        let source = Cluster::new([device.clone()]).slice(&[1u32, 2]);
        drop((0..256).fold(source.clone(), |values, _| values.sorted()));
        let chain = (0..256).fold(source, |values, _| values.map(|x| x + 1));
        assert_eq!((chain.to_vec(), chain.len()), (Ok(vec![257, 258]), Ok(2)));
    });
}
