//! A write that the driver refuses or drops.

use cl_collections::Error;
use cl_collections::prelude::*;

use crate::layer::*;

#[test]
fn a_write_that_never_ran_changes_nothing() {
    behind_the_layer("writes::a_write_that_never_ran_changes_nothing", |_| {
        for manner in [Manner::Refuse, Manner::Late] {
            let on_host = || CLVec::from([(1, 1.5), (2, 2.5)]);
            let on_device = on_host().map(|(a, b)| (a + 0, b + 0.0)).eval().unwrap();
            for mut values in [on_host(), on_host().eval().unwrap(), on_device] {
                fail("clEnqueueNDRangeKernel", (0, ALWAYS), -5, manner);
                let results = [values.set(0, (9, 9.5)), values.map_in_place(|(a, b)| (-a, -b))];
                assert!(heal() > 0);
                assert!(matches!(results, [Err(Error::Driver { .. }), Err(Error::Driver { .. })]));
                assert_eq!(values.to_vec(), Ok(vec![(1, 1.5), (2, 2.5)]), "{manner:?}");
                values.set(1, (7, 7.5)).unwrap();
                assert_eq!(values.to_vec(), Ok(vec![(1, 1.5), (7, 7.5)]));
            }
        }
    });
}
