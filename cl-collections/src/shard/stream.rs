//! An iterator of chunks, which can be looked into any number of times and read once.

use std::sync::{Arc, Mutex};

use super::part::Reading;
use crate::error::{Error, Result};
use crate::graph::{Handle, State};
use crate::storage::admit;
use crate::sync::lock;

type Chunks<'a> = Box<dyn Iterator<Item = Result<Handle>> + Send + 'a>;

struct Unread<'a> {
    /// The first chunks, which a look has taken from the iterator.
    seen: Vec<Result<Handle>>,
    rest: Chunks<'a>,
}

pub struct Stream<'a>(Arc<Mutex<Option<Unread<'a>>>>);

fn spent() -> Error {
    let reason = "an iterator of chunks can be read only once; keep them with `eval`";
    Error::InvalidArgument { reason: reason.into() }
}

impl<'a> Stream<'a> {
    pub fn new(chunks: impl Iterator<Item = Result<Handle>> + Send + 'a) -> Self {
        let unread = Unread { seen: Vec::new(), rest: Box::new(chunks.fuse()) };
        Stream(Arc::new(Mutex::new(Some(unread))))
    }

    pub fn chunks(&self, reading: Reading) -> Result<Chunks<'a>> {
        if reading == Reading::Take {
            let Unread { seen, rest } = lock(&self.0).take().ok_or_else(spent)?;
            return Ok(Box::new(seen.into_iter().chain(rest)));
        }
        let unread = self.0.clone();
        let look = move |number| {
            lock(&unread).as_mut().map_or_else(|| Some(Err(spent())), |unread| unread.get(number))
        };
        Ok(Box::new((0..).map_while(look)))
    }
}

impl Unread<'_> {
    fn get(&mut self, number: usize) -> Option<Result<Handle>> {
        if number == self.seen.len() {
            // The next chunk is likely to be as large as the last.
            if let Some(Ok(last)) = self.seen.last()
                && let State::Stored(_) = last.state()
                && let Err(error) = admit(last.size() as usize)
            {
                return Some(Err(error));
            }
            self.seen.push(self.rest.next()?);
        }
        self.seen.get(number).cloned()
    }
}
