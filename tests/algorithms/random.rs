use cl_collections::prelude::*;
use cl_collections::random::philox;

use crate::cases::*;
use crate::common::*;

/// Counter, key and result, from Random123's `kat_vectors`.
const KNOWN_ANSWERS: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
    ([u32::MAX; 4], [u32::MAX; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

const SEED: u64 = 0x0123_4567_89ab_cdef;

fn words(index: u64, block: u32) -> [u32; 4] {
    philox([index as u32, (index >> 32) as u32, block, 0], [SEED as u32, (SEED >> 32) as u32])
}

#[test]
fn philox_gives_the_published_answers() {
    let answers = KNOWN_ANSWERS.map(|(_, _, answer)| answer);
    assert_eq!(KNOWN_ANSWERS.map(|(counter, key, _)| philox(counter, key)), answers);
    everywhere(|| {
        let drawn = CLVec::from(KNOWN_ANSWERS).map(cl!(|(counter, key, _)| philox(counter, key)));
        assert_holds(&drawn, answers);
    });
}

#[test]
fn an_element_depends_only_on_the_seed_and_its_index() {
    everywhere(|| {
        for len in [0, 1, 4097] {
            let first_words = || (0..len as u64).map(|index| words(index, 0)[0]);
            assert_holds(&CLVec::<u32>::random(SEED, len), first_words());
            let fractions = first_words().map(|word| (word >> 8) as f32 / (1 << 24) as f32);
            assert_holds(&CLVec::<f32>::random(SEED, len), fractions);
        }
        let far = (5 << 32) + 7;
        let drawn = CLVec::<u32>::random(SEED, 1 << 40).get(far).unwrap();
        assert_eq!(drawn, Some(words(far as u64, 0)[0]));
    });
}

#[test]
fn fields_take_successive_words() {
    let element = |index| {
        let ([a, b, c, d], [e, f, g, _]) = (words(index, 0), words(index, 1));
        let wide = |low, high| u64::from(high) << 32 | u64::from(low);
        let fraction = (wide(f, g) >> 11) as f64 / (1u64 << 53) as f64;
        (wide(a, b) as i64, [c as u8, d as u8], e < 1 << 31, fraction)
    };
    everywhere(|| {
        let drawn = CLVec::<(i64, [u8; 2], bool, f64)>::random(SEED, 1000);
        assert_holds(&drawn, (0..1000).map(element));
    });
}
