//! An iterator of chunks, which can be looked into any number of times and read once.

use std::sync::{Arc, Mutex};

use super::part::Reading;
use crate::error::{Error, Result};
use crate::plan::State;
use crate::stage::Element;
use crate::storage::admit;
use crate::sync::lock;
use crate::vec::CLVec;

type Chunks<'a, T> = Box<dyn Iterator<Item = Result<CLVec<T>>> + Send + 'a>;

struct Unread<'a, T> {
    /// The first chunks, which a look has taken from the iterator.
    seen: Vec<Result<CLVec<T>>>,
    rest: Chunks<'a, T>,
}

pub struct Stream<'a, T>(Arc<Mutex<Option<Unread<'a, T>>>>);

fn spent() -> Error {
    let reason = "an iterator of chunks can be read only once; keep them with `eval`";
    Error::InvalidArgument { reason: reason.into() }
}

impl<'a, T: Element> Stream<'a, T> {
    pub fn new(chunks: impl Iterator<Item = Result<CLVec<T>>> + Send + 'a) -> Self {
        let unread = Unread { seen: Vec::new(), rest: Box::new(chunks.fuse()) };
        Stream(Arc::new(Mutex::new(Some(unread))))
    }

    pub fn chunks(&self, reading: Reading) -> Result<Chunks<'a, T>> {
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

impl<T: Element> Unread<'_, T> {
    fn get(&mut self, number: usize) -> Option<Result<CLVec<T>>> {
        if number == self.seen.len() {
            // The next chunk is likely to be as large as the last.
            if let Some(Ok(last)) = self.seen.last()
                && let State::Stored(_) = last.handle.state()
                && let Err(error) = admit(last.handle.size() as usize)
            {
                return Some(Err(error));
            }
            self.seen.push(self.rest.next()?);
        }
        self.seen.get(number).cloned()
    }
}
