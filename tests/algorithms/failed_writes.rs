//! After a failed write, each element has its old value or one that was stored.

use cl_collections::prelude::*;
use cl_collections::{Error, Result};

use crate::common::everywhere;

#[track_caller]
fn assert_faults(result: Result<()>) {
    assert!(matches!(result, Err(Error::Fault { .. })), "{result:?}");
}

#[test]
fn a_fault_leaves_whole_elements_old_or_new() {
    let old = Vec::from_iter((0..100_000).map(|i| (i - 70_000, i64::from(i))));
    everywhere(|| {
        let sources =
            [CLVec::from(&old), CLVec::from(&old).map(|(x, y)| (x + 0, y)).eval().unwrap()];
        for mut values in sources {
            assert_faults(values.map_in_place(|(x, y)| (100 / x, -y)));
            for (now, &(x, y)) in itertools::zip_eq(values.to_vec().unwrap(), &old) {
                assert!(now == (x, y) || now == (100 / x, -y), "{now:?} from {x}");
            }
            values.set(0, (1, 2)).unwrap();
            assert_eq!(values.get(0), Ok(Some((1, 2))));
        }
    });
}

#[test]
fn a_fault_in_the_input_changes_nothing() {
    everywhere(|| {
        let quotients = || CLVec::from([0usize; 3]).map(|x| 1 / x);
        for input in [quotients(), quotients().submit(), quotients().inclusive_scan(|a, b| a + b)] {
            let mut target = CLVec::from([5, 6, 7]).eval().unwrap();
            assert_faults(input.for_each(&mut target, cl!(|i, out| out[i] = 0)));
            assert_faults(target.scatter(&input, &CLVec::from([0; 3])));
            assert_faults(target.scatter_reduce(&input, &CLVec::from([0; 3]), |a, b| a * b));
            assert_eq!(target.to_vec(), Ok(vec![5, 6, 7]));
        }
    });
}
