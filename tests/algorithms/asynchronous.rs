use cl_collections::FaultKind;
use cl_collections::prelude::*;

use crate::cases::*;
use crate::common::*;

#[test]
fn futures_are_awaited_on_another_thread_and_run_where_they_were_made() {
    on_fresh_devices(|device| {
        let futures = [1, 2, 3].map(|k| CLVec::range(0..1000).map(|x| x * k).eval_async());
        let results = std::thread::spawn(|| futures.map(pollster::block_on)).join().unwrap();
        assert_eq!(counters(device).passes.get(), 3);
        for (k, result) in (1..).zip(results) {
            assert_holds(&result.unwrap(), (0..1000).map(|x| x * k));
        }
        assert_eq!(counters(device).passes.get(), 3);
    });
}

#[test]
fn a_future_gives_the_fault() {
    everywhere(|| {
        let future = CLVec::from([1, 0]).map(|x| 6 / x).eval_async();
        assert_fault(pollster::block_on(future), FaultKind::DivisionByZero);
    });
}

#[test]
fn a_dropped_future_leaves_its_collection_readable() {
    everywhere(|| {
        let doubled = CLVec::range(0..1000).map(|x| x * 2);
        drop(doubled.eval_async());
        assert_holds(&doubled, (0..1000).map(|x| x * 2));
    });
}
