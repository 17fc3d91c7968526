//! Text inside a closure: a `&str` is its bytes, which are known to be UTF-8.

use super::builder::{self, Sequence, Term};
use super::compare::{Equal, Ordered};
use super::control::and;
use super::sequence::{Indexed, Lookup, Parts, handle};
use super::span::Span;
use super::{Element, Slice, Val};
use crate::element::{Plain, layout_of};
use crate::error::FaultKind;
use crate::ir::{Layout, Ty};

handle! {
    /// What a `&str` or a `String` is inside a closure.
    Text<> as Parts => &'static str
}

/// `b"..."`.
pub fn bytes(literal: &[u8]) -> Val<Slice<u8>> {
    const LONGEST_IN_SOURCE: usize = 64;
    if literal.is_empty() {
        return Sequence::empty(u8::describe).register();
    } else if literal.len() > LONGEST_IN_SOURCE {
        return Sequence { len: Term::index(literal.len()), ..Sequence::copied(literal) }
            .register();
    }
    let (item, mut array) = (layout_of::<u8>(), Layout::default());
    array.push_array(&item, literal.len());
    let terms = literal.iter().map(|&byte| Term::constant(Ty::U8, byte.into())).collect();
    let sequence = Sequence::of_terms(terms, literal.len(), &item, &array);
    builder::with(|it| it.handles.literals.extend(sequence.first.first().map(|it| it.0.target)));
    sequence.register()
}

/// `"..."`.
pub fn text(literal: &str) -> Val<Text> {
    bytes(literal.as_bytes()).retype()
}

impl Equal for Text {
    fn equal(a: Val<Text>, b: Val<Text>) -> Val<bool> {
        Slice::<u8>::equal(a.retype(), b.retype())
    }
}

impl Ordered for Text {
    fn less(a: Val<Text>, b: Val<Text>, or_equal: bool) -> Val<bool> {
        Slice::<u8>::less(a.retype(), b.retype(), or_equal)
    }
}

#[diagnostic::do_not_recommend]
impl<const KIND: u8> Lookup<Span<usize, KIND>> for Text {
    type Found = Text;

    fn find(text: Val<Text>, range: Val<Span<usize, KIND>>) -> Val<Text> {
        let whole = text.retype::<Slice<u8>>();
        let (part, start) = (Lookup::find(whole, range), range.ends()[0].term());
        let bytes = Indexed::sequence(whole);
        for end in [start, start + Indexed::length(part)] {
            let continues = || {
                let byte = bytes.get(end).retype::<u8>().term();
                Val::from_term((byte & byte.like(0xc0)).is(0x80))
            };
            and(Val::from_term(end.lt(bytes.len)), continues)
                .term()
                .fault_if(FaultKind::InvalidArgument);
        }
        part.retype()
    }
}
