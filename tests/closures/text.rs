//! Bytes, characters and text.

use cl_collections::prelude::*;

use crate::common::everywhere;
use crate::slices::digest;

macro_rules! classes {
    ($inputs:expr) => {
        sweep!($inputs, |x| [
            x.is_ascii(),
            x.is_ascii_alphabetic(),
            x.is_ascii_alphanumeric(),
            x.is_ascii_control(),
            x.is_ascii_digit(),
            x.is_ascii_graphic(),
            x.is_ascii_hexdigit(),
            x.is_ascii_lowercase(),
            x.is_ascii_punctuation(),
            x.is_ascii_uppercase(),
            x.is_ascii_whitespace(),
            x.eq_ignore_ascii_case(&x.to_ascii_uppercase()),
        ][x.to_ascii_lowercase(), x.to_ascii_uppercase()])
    };
}

#[test]
fn every_byte_and_character_has_its_class() {
    classes!(Vec::from_iter(0..=u8::MAX));
    classes!(Vec::from_iter(('\0'..='\u{17f}').chain(['\u{d7ff}', '\u{e041}', char::MAX])));
}

#[test]
fn characters_convert_and_match() {
    like_rust!(
        (0..300u32).chain([0x7ff, 0x800, 0xd7ff, 0xd800, 0xdfff, 0xe000, 0x10ffff, 0x110000]),
        |code| {
            let (letter, byte) = (char::from_u32(code).unwrap_or('?'), code as u8);
            let kind = match letter {
                'a'..='f' | 'x' => 1,
                '0' => 2,
                _ if letter > 'é' => 3,
                _ => 4,
            };
            let digits = (
                letter.to_digit(10),
                letter.to_digit(36),
                letter.is_digit(2),
                char::from_digit(code, 16),
            );
            (
                letter,
                kind,
                digits,
                byte as char,
                char::from(byte),
                letter as u8,
                u32::from(letter),
                letter.len_utf8(),
            )
        }
    );
    everywhere(|| {
        assert_eq!(CLVec::from(['é', 'a', 'Z']).sorted().to_vec().unwrap(), ['Z', 'a', 'é'])
    });
}

#[cl_fn]
fn keyword(number: u8) -> &'static [u8] {
    match number {
        0 => b"GET",
        1 => b"",
        _ => b"a keyword that is too long to be written into the source of a kernel",
    }
}

#[test]
fn byte_strings_are_slices() {
    let text = Vec::from(*b"  GET get\tPUT /a\n");
    like_rust!(crate::compare::pairs(&Vec::from_iter(0..9usize)), |(start, len)| {
        let word = &text[start..start + len];
        let verb = match word.trim_ascii() {
            b"GET" | b"PUT" => 1,
            [b'g', ..] => 2,
            b"" => 3,
            _ => 0,
        };
        let mut own = *b"AbC";
        own[..len.min(3)].make_ascii_lowercase();
        let trimmed = (digest(word.trim_ascii_start()), digest(word.trim_ascii_end()));
        let tests = (
            word == b"GET",
            word.eq_ignore_ascii_case(b"Get"),
            word.starts_with(b" G"),
            word.is_ascii(),
        );
        (
            verb,
            own,
            trimmed,
            tests,
            b"0123456789"[len],
            digest(keyword(start as u8)),
            word == keyword(len as u8),
        )
    });
}

#[test]
fn text_gives_its_bytes_and_characters() {
    let names = Vec::from(["Zoë".to_owned(), String::new(), "日本🦀a".into()]);
    let prefix = "Zo";
    like_rust!(0..3usize, |at| {
        let name = names[at].as_str();
        let characters = name.chars().rev().fold(0u64, |hash, letter| hash * 33 + letter as u64);
        let known = match name {
            "" => 0,
            _ if name.starts_with(prefix) => name[..2].len(),
            _ => 9,
        };
        (name.len(), name.bytes().last(), digest(name.as_bytes()), characters, known, name < "a")
    });
    everywhere(|| {
        let cut = CLVec::from([3usize]).map(cl!(|end| names[0][..end].len()));
        crate::common::assert_says(cut.to_vec(), &["invalid argument"]);
    });
}
