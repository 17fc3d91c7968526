//! Enums with fields, `Result`, and types that compare field by field.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use cl_collections::prelude::*;

use crate::common::{assert_same, assert_says, everywhere};
use crate::compare::pairs;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
#[element(ord)]
enum Token {
    End,
    Number(i32),
    Pair(u8, Option<u8>, i32),
    Span { start: u16, len: u16 },
    Ok(Side),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
enum Side {
    Left = 5,
    Right = -1,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Either<A, B> {
    First(A),
    Second(B),
    Neither,
}

fn tokens() -> Vec<Token> {
    use Token::*;
    let pairs = [Pair(1, None, 2), Pair(1, Some(0), -2), Pair(0, Some(3), 2)];
    let rest =
        [End, Number(-1), Number(7), Span { start: 1, len: 2 }, Ok(Side::Left), Ok(Side::Right)];
    [&pairs[..], &rest].concat()
}

#[cl_fn]
impl Token {
    fn double(&mut self) {
        match self {
            Token::Number(value) | Token::Pair(.., value) => *value *= 2,
            Self::Span { len, .. } => *len *= 2,
            _ => *self = Token::Number(0),
        }
    }
}

#[test]
fn enums_with_fields_are_built_matched_and_changed() {
    use Token::Number as Renamed;
    like_rust!(tokens(), |mut token| {
        let described = match token {
            Token::End => Either::Neither,
            Renamed(value @ ..0) => Either::First(-value),
            Token::Pair(_, Some(byte), _) | Token::Pair(byte, None, _) => Either::Second([byte; 2]),
            Token::Span { start, len: 2 } => Either::First(start as i32),
            Token::Ok(Side::Left) => Either::Second([0, 1]),
            _ => Either::First(0),
        };
        let value = if let Renamed(x) | Token::Pair(_, _, x) = token { x } else { 100 };
        let is_neither = matches!(described, Either::Neither);
        token.double();
        (
            described,
            value,
            is_neither,
            token,
            Token::Span { len: 1, start: value as u16 },
            Token::Ok(Side::Right),
        )
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
#[element(ord)]
struct Date {
    year: i16,
    day: [u8; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element)]
#[element(ord)]
struct Reading(f32, Side);

#[test]
fn derived_comparisons_are_those_of_std() {
    like_rust!(pairs(&tokens()), |(a, b)| (
        a == b,
        a != b,
        a < b,
        a >= b,
        a.cmp(&b),
        a.max(b),
        a.min(b)
    ));
    let dates =
        [(1999, [1, 2]), (1999, [1, 3]), (-4, [9, 9])].map(|(year, day)| Date { year, day });
    like_rust!(pairs(&dates), |(a, b)| {
        let by_tuple = (a.day, Reverse(a.year)).cmp(&(b.day, Reverse(b.year))).then(Ordering::Less);
        (
            a == b,
            a <= b,
            std::cmp::max(a, b),
            by_tuple,
            Some(a) > None,
            [a, b].iter().copied().min(),
        )
    });
    let readings =
        [Reading(1.0, Side::Left), Reading(1.0, Side::Right), Reading(f32::NAN, Side::Left)];
    like_rust!(pairs(&readings), |(a, b)| (
        a == b,
        a < b,
        a.partial_cmp(&b),
        a.1 < b.1,
        a.1.max(b.1)
    ));
}

fn groups_like_a_map<K: cl_collections::GroupKey + Ord + std::fmt::Debug>(keys: &[K]) {
    let keys = Vec::from_iter((0..500).map(|at| keys[at * at % 23 % keys.len()]));
    let (mut sorted, mut counts) = (keys.clone(), BTreeMap::new());
    sorted.sort();
    keys.iter().for_each(|&key| *counts.entry(key).or_insert(0) += 1);
    everywhere(|| {
        assert_same(&CLVec::from(&keys).sorted().to_vec().unwrap(), &sorted);
        assert_same(
            &CLVec::from(&keys).counts().to_vec().unwrap(),
            &Vec::from_iter(counts.clone()),
        );
    });
}

#[test]
fn they_and_options_are_keys() {
    groups_like_a_map(&tokens());
    groups_like_a_map(&[
        Some(Date { year: 3, day: [0, 1] }),
        None,
        Some(Date { year: -3, day: [0, 0] }),
    ]);
    everywhere(|| {
        // What a `None` was made from does not show.
        let keys = CLVec::range(0..9u32).map(cl!(|x| (x > 6).then_some(x)));
        assert_eq!(keys.counts().to_vec().unwrap(), [(None, 7), (Some(7), 1), (Some(8), 1)]);
        assert_eq!(CLVec::from(tokens()).max(), Ok(tokens().into_iter().max()));
    });
}

#[test]
fn a_comparison_of_the_types_own_is_not_replaced() {
    #[derive(Clone, Copy, Debug, Element)]
    #[element(eq)]
    struct Tagged(u32, u32);

    impl PartialEq for Tagged {
        fn eq(&self, other: &Tagged) -> bool {
            self.0 == other.0
        }
    }

    #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element)]
    #[element(ord)]
    struct Size(u32, u32);

    impl Size {
        fn max(self, other: Size) -> Size {
            Size(self.0.max(other.0), self.1.max(other.1))
        }
    }

    assert_eq!(Size(1, 0).max(Size(0, 1)), Size(1, 1));
    everywhere(|| {
        assert_says(CLVec::from([Tagged(1, 2)]).map(cl!(|x| x == x)).to_vec(), &["field by field"]);
        assert_says(CLVec::from([Size(1, 2)]).map(cl!(|x| x.max(x))).to_vec(), &["own `max`"]);
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Problem {
    Odd(u32),
    Side(Side),
    Flag(bool),
}

#[cl_fn]
impl From<Side> for Problem {
    fn from(side: Side) -> Problem {
        Problem::Side(side)
    }
}

#[cl_fn]
impl From<bool> for Problem {
    fn from(flag: bool) -> Problem {
        Problem::Flag(flag)
    }
}

#[cl_fn]
fn halved(x: u32) -> Result<u32, Problem> {
    if x % 2 == 1 { Err(Problem::Odd(x)) } else { Ok(x / 2) }
}

#[cl_fn]
fn shrunk(x: u32) -> Result<u32, Problem> {
    let smaller = x.checked_sub(3).ok_or(Side::Left)?;
    let byte = u8::try_from(halved(smaller)? * 50).map_err(|_| x > 16)?;
    halved(byte as u32 / 50)
}

#[test]
fn a_question_mark_passes_an_error_on() {
    like_rust!(0..24u32, |x| {
        let result = shrunk(x);
        let combined = result.and_then(halved).map(|x| x + 1).or_else(|_| halved(x));
        let mut kept = result.ok();
        let converted: (Problem, Problem) = (Side::Right.into(), Problem::from(x > 3));
        (
            result,
            combined,
            result.err(),
            result.is_ok_and(|x| x > 0),
            result.unwrap_or_else(|it| matches!(it, Problem::Odd(1)) as u32),
            kept.take(),
            kept,
            converted,
        )
    });
}
