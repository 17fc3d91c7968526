//! What an expansion drops or replaces must not look unused.
#![deny(unused)]

use std::{cmp, mem};

use cl_collections::prelude::*;

use crate::common::everywhere;

#[test]
fn names_that_only_a_message_or_a_replaced_call_uses() {
    let (name, limit, bounds) = (String::from("input"), 10, (0, 9));
    everywhere(|| {
        let ordered = CLVec::from([(1, 2), (4, 3)]).map(cl!(|(mut a, mut b)| {
            let (sum, difference, product) = (a + b, a - b, a * b);
            debug_assert!(product < limit * limit);
            assert!(a != b, "{name} has {sum:?} and {{{}}} past {end}", difference, end = bounds.1);
            if a > b {
                mem::swap(&mut a, &mut b);
            }
            (a, cmp::max(b, 3))
        }));
        assert_eq!(ordered.to_vec().unwrap(), [(1, 3), (3, 4)]);
    });
}
