//! Closures inside a kernel run on the items that they run on in Rust.
#![allow(unused, clippy::all, reason = "the odd spellings are what is tested")]

use cl_collections::prelude::*;
use cl_collections::{Error, FaultKind};

use crate::common::everywhere;
use crate::compare::pairs;

/// For each chain after a `map` with state: what its items add up to, what its first is, and the
/// state after each.
macro_rules! chains {
    ($n:ident: $([$($adaptors:tt)*])*) => {
        like_rust!(pairs(&[0usize, 1, 2, 3, 5, 6]), |(len, $n): (usize, usize)| [$({
            let (mut all, mut some) = (1usize, 1usize);
            let total: usize =
                (0..len).map(|i| { all = all * 7 + i; all }) $($adaptors)* .sum();
            let first = (0..len).map(|i| { some = some * 7 + i; some }) $($adaptors)* .find(|_| true);
            (total, all, first, some)
        }),*])
    };
}

#[test]
fn adaptors_run_a_map_on_what_they_pass_over() {
    chains!(n: [.skip(n)] [.step_by(n + 1)] [.take(n)] [.rev().skip(n)] [.rev().step_by(n + 1)]);
    chains!(n: [.skip(n).rev()] [.step_by(n + 1).rev()] [.take(n).rev()] [.rev().take(n).rev()]);
    like_rust!(pairs(&[0u32, 2, 5]), |(a, b): (u32, u32)| {
        let mut state = 1;
        let running = (0..a)
            .zip((0..b).map(|i| {
                state = state * 7 + i;
                state
            }))
            .fold(0, |sum, (i, state)| sum * 3 + i + state);
        (running, state)
    });
}

#[test]
fn an_item_that_is_passed_over_still_faults() {
    everywhere(|| {
        let sums = |first| {
            CLVec::from([first]).map(cl!(|first| (first..4).map(|i| 12 / i).skip(1).sum::<i32>()))
        };
        assert_eq!(sums(1).to_vec().unwrap(), [6 + 4]);
        assert!(matches!(
            sums(0).to_vec(),
            Err(Error::Fault { kind: FaultKind::DivisionByZero, .. })
        ));
    });
}

#[test]
fn a_move_closure_has_its_own_copy() {
    like_rust!([1, 4], |n: i32| {
        let (mut state, mut factor, mut seen) = (0, 2, 0);
        let total: i32 = (1..=n)
            .map(move |i| {
                state += i;
                state
            })
            .sum();
        for product in (0..n).map(move |i| i * factor) {
            factor += 1;
            seen += product;
        }
        (total, state, factor, seen)
    });
}

#[test]
fn a_range_without_an_end_wraps() {
    like_rust!([300u32], |n: u32| {
        let last = (0..n).zip(250u8..).fold(0, |_, (_, byte)| byte);
        (
            (0..n).zip(0u8..).count(),
            last,
            (100i8..).step_by(50).take(9).map(|x| x as i32).sum::<i32>(),
        )
    });
}

#[test]
fn a_long_chain_of_branches_is_flat() {
    macro_rules! chain {
        ([$($each:tt)*] twice $($rest:tt)*) => { chain!([$($each)* $($each)*] $($rest)*) };
        ([$($each:tt)*]) => {
            like_rust!([0, 1, 100, 224, 225], |x: i32| {
                let mut k = 0;
                $(if { k += $each; x == k } { k * 2 } else)* { -1 }
            })
        };
    }
    chain!([1 1 1 1 1 1 1] twice twice twice twice twice);
}

#[test]
fn a_thread_that_is_ending_can_compute() {
    struct SumsWhenDropped(Device, std::sync::mpsc::Sender<cl_collections::Result<i32>>);
    impl Drop for SumsWhenDropped {
        fn drop(&mut self) {
            self.1.send(self.0.install(|| CLVec::range(1..=4).map(|x| x * x).sum())).unwrap();
        }
    }
    thread_local!(static LAST: std::cell::OnceCell<SumsWhenDropped> = const { std::cell::OnceCell::new() });
    for device in crate::common::devices() {
        let (sender, receiver) = std::sync::mpsc::channel();
        // Destructors run in reverse, so this one's comes after those of the library.
        let thread = std::thread::spawn(move || {
            LAST.with(|last| drop(last.set(SumsWhenDropped(device.clone(), sender))));
            device.install(|| CLVec::range(0..3).sum()).unwrap();
        });
        thread.join().unwrap();
        assert_eq!(receiver.recv().unwrap(), Ok(30));
    }
}
