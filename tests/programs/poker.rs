//! Ranks five-card poker hands.

use cl_collections::prelude::*;
use rayon::prelude::*;
use std::cmp::Reverse;

#[derive(Clone, Copy, PartialEq, Element)]
#[element(eq)]
enum Suit {
    Clubs,
    Diamonds,
    Hearts,
    Spades,
}

#[derive(Clone, Copy, Element)]
struct Card {
    rank: u8,
    suit: Suit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
#[element(ord)]
enum Category {
    HighCard,
    Pair,
    TwoPair,
    Trips,
    Straight,
    Flush,
    FullHouse,
    Quads,
    StraightFlush,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
#[element(ord)]
struct Score {
    category: Category,
    ranks: [u8; 5],
}

#[cl_fn]
fn score(hand: &[Card; 5]) -> Score {
    let mut counts = [0u8; 15];
    for card in hand {
        counts[usize::from(card.rank)] += 1;
    }
    let mut ranks = hand.map(|card| card.rank);
    ranks.sort_unstable_by_key(|&rank| Reverse((counts[rank as usize], rank)));
    if ranks == [14, 5, 4, 3, 2] {
        ranks = [5, 4, 3, 2, 1];
    }
    let flush = hand[1..].iter().all(|card| card.suit == hand[0].suit);
    let straight = ranks.windows(2).all(|pair| pair[0] == pair[1] + 1);
    counts.sort_unstable_by(|a, b| b.cmp(a));
    let category = match counts {
        _ if straight && flush => Category::StraightFlush,
        [4, ..] => Category::Quads,
        [3, 2, ..] => Category::FullHouse,
        _ if flush => Category::Flush,
        _ if straight => Category::Straight,
        [3, ..] => Category::Trips,
        [2, 2, ..] => Category::TwoPair,
        [2, ..] => Category::Pair,
        _ => Category::HighCard,
    };
    Score { category, ranks }
}

fn deal(rng: &mut fastrand::Rng) -> [Card; 5] {
    let suits = [Suit::Clubs, Suit::Diamonds, Suit::Hearts, Suit::Spades];
    let mut deck: Vec<_> =
        (2..=14).flat_map(|rank| suits.map(|suit| Card { rank, suit })).collect();
    rng.shuffle(&mut deck);
    std::array::from_fn(|i| deck[i])
}

fn with_rayon(hands: &[[Card; 5]]) -> (Vec<Score>, Option<Score>, usize) {
    let scores: Vec<Score> = hands.par_iter().map(score).collect();
    let best = scores.par_iter().copied().max();
    let strong = scores.par_iter().filter(|s| s.category >= Category::Trips).count();
    (scores, best, strong)
}

fn with_clvec(hands: &[[Card; 5]]) -> cl_collections::Result<(Vec<Score>, Option<Score>, usize)> {
    let scores = CLVec::from(hands).map(cl!(|hand| score(&hand)));
    let best = scores.max()?;
    let strong = scores.filter(cl!(|s| s.category >= Category::Trips)).count()?;
    Ok((scores.to_vec()?, best, strong))
}

#[test]
fn ranks_hands_and_finds_the_best() {
    let mut rng = fastrand::Rng::with_seed(5);
    let hands: Vec<_> = (0..3000).map(|_| deal(&mut rng)).collect();
    let expected = with_rayon(&hands);
    crate::common::everywhere(|| assert_eq!(with_clvec(&hands).unwrap(), expected));
    assert!(expected.1.unwrap().category >= Category::FullHouse && expected.2 > 30);
}
