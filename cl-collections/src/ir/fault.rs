//! The places that can fault, and the words for what happened there.

use std::sync::{Arc, Mutex};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::{Error, FaultKind, Location};
use crate::sync::lock;

/// In a kernel, a fault's notes start with the number of a collection, and an index in it.
pub const POSITION_NOTES: usize = 2;

/// A place in a closure that can fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub kind: FaultKind,
    pub location: Option<Location>,
    pub message: Message,
}

impl Site {
    pub const fn new(kind: FaultKind, location: Option<Location>) -> Site {
        Site { kind, location, message: Message::NONE }
    }

    /// `notes` are the bits of its `Inst::Note`s, or empty if they are not known.
    pub fn error(self, notes: &[u64]) -> Error {
        let Site { kind, location, message } = self;
        Error::Fault { kind, location, position: None, message: message.text(notes) }
    }
}

impl From<Site> for Error {
    fn from(site: Site) -> Error {
        site.error(&[])
    }
}

/// The number of a way to word a fault's notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Message(u32);

#[derive(Clone)]
pub enum Fragment {
    Text(&'static str),
    /// The next so many notes, and how to print them.
    Value(usize, Printer),
}

type Printer = Arc<dyn Fn(&[u64]) -> String + Send + Sync>;

type Known = (FxHashMap<Vec<usize>, Message>, Vec<Arc<[Fragment]>>);

/// Those of the user's code, of which there are no more than it has assertions.
static KNOWN: Mutex<Known> = Mutex::new((FxHashMap::with_hasher(FxBuildHasher), Vec::new()));

impl Message {
    pub const NONE: Message = Message(0);
    /// Of an index and a length, or as many of each as there are axes.
    pub const INDEX: Message = Message(1);
    /// Of a start, an end and a length.
    pub const RANGE: Message = Message(2);
    /// Of the lengths of a source and its destination.
    pub const LENGTHS: Message = Message(3);
    const FIRST_OF_USER: u32 = 4;

    /// `addresses` are those of the code and the text that the fragments are made of.
    pub fn of(addresses: Vec<usize>, fragments: Vec<Fragment>) -> Message {
        let (numbers, all) = &mut *lock(&KNOWN);
        *numbers.entry(addresses).or_insert_with(|| {
            all.push(fragments.into());
            Message(Message::FIRST_OF_USER + all.len() as u32 - 1)
        })
    }

    fn text(self, mut notes: &[u64]) -> Option<String> {
        Some(match (self, notes) {
            (Message::INDEX, [index, len]) => {
                format!("the length is {len} but the index is {index}")
            }
            (Message::INDEX, [_, ..]) => {
                let (index, shape) = notes.split_at(notes.len() / 2);
                format!("the shape is {shape:?} but the index is {index:?}")
            }
            (Message::RANGE, [start, end, len]) => {
                format!("the length is {len} but the range is {start}..{end}")
            }
            (Message::LENGTHS, [source, destination]) => {
                format!("the source has {source} elements but the destination has {destination}")
            }
            _ => {
                let number = self.0.checked_sub(Message::FIRST_OF_USER)?;
                let fragments = lock(&KNOWN).1.get(number as usize)?.clone();
                let text = |fragment: &Fragment| match fragment {
                    Fragment::Text(text) => (*text).into(),
                    Fragment::Value(count, show) => {
                        notes.split_off(..*count).map_or_else(|| "?".into(), |bits| show(bits))
                    }
                };
                fragments.iter().map(text).collect()
            }
        })
    }
}
