//! On a GPU that may drive a display, a long kernel runs in slices.

use cl_collections::prelude::*;

use crate::common::*;

#[cl_fn]
fn churn(mut x: u32, rounds: u32) -> u32 {
    for _ in 0..rounds {
        x = x.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    }
    x >> 24
}

#[test]
fn a_loop_over_a_million_elements_is_split_and_stays_right() {
    let (len, rounds) = (1 << 20, 20);
    let plain = Vec::from_iter((0..len).map(|x| churn(x, rounds)));
    let displaying = |device: &mut Capabilities| {
        (device.kind, device.has_watchdog, device.compute_units) =
            (DeviceKind::DiscreteGpu, true, 4)
    };
    pretending(displaying, |device| {
        let values = || CLVec::range(0..len).map(cl!(|x| churn(x, rounds)));
        let in_slices = |is_right: &dyn Fn() -> bool| {
            let before = counters(device).launches.get();
            is_right() && counters(device).launches.get() - before >= 4
        };
        assert!(in_slices(&|| values().to_vec().unwrap() == plain));
        assert!(in_slices(&|| values().sum() == Ok(plain.iter().sum())));
        assert!(in_slices(
            &|| values().inclusive_scan(|a, b| a + b).max() == Ok(Some(plain.iter().sum()))
        ));
        let sevens = plain.iter().filter(|&&x| x == 7).count();
        assert!(in_slices(
            &|| values().filter(cl!(|x| x == 7)).to_vec().unwrap() == vec![7; sevens]
        ));
        assert!(in_slices(&|| values().bincount(256).get(7) == Ok(Some(sevens))));

        let before = counters(device).launches.get();
        (CLVec::range(0..len) + 1).eval().unwrap();
        assert_eq!(counters(device).launches.get() - before, 1, "a short kernel is one launch");
    });
}
