//! Slices, iterators and closures that outlast a round of a loop, or are copied.

use std::iter;

use cl_collections::prelude::*;

use crate::common::{assert_says, everywhere};

#[derive(Clone, Copy, Element)]
struct Word {
    bytes: [u8; 3],
    len: usize,
}

#[cl_fn]
impl Word {
    fn text(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    fn shorten(&mut self) {
        self.len -= 1;
    }
}

#[test]
fn an_iterator_that_ends_inside_a_loop_remembers_earlier_rounds() {
    sweep!([0u32, 1, 2, 5], |x| [{
        let (mut rest, mut round) = ((0..10u32).map(|it| it + 1), 0);
        loop {
            if round == x {
                break rest.sum::<u32>();
            }
            rest.next();
            round += 1;
        }
    }]);
}

#[test]
fn a_slice_of_an_item_points_into_the_collection() {
    sweep!([0u8, 1, 2, 3], |x| [
        {
            let rows = [[1, 9 - 3 * x, 7], [2, 4, 2], [3, 3, 4]];
            rows.iter().map(|row| &row[1..]).max_by_key(|it| it[0]).unwrap()[1]
        },
        {
            let last = Word { bytes: *b"abc", len: x as usize };
            let words = [Word { bytes: *b"zzz", len: 2 }, last];
            words.iter().map(|word| word.text()).max_by_key(|it| it.len()).unwrap()[0]
        },
    ]);
}

#[test]
fn a_slice_is_compared_with_one_from_an_earlier_round() {
    sweep!([0u8, 1, 2, 3], |x| [
        [2, x, 2, 1, x, 3].windows(2).min().unwrap()[1],
        [3, 1, x, 3, 2].split(|&it| it == 2).max().unwrap().len() as u8,
        {
            let (all, mut best): (_, &[u8]) = ([1, x, 2, x, 0], &[]);
            for pair in all.windows(2) {
                if pair > best {
                    best = pair;
                }
            }
            best[0] * 10 + best[1]
        },
    ]);
}

#[test]
fn a_receiver_is_taken_before_the_arguments() {
    sweep!([0usize, 1], |x| [{
        let all = [1u32, 2, 3, 4];
        let mut rest = &all[..];
        let found = rest.get({
            rest = &all[2..];
            x
        });
        found.unwrap() * 10 + rest[0]
    }]);
}

#[test]
fn what_would_share_its_state_is_refused() {
    everywhere(|| {
        let input = CLVec::from([1u32]);
        let kept = input.map(cl!(|x| {
            let mut first = None;
            for round in 0..3u32 {
                let doubled = (round..5 + x).map(|it| it * 2);
                if round == 0 {
                    first = Some(doubled);
                }
            }
            first.unwrap().sum::<u32>()
        }));
        assert_says(kept.to_vec(), &["while a loop makes the next"]);
        let cloned = input.map(cl!(|x| Some((0..x).map(|it| it + 1)).clone().unwrap().count()));
        assert_says(cloned.to_vec(), &["clone the iterator itself"]);
        let repeated = input.map(cl!(|x| iter::repeat_n((0..x).rev(), 3).flatten().count()));
        assert_says(repeated.to_vec(), &["clone the iterator itself"]);
        let reversed = input.map(cl!(|x| {
            let key = b"abc";
            let mut copy = *key;
            copy.reverse();
            key[x as usize]
        }));
        assert_says(reversed.to_vec(), &["changes a byte string"]);
    });
}

#[test]
fn a_method_changes_an_element_of_a_destination() {
    everywhere(|| {
        let mut words = CLVec::from([Word { bytes: *b"abc", len: 3 }; 2]);
        let changed = CLVec::range(1..2usize).for_each(
            &mut words,
            cl!(|at, words| {
                words[at].bytes.reverse();
                words[at].shorten();
            }),
        );
        let words = changed.and_then(|()| words.to_vec()).unwrap();
        assert_eq!((words[0].text(), words[1].text()), (&b"abc"[..], &b"cb"[..]));
    });
}
