//! Suggests the dictionary word nearest to each typo by edit distance.

use cl_collections::prelude::*;
use rayon::prelude::*;

const MAX_LEN: usize = 12;

#[derive(Clone, Copy, Element)]
struct Word {
    letters: [u8; MAX_LEN],
    len: u8,
}

#[cl_fn]
impl Word {
    fn new(text: &[u8]) -> Self {
        let mut letters = [0; MAX_LEN];
        letters[..text.len()].copy_from_slice(text);
        Self { letters, len: text.len() as u8 }
    }

    fn as_bytes(&self) -> &[u8] {
        &self.letters[..self.len as usize]
    }
}

#[cl_fn]
fn levenshtein(a: &[u8], b: &[u8]) -> usize {
    let mut previous: [usize; MAX_LEN + 1] = std::array::from_fn(|j| j);
    let mut current = [0; MAX_LEN + 1];
    for (i, x) in a.iter().enumerate() {
        current[0] = i + 1;
        for (j, y) in b.iter().enumerate() {
            let substitution = previous[j] + usize::from(x != y);
            current[j + 1] = substitution.min(previous[j + 1] + 1).min(current[j] + 1);
        }
        std::mem::swap(&mut previous, &mut current);
    }
    previous[b.len()]
}

#[cl_fn]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(x, y)| x == y).count()
}

fn with_rayon(dictionary: &[Word], typos: &[Word], limit: usize) -> Vec<Option<(usize, usize)>> {
    typos
        .par_iter()
        .map(|typo| {
            let typed = typo.as_bytes();
            dictionary
                .iter()
                .map(Word::as_bytes)
                .enumerate()
                .filter(|(_, word)| word.len().abs_diff(typed.len()) <= limit)
                .map(|(i, word)| (i, levenshtein(typed, word), common_prefix(typed, word)))
                .filter(|&(_, distance, _)| distance <= limit)
                .min_by(|a, b| a.1.cmp(&b.1).then_with(|| b.2.cmp(&a.2)))
                .map(|(i, distance, _)| (i, distance))
        })
        .collect()
}

fn mistype(word: Word, rng: &mut fastrand::Rng) -> Word {
    let mut text = word.as_bytes().to_vec();
    for _ in 0..rng.u8(..4) {
        let at = rng.usize(..text.len());
        match rng.u8(..3) {
            0 => text[at] = rng.u8(b'a'..=b'z'),
            1 => text.insert(at, rng.u8(b'a'..=b'z')),
            _ => _ = text.remove(at),
        }
    }
    Word::new(&text)
}

fn with_clvec(
    dictionary: &[Word],
    typos: &[Word],
    limit: usize,
) -> cl_collections::Result<Vec<Option<(usize, usize)>>> {
    CLVec::from(typos)
        .map(cl!(|typo| {
            let typed = typo.as_bytes();
            dictionary
                .iter()
                .map(Word::as_bytes)
                .enumerate()
                .filter(|(_, word)| word.len().abs_diff(typed.len()) <= limit)
                .map(|(i, word)| (i, levenshtein(typed, word), common_prefix(typed, word)))
                .filter(|&(_, distance, _)| distance <= limit)
                .min_by(|a, b| a.1.cmp(&b.1).then_with(|| b.2.cmp(&a.2)))
                .map(|(i, distance, _)| (i, distance))
        }))
        .to_vec()
}

#[test]
fn suggests_the_nearest_word_within_two_edits() {
    let mut rng = fastrand::Rng::with_seed(7);
    let words = "apple apply ample maple banana bandana orange range grape graph lemon melon";
    let dictionary: Vec<Word> = words.split(' ').map(|w| Word::new(w.as_bytes())).collect();
    let typos: Vec<Word> = dictionary.repeat(50).iter().map(|&w| mistype(w, &mut rng)).collect();
    let expected = with_rayon(&dictionary, &typos, 2);
    crate::common::everywhere(|| assert_eq!(with_clvec(&dictionary, &typos, 2).unwrap(), expected));
    assert!(expected.contains(&None));
    assert!((0..=2).all(|distance| expected.iter().flatten().any(|s| s.1 == distance)));
}
