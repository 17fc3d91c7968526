//! A name in a kernel means what it means to rustc.
#![allow(non_upper_case_globals, clippy::all, reason = "the odd spellings are what is tested")]

use std::cmp::{self, Ordering};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cl_collections::prelude::*;

use crate::common::{assert_says, everywhere};

#[test]
fn a_macros_names_stay_apart_from_its_callers() {
    macro_rules! captures {
        ($extra:expr) => {{
            let k = 1000;
            like_rust!([1], |x: i32| x * k + $extra);
        }};
    }
    macro_rules! locals {
        ($theirs:ident, $label:lifetime, $extra:expr) => {
            like_rust!([1], |x: i32| {
                let mut $theirs = x;
                let (n, mut rounds) = (10, 0);
                let before = ($theirs, $theirs += n);
                $label: for _ in 0..3 {
                    'rows: for i in 0..3 {
                        rounds += 1;
                        match i {
                            0 => continue 'rows,
                            _ => break $label,
                        }
                    }
                }
                (before, $theirs, rounds, $extra)
            })
        };
    }
    let (k, x) = (7, 500);
    captures!(k);
    locals!(n, 'rows, x + k);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Element)]
struct Span(u32, u32);

#[cl_fn]
impl Span {
    fn max(&self) -> u32 {
        self.1
    }

    fn len(&self) -> u32 {
        self.max() - self.0
    }
}

#[cl_fn]
fn fold<T: Num + num_traits::Signed>(total: &mut T, term: T) {
    *total += term.abs();
}

#[test]
fn a_name_that_std_also_uses_is_free() {
    like_rust!([1, -2], |x: i32| {
        let (matches, mut todo) = (x + 1, 0);
        fold(&mut todo, x);
        let guarded = match (1, 1) {
            (1, _) | (_, 1)
                if {
                    todo += 10;
                    false
                } =>
            {
                0
            }
            _ => Span(2, 9).len(),
        };
        (matches!(matches, 1 | 2), todo, guarded)
    });
}

#[test]
fn an_item_hides_a_captured_variable() {
    let k = 1;
    like_rust!([10], |x: i32| x * k + {
        const k: i32 = 5;
        k
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Mode {
    Some,
    None,
    Other,
}

#[test]
fn a_variant_can_be_named_like_options() {
    like_rust!([Mode::Some, Mode::None, Mode::Other], |mode: Mode| {
        let number = match mode {
            Mode::None => 1,
            Mode::Some => 2,
            Mode::Other => 3,
        };
        (mode == Mode::None, number, Mode::None, matches!(Some(mode), None | Some(Mode::None)))
    });
}

#[test]
fn a_path_keeps_the_type_that_it_states() {
    like_rust!([true], |yes: bool| {
        let sums = [
            Some::<u8>(200).map_or(0, |x| x.wrapping_add(100) as u32),
            None::<u8>.unwrap_or(200).wrapping_add(100) as u32,
            cmp::max::<u8>(200, 1).wrapping_add(100) as u32,
        ];
        (yes, sums, cmp::max((1, 9), (2, 0)))
    });
}

/// `Low` and `Minor` are one level, below `High`.
#[derive(Clone, Copy, Debug, Element)]
enum Level {
    High,
    Low,
    Minor,
}

impl Ord for Level {
    fn cmp(&self, other: &Self) -> Ordering {
        matches!(self, Level::High).cmp(&matches!(other, Level::High))
    }
}

impl PartialOrd for Level {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Level {}

/// As with a NaN, `Unknown` differs from itself.
#[derive(Clone, Copy, Debug, Element)]
enum Answer {
    Known,
    Unknown,
}

impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        matches!((self, other), (Answer::Known, Answer::Known))
    }
}

#[test]
fn an_enum_compares_by_its_own_traits() {
    use Level::*;
    like_rust!(crate::compare::pairs(&[High, Low, Minor]), |(a, b): (Level, Level)| {
        (a == b, a != b, (a, 1) == (b, 1), matches!(a, Level::Low))
    });
    like_rust!(crate::compare::pairs(&[Answer::Known, Answer::Unknown]), |(a, b): (
        Answer,
        Answer
    )| a == b);

    let levels = [High, Minor, Low, High, Minor, Low, Low];
    let numbers = |levels: &[Level]| Vec::from_iter(levels.iter().map(|&level| level as u8));
    let (mut sorted, mut runs) = (levels, levels.to_vec());
    sorted.sort();
    runs.dedup();
    everywhere(|| {
        let levels = CLVec::from(levels);
        assert_eq!(numbers(&levels.sorted().to_vec().unwrap()), numbers(&sorted));
        assert_eq!(numbers(&levels.dedup().to_vec().unwrap()), numbers(&runs));
        let counts = levels.map(|level| (level, 1)).reduce_by_key(|a, b| a + b).to_vec().unwrap();
        let counts = Vec::from_iter(counts.into_iter().map(|(level, n)| (level as u8, n)));
        assert_eq!(counts, [(Minor as u8, 5), (High as u8, 2)]);
    });
}

#[derive(Copy, Debug, PartialEq, Element)]
struct Ticket(u32);

#[cl_fn]
impl Clone for Ticket {
    fn clone(&self) -> Self {
        Ticket(self.0 + 1)
    }
}

#[cl_fn]
impl Ticket {
    fn expect(self, more: u32) -> u32 {
        self.0 + more
    }

    fn unwrap(self) -> u32 {
        self.0
    }
}

/// Its `==` faults on a zero, and its `!=` is written first.
#[derive(Clone, Copy, Element)]
struct Ratio(i32);

#[cl_fn]
impl PartialEq for Ratio {
    fn ne(&self, other: &Self) -> bool {
        self.0 != other.0
    }

    fn eq(&self, other: &Self) -> bool {
        self.0 / other.0 == 1
    }
}

#[test]
fn a_users_method_is_not_taken_for_a_built_in() {
    like_rust!([1u32, 5], |x: u32| {
        let (ticket, ratio) = (Ticket(x), Ratio(x as i32));
        let tests = [ratio == Ratio(3), ratio != Ratio(3), (0, ratio) == (1, Ratio(0))];
        (ticket.clone(), ticket.expect(x + 1), ticket.unwrap(), tests)
    });
}

mod marked {
    #[cl_collections::cl_fn]
    pub fn scale(x: i32) -> i32 {
        x * 2
    }
}

#[allow(unused_imports, reason = "it is hidden")]
use marked::*;

fn scale(x: i32) -> i32 {
    x * 3
}

#[test]
fn a_function_that_hides_a_marked_one_is_an_error() {
    assert_says(CLVec::from([1]).map(cl!(|x| scale(x))).to_vec(), &["hides the marked `scale`"]);
}

#[test]
fn host_code_whose_result_would_be_frozen_is_an_error() {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    #[derive(Copy, Debug, Element)]
    struct Id(u32);
    impl Default for Id {
        fn default() -> Self {
            Id(NEXT.fetch_add(1, Relaxed))
        }
    }
    impl Clone for Id {
        fn clone(&self) -> Self {
            Id(self.0 + 1)
        }
    }
    let next = || NEXT.fetch_add(1, Relaxed);
    let (zeros, mut target) = (CLVec::from([0u32; 3]), CLVec::from([0u32; 3]));
    assert_says(zeros.map(cl!(|_| Id::default())).to_vec(), &["another value at each call"]);
    assert_says(zeros.map(cl!(|x| Id(x).clone())).to_vec(), &["makes no copy"]);

    let results = [
        zeros.map(|x| x + next()).to_vec().map(drop),
        zeros.map(|x| if next() % 2 == 0 { x } else { x * x }).to_vec().map(drop),
        zeros.filter(|_| next() % 2 == 0).to_vec().map(drop),
        zeros.flat_map(|x| [x + next()]).to_vec().map(drop),
        zeros.sorted_by_key(|x| x ^ next()).to_vec().map(drop),
        zeros.max_by_key(|x| x ^ next()).map(drop),
        zeros.reduce(|a, b| a + b + next()).map(drop),
        zeros.inclusive_scan(|a, b| a + b + next()).to_vec().map(drop),
        target.map_in_place(|x| x + next()),
    ];
    for result in results {
        assert!(matches!(result, Err(cl_collections::Error::Closure { .. })), "{result:?}");
        assert_says(result, &["called again"]);
    }
}
