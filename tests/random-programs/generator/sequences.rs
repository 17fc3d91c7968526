//! Slices, iterator chains, text, enums with fields, closures and traits. The functions and types
//! are those of `src/items.rs`.

use crate::program::Generator;
use crate::ty::{Scalar, U32, U64, USIZE, cast};

/// An iterator of `u32`s, and what std lets it do.
struct Chain {
    source: String,
    reverses: bool,
    has_len: bool,
}

impl Generator {
    /// In scope are the `u32`s `a` and `b`, a small `n`, and `items`, in which `start..end` is a range.
    pub fn of_sequences(&mut self, scalar: Scalar, depth: u8) -> String {
        let [a, b] = [self.scalar(U32, depth), self.operand(U32, 0)];
        let [n, start] = [4, 8].map(|end| self.below(end, USIZE));
        let end =
            if self.dares() { "b as usize % 11" } else { "start + b as usize % (10 - start)" };
        let changes = String::from_iter((0..self.rng.u8(..3)).map(|_| self.change_to_items()));
        let result = match self.rng.u8(..4) {
            0 => self.of_slices(),
            1 => self.of_abstractions(),
            _ => self.consumed(),
        };
        let items = "std::array::from_fn(|at| a.rotate_left(3 * at as u32) % 11)";
        let setup = format!(
            "let (a, b, n, start): (u32, u32, usize, usize) = ({a}, {b}, {n}, {start}); let end = {end};"
        );
        cast(
            format!(
                "({{ {setup} let mut items: [u32; 9] = {items}; {changes}let got: u64 = {result}; got }})"
            ),
            U64,
            scalar,
        )
    }

    fn change_to_items(&mut self) -> String {
        let change = self.pick(&[
            "items[start..end].sort()",
            "items.sort_unstable()",
            "items[start..].sort_by_key(|x| x / 4)",
            "items[..end].reverse()",
            "items[start..end].fill(b % 7)",
            "items.rotate_left(n)",
            "{ let (left, right) = items.split_at_mut(4); left[..n].copy_from_slice(&right[..n]) }",
            "for part in items.chunks_mut(n + 1) { part[0] += 1 }",
            "if let Some(item) = items[start..end].get_mut(n) { *item = 2 }",
            "if let [first, .., last] = &mut items[start..end] { std::mem::swap(first, last) }",
        ]);
        format!("{change}; ")
    }

    fn of_slices(&mut self) -> String {
        let result = self.pick(&[
            "digest(part.get(n..).unwrap_or(&[]))",
            "digest(if a % 2 == 0 { part } else { &items[n..] })",
            "(part == &items[..n]) as u64 + 2 * part.starts_with(&items[..n]) as u64 + 4 * part.ends_with(&[1]) as u64",
            "part.cmp(&items[n..]) as u64",
            "match part { [] => 0, [x] | [0, x, ..] => *x as u64, [_, rest @ .., _] => digest(rest) }",
            "{ let mut rest = part; while let [1..=99, later @ ..] = rest { rest = later; } digest(rest) }",
            "[1, 3, 3, 7, 9][..n].binary_search(&items[0]).unwrap_or_else(|at| at + 10) as u64",
            "{ let text = a.to_le_bytes().map(|byte| byte % 128); digest_of_text(text[n..].trim_ascii()) }",
            "(b as u8 as char).to_digit(16).unwrap_or(b\"0a Z\"[n].to_ascii_uppercase() as u32) as u64",
        ]);
        format!("{{ let part = &items[start..end]; {result} }}")
    }

    fn of_abstractions(&mut self) -> String {
        let result = self.pick(&[
            "{ let [x, y] = [a, b].map(Step::of); (x == y) as u64 + 2 * (x < y) as u64 + 4 * x.max(y).weight() }",
            "match Step::of(a) { Step::Add(x) | Step::Move { by: x, .. } => x as u64, Step::Stop => 1 }",
            "walked(&items[start..end]).map_or_else(|step| step.weight(), u64::from)",
            "doubled_weight(Step::of(b)) + doubled_weight(a)",
            "{ let mut calls = 0; let mut at = |i: usize| { calls += 1; items[i % 9] + calls }; (at(n) * at(end) + calls) as u64 }",
            "applied(|x| x ^ items[n], b) as u64",
        ]);
        result.into()
    }

    fn chain(&mut self, depth: u8) -> Chain {
        let (source, reverses, has_len) = self.pick(&[
            ("items[start..end].iter().copied()", true, true),
            ("(a % 5..b % 9)", true, true),
            ("items.windows(n + 1).map(|part| part[n] + part[0])", true, true),
            ("items[start..].chunks(n + 1).map(|part| digest(part) as u32 % 13)", true, true),
            ("items.split(|x| x % 3 == 0).map(|part| part.len() as u32)", true, false),
            ("std::iter::repeat_n(b % 5, n)", true, true),
            ("std::iter::successors(Some(a), |x| x.checked_sub(1).map(|x| x / 40)).map(|x| x % 9)", false, false),
        ]);
        let mut chain = Chain { source: source.into(), reverses, has_len };
        for _ in 0..self.rng.u8(..=depth) {
            // Each with whether it keeps a way back, and the length. A way back can need the length.
            let (adaptor, reverses, has_len) = match self.rng.u8(..14) {
                0 => (".map(|x| (x * 3 + 1) % 16)".into(), true, true),
                1 => (".filter(|x| x % 3 != 1)".into(), true, false),
                2 => (".filter_map(|x| x.checked_sub(3))".into(), true, false),
                3 => (".take_while(|&x| x != b % 11)".into(), false, false),
                4 => (".skip_while(|&x| x > b % 7)".into(), false, false),
                5 => (".flat_map(|x| x % 3..3)".into(), true, false),
                6 => (
                    ".scan(1, |total, x| { *total = (*total + x) % 17; Some(*total) })".into(),
                    false,
                    false,
                ),
                7 if chain.reverses => (".rev()".into(), true, true),
                8 if depth > 1 => {
                    let other = self.chain(1);
                    (format!(".chain({})", other.source), other.reverses, false)
                }
                9 if depth > 1 => {
                    let other = self.chain(1);
                    let is_exact = chain.has_len && other.has_len;
                    (
                        format!(".zip({}).map(|(x, y)| x ^ y)", other.source),
                        other.reverses && is_exact,
                        is_exact,
                    )
                }
                _ => {
                    let counts = [
                        ".skip(n)",
                        ".take(n + 2)",
                        ".step_by(n + 1)",
                        ".enumerate().map(|(at, x)| at as u32 + x)",
                    ];
                    (self.pick(&counts).into(), chain.has_len, true)
                }
            };
            chain.source += &adaptor;
            chain.reverses &= reverses;
            chain.has_len &= has_len;
        }
        chain
    }

    fn consumed(&mut self) -> String {
        let Chain { source, .. } = self.chain(4);
        let consumer = self.pick(&[
            ".fold(1, |hash, x| mixed(hash, x as u64))",
            ".fold(1, |hash, x| mixed(hash, x as u64))",
            ".last().unwrap_or(99) as u64",
            ".nth(n).unwrap_or(99) as u64",
            ".position(|x| x > 4).unwrap_or(99) as u64",
            ".find_map(|x| x.checked_sub(6)).unwrap_or(99) as u64",
            ".min_by_key(|x| x / 3).unwrap_or(99) as u64",
            ".max_by(|x, y| (x / 3).cmp(&(y / 3))).unwrap_or(99) as u64",
        ]);
        match self.rng.u8(..4) {
            0 if !source.contains("flat_map") => {
                format!(
                    "{{ let mut rest = {source}; let first = rest.next().unwrap_or(77); mixed(first as u64, rest{consumer}) }}"
                )
            }
            1 => format!(
                "{{ let all = {source}; let mut total = 0; for x in all {{ total = mixed(total, x as u64); }} total }}"
            ),
            _ => format!("{source}{consumer}"),
        }
    }
}
