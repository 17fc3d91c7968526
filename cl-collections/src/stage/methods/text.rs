//! Methods of bytes, characters and text.

use cl_collections_macros::builtin;

use super::option::option;
use super::slice::are_alike;
use crate::element::Scalar;
use crate::error::FaultKind;
use crate::ir::Ty;
use crate::stage::builder::{Sequence, Term};
use crate::stage::call::Ref;
use crate::stage::iter::sources::{items, range, values};
use crate::stage::iter::stored::Stored;
use crate::stage::place::{Mut, assign};
use crate::stage::sequence::Indexed;
use crate::stage::term::{Var, for_each_below, when};
use crate::stage::value::Untyped;
use crate::stage::{Element, Slice, Staged, Text, Val};

#[diagnostic::on_unimplemented(message = "`{Self}` is not a `u8` or a `char`")]
pub trait Character: Scalar {}
impl Character for u8 {}
impl Character for char {}

/// Whether an unsigned number is in one of the inclusive ranges.
fn is_in(x: Term, ranges: &[(char, char)]) -> Term {
    let is_in = |&(first, last): &(char, char)| {
        (x - x.like(first as i64)).le(x.like(last as i64 - first as i64))
    };
    ranges.iter().map(is_in).reduce(|any, next| any | next).unwrap_or_else(|| Term::flag(false))
}

const SPACES: &[(char, char)] = &[('\t', '\n'), ('\x0c', '\r'), (' ', ' ')];

fn with_case_changed(x: Term, letters: (char, char)) -> Term {
    is_in(x, &[letters]).select(x ^ x.like(0x20), x)
}

macro_rules! classes {
    ($($method:ident: $ranges:expr;)*) => {
        #[builtin(AsciiClassTwins)]
        impl<T: Character> Val<T> {$(
            #[receiver(Ref)]
            pub fn $method(self) -> Val<bool> {
                Val::from_term(is_in(self.term(), $ranges))
            }
        )*}
    };
}

classes! {
    is_ascii: &[('\0', '\x7f')];
    is_ascii_alphabetic: &[('A', 'Z'), ('a', 'z')];
    is_ascii_alphanumeric: &[('0', '9'), ('A', 'Z'), ('a', 'z')];
    is_ascii_control: &[('\0', '\x1f'), ('\x7f', '\x7f')];
    is_ascii_digit: &[('0', '9')];
    is_ascii_graphic: &[('!', '~')];
    is_ascii_hexdigit: &[('0', '9'), ('A', 'F'), ('a', 'f')];
    is_ascii_lowercase: &[('a', 'z')];
    is_ascii_punctuation: &[('!', '/'), (':', '@'), ('[', '`'), ('{', '~')];
    is_ascii_uppercase: &[('A', 'Z')];
    is_ascii_whitespace: SPACES;
}

#[builtin(AsciiCaseTwins)]
impl<T: Character> Val<T> {
    #[receiver(Ref)]
    pub fn to_ascii_lowercase(self) -> Self {
        Val::from_term(with_case_changed(self.term(), ('A', 'Z')))
    }

    #[receiver(Ref)]
    pub fn to_ascii_uppercase(self) -> Self {
        Val::from_term(with_case_changed(self.term(), ('a', 'z')))
    }

    #[receiver(Ref)]
    fn eq_ignore_ascii_case(self, other: Val<T>) -> Val<bool> {
        Val::from_term(self.to_ascii_lowercase().term().eq(other.to_ascii_lowercase().term()))
    }

    fn make_ascii_lowercase(place: Mut<T>) -> Val<()> {
        assign(place.place(), place.0.to_ascii_lowercase());
        ().pack()
    }

    fn make_ascii_uppercase(place: Mut<T>) -> Val<()> {
        assign(place.place(), place.0.to_ascii_uppercase());
        ().pack()
    }
}

fn checked_radix(radix: Term) -> Term {
    if radix.as_constant().is_none_or(|radix| !(2..=36).contains(&radix)) {
        radix.like(34).lt(radix - radix.like(2)).fault_if(FaultKind::InvalidArgument);
    }
    radix
}

#[builtin(CharTwins)]
impl Val<char> {
    fn to_digit(self, radix: Val<u32>) -> Val<Option<u32>> {
        let (x, radix) = (self.to_ascii_lowercase().term(), checked_radix(radix.term()));
        let letter = is_in(x, &[('a', 'z')]).select(x - x.like('a' as i64 - 10), radix);
        let digit = is_in(x, &[('0', '9')]).select(x - x.like('0' as i64), letter);
        option(digit.lt(radix), Val::from_term(digit))
    }

    fn is_digit(self, radix: Val<u32>) -> Val<bool> {
        self.to_digit(radix).is_some()
    }

    fn from_digit(digit: Val<u32>, radix: Val<u32>) -> Val<Option<char>> {
        let (x, radix) = (digit.term(), checked_radix(radix.term()));
        let first = x.lt(x.like(10)).select(x.like('0' as i64), x.like('a' as i64 - 10));
        option(x.lt(radix), Val::from_term(first + x))
    }

    fn from_u32(code: Val<u32>) -> Val<Option<char>> {
        option(is_in(code.term(), &[('\0', '\u{d7ff}'), ('\u{e000}', char::MAX)]), code.retype())
    }

    fn len_utf8(self) -> Val<usize> {
        let x = self.term();
        let more = [0x80, 0x800, 0x1_0000].map(|least| x.like(least).le(x));
        Val::from_term(more.into_iter().fold(Term::index(1), |len, more| len + more))
    }
}

/// `as char`.
pub fn to_char<T: Character>(value: Val<T>) -> Val<char> {
    Val::from_term(value.term().cast(Ty::U32))
}

fn byte(item: Untyped) -> Val<u8> {
    item.retype()
}

fn trimmed(bytes: Sequence, is_at_start: bool) -> Untyped {
    let is_kept = |byte: Val<u8>| Val::from_term(!is_in(byte.term(), SPACES));
    let all = values(bytes.clone());
    let spaces = if is_at_start { all } else { all.rev() }.position(is_kept);
    let spaces = spaces.unwrap_or(Val::from_term(bytes.len)).term();
    bytes.part(if is_at_start { spaces } else { Term::index(0) }, bytes.len - spaces).register()
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not text, or a slice of bytes")]
pub trait Bytes: Element {
    type Part: Element;

    fn sequence(bytes: Val<Self>) -> Sequence;
}

impl<S: Indexed<Item = u8>> Bytes for S {
    type Part = Slice<u8>;

    fn sequence(bytes: Val<S>) -> Sequence {
        <S as Indexed>::sequence(bytes)
    }
}

impl Bytes for Text {
    type Part = Text;

    fn sequence(text: Val<Text>) -> Sequence {
        Indexed::sequence(text.retype::<Slice<u8>>())
    }
}

/// Written by hand, since `Val` has methods of these names for one character.
pub trait BytesTwins: Bytes {
    fn __cl_is_ascii(&self) -> fn((Ref<Self>,)) -> Val<bool> {
        |(bytes,)| values::<u8>(Self::sequence(bytes.0)).all(Val::is_ascii)
    }

    #[allow(clippy::type_complexity, reason = "a twin has this shape")]
    fn __cl_eq_ignore_ascii_case(&self) -> fn((Ref<Self>, Val<Self::Part>)) -> Val<bool>
    where
        Self::Part: Bytes,
    {
        |(a, b)| {
            let test = |a, b| byte(a).eq_ignore_ascii_case(byte(b)).term();
            are_alike([&Self::sequence(a.0), &Bytes::sequence(b)], &test)
        }
    }

    fn __cl_make_ascii_lowercase(&self) -> fn((Mut<Self>,)) -> Val<()> {
        |(bytes,)| change_each(&Self::sequence(bytes.0), Val::to_ascii_lowercase)
    }

    fn __cl_make_ascii_uppercase(&self) -> fn((Mut<Self>,)) -> Val<()> {
        |(bytes,)| change_each(&Self::sequence(bytes.0), Val::to_ascii_uppercase)
    }

    fn __cl_trim_ascii_start(&self) -> fn((Ref<Self>,)) -> Val<Self::Part> {
        |(bytes,)| trimmed(Self::sequence(bytes.0), true).retype()
    }

    fn __cl_trim_ascii_end(&self) -> fn((Ref<Self>,)) -> Val<Self::Part> {
        |(bytes,)| trimmed(Self::sequence(bytes.0), false).retype()
    }

    fn __cl_trim_ascii(&self) -> fn((Ref<Self>,)) -> Val<Self::Part> {
        |(bytes,)| {
            let rest = trimmed(Self::sequence(bytes.0), true).retype::<Slice<u8>>();
            trimmed(Indexed::sequence(rest), false).retype()
        }
    }
}

impl<B: Bytes> BytesTwins for B {}

fn change_each(bytes: &Sequence, change: fn(Val<u8>) -> Val<u8>) -> Val<()> {
    for_each_below(bytes.len, &|at, _| assign(bytes.at(at), change(byte(bytes.get(at)))));
    ().pack()
}

#[builtin(TextTwins)]
impl Val<Text> {
    #[receiver(Ref)]
    fn as_bytes(self) -> Val<Slice<u8>> {
        self.retype()
    }

    #[receiver(Ref)]
    fn as_str(self) -> Self {
        self
    }

    #[receiver(Ref)]
    fn len(self) -> Val<usize> {
        self.as_bytes().len()
    }

    #[receiver(Ref)]
    fn is_empty(self) -> Val<bool> {
        Val::from_term(self.len().term().is(0))
    }

    #[receiver(Ref)]
    fn starts_with(self, prefix: Val<Text>) -> Val<bool> {
        self.as_bytes().starts_with(prefix.as_bytes())
    }

    #[receiver(Ref)]
    fn ends_with(self, suffix: Val<Text>) -> Val<bool> {
        self.as_bytes().ends_with(suffix.as_bytes())
    }

    #[receiver(Ref)]
    fn bytes(self) -> Val<Stored<u8>> {
        items(self.as_bytes()).stored()
    }

    #[receiver(Ref)]
    fn chars(self) -> Val<Stored<char>> {
        let bytes = Bytes::sequence(self);
        let code = move |at: Term| byte(bytes.get(at)).term().cast(Ty::U32);
        let decoded = move |at: Val<usize>| {
            let (at, first) = (at.term(), code(at.term()));
            let decoded = Var::new(first);
            when(first.like(0xc0).le(first), || {
                let more = Term::index(1) + first.like(0xe0).le(first) + first.like(0xf0).le(first);
                decoded.set(first & (first.like(0x3f) >> more));
                for_each_below(more, &|taken, _| {
                    let next = code(at + taken + Term::index(1)) & first.like(0x3f);
                    decoded.set((decoded.get() << first.like(6)) | next);
                });
            });
            option(!(first & first.like(0xc0)).is(0x80), Val::from_term(decoded.get()))
        };
        range(Val::constant(&0), self.len()).filter_map(decoded).stored()
    }
}
