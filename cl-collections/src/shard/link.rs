//! Moves bytes between ranks, so that no failure leaves one waiting.
//!
//! Every exchange begins with a roll call, in which each rank says what it is about to do. A rank
//! that has failed, or is leaving, answers one roll call with that instead, wherever the others
//! have got to. Then all stop.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::wire::room;
use crate::algorithms::invalid;
use crate::error::{Error, Result};

/// What one call moves at most. MPI counts in 32 bits, and the call takes a buffer of this size.
pub static LARGEST_ROUND: AtomicUsize = AtomicUsize::new(64 << 20);
const LONGEST_CAUSE: usize = 2000;
/// Allocating less than this is taken to succeed.
const SMALL_BYTES: usize = 1 << 20;

/// Each count is in bytes, for one rank, and they add up to less than 2^31.
pub trait Transport: Send + Sync {
    /// A call after the user has finalised MPI would abort the process.
    fn is_open(&self) -> bool;

    fn all_gather(&self, own: &[u8], counts: &[usize]) -> Vec<u8>;

    fn all_to_all(&self, outgoing: &[u8], sent: &[usize], received: &[usize]) -> Vec<u8>;
}

#[derive(Clone, Copy)]
enum Intent {
    Gather,
    Exchange,
    GoOn,
    Finish,
    Fail,
    Leave,
}

pub struct Link {
    pub rank: usize,
    pub ranks: usize,
    transport: Box<dyn Transport>,
    is_busy: AtomicBool,
    /// All ranks know that this operation has failed.
    has_stopped: AtomicBool,
    /// A rank has left, and answers no more.
    departure: OnceLock<Error>,
}

fn numbers(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().map(|&number| u64::from_ne_bytes(number) as usize)
}

fn to_bytes(numbers: impl IntoIterator<Item = usize>) -> Vec<u8> {
    numbers.into_iter().flat_map(|number| (number as u64).to_ne_bytes()).collect()
}

impl Link {
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    pub fn new(rank: usize, ranks: usize, transport: Box<dyn Transport>) -> Link {
        let (is_busy, has_stopped, departure) = Default::default();
        Link { rank, ranks, transport, is_busy, has_stopped, departure }
    }

    /// Gives each rank's number, if all intend the same.
    fn roll_call(&self, intent: Intent, number: usize, cause: &str) -> Result<Vec<usize>> {
        self.departure.get().cloned().map_or(Ok(()), Err)?;
        if !self.transport.is_open() {
            return invalid("MPI has been finalised");
        }
        let cause = &cause.as_bytes()[..cause.len().min(LONGEST_CAUSE)];
        let own = to_bytes([intent as usize, number.max(cause.len())]);
        let all = self.transport.all_gather(&own, &vec![own.len(); self.ranks]);
        let all = Vec::from_iter(numbers(&all));
        let (intents, numbers): (Vec<_>, Vec<_>) =
            all.chunks(2).map(|pair| (pair[0], pair[1])).unzip();
        let first = |intent: Intent| intents.iter().position(|&said| said == intent as usize);

        let error = if let Some(rank) = first(Intent::Leave) {
            let cause = "its program has ended, or has dropped its cluster".into();
            self.departure.get_or_init(|| Error::Rank { rank, cause }).clone()
        } else if let Some(rank) = first(Intent::Fail) {
            let mut counts = vec![0; self.ranks];
            counts[rank] = numbers[rank];
            let cause = self.transport.all_gather(&cause[..counts[self.rank]], &counts);
            Error::Rank { rank, cause: String::from_utf8_lossy(&cause).into() }
        } else if let Some(rank) = intents.iter().position(|&said| said != intents[0]) {
            Error::Rank { rank, cause: "it is not making the same calls as rank 0".into() }
        } else {
            return Ok(numbers);
        };
        self.has_stopped.store(true, SeqCst);
        Err(error)
    }

    pub fn together<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.is_busy.swap(true, SeqCst) {
            return invalid("over MPI only one collection can be read at a time, in all threads");
        }
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let closing = match &outcome {
            _ if self.has_stopped.load(SeqCst) => Ok(Vec::new()),
            Ok(Ok(_)) => self.roll_call(Intent::Finish, 0, ""),
            Ok(Err(error)) => self.roll_call(Intent::Fail, 0, &error.to_string()),
            Err(_) => self.roll_call(Intent::Fail, 0, "it panicked"),
        };
        self.has_stopped.store(false, SeqCst);
        self.is_busy.store(false, SeqCst);
        let result = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        closing.map(|_| result)
    }

    /// Tells the others, unless this rank is in the middle of an operation.
    pub fn leave(&self) -> bool {
        let is_free = !self.is_busy.swap(true, SeqCst);
        if is_free {
            let _ = self.roll_call(Intent::Leave, 0, "");
        }
        is_free
    }

    /// Each rank's bytes.
    pub fn gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        let sizes = self.roll_call(Intent::Gather, own.len(), "")?;
        let longest = sizes.iter().copied().max().unwrap_or(0);
        self.in_rounds(&sizes, longest, |piece, counts| {
            self.transport.all_gather(&own[within(piece, own.len())], counts)
        })
    }

    /// Sends each rank its bytes, and gives those from each.
    pub fn exchange(&self, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let (sizes, words) = (|| outgoing.iter().map(Vec::len), vec![size_of::<u64>(); self.ranks]);
        let longest = self.roll_call(Intent::Exchange, sizes().max().unwrap_or(0), "")?;
        let incoming = self.transport.all_to_all(&to_bytes(sizes()), &words, &words);
        let longest = longest.into_iter().max().unwrap_or(0);
        self.in_rounds(&Vec::from_iter(numbers(&incoming)), longest, |piece, counts| {
            let pieces = Vec::from_iter(outgoing.iter().map(|it| &it[within(piece, it.len())]));
            let sent = Vec::from_iter(pieces.iter().map(|piece| piece.len()));
            self.transport.all_to_all(&pieces.concat(), &sent, counts)
        })
    }

    /// Receives messages of these `sizes`. `round` is given the piece of each to send, and the
    /// counts to receive. `longest` is over all ranks, so that all make as many rounds.
    fn in_rounds(
        &self,
        sizes: &[usize],
        longest: usize,
        round: impl Fn(&Range<usize>, &[usize]) -> Vec<u8>,
    ) -> Result<Vec<Vec<u8>>> {
        let mut incoming = sizes.iter().map(|&size| room(size)).collect::<Result<Vec<_>>>()?;
        if longest.saturating_mul(self.ranks) > SMALL_BYTES {
            self.roll_call(Intent::GoOn, 0, "")?;
        }
        let most = (LARGEST_ROUND.load(SeqCst) / self.ranks).max(1);
        for piece in (0..longest).step_by(most).map(|start| start..start + most) {
            let counts = Vec::from_iter(sizes.iter().map(|&size| within(&piece, size).len()));
            let received = round(&piece, &counts);
            let mut received = &received[..];
            for (bytes, count) in incoming.iter_mut().zip(counts) {
                bytes.extend_from_slice(received.split_off(..count).unwrap_or_default());
            }
        }
        Ok(incoming)
    }
}

/// The bytes of `piece` that a message of this size has.
fn within(piece: &Range<usize>, size: usize) -> Range<usize> {
    piece.start.min(size)..piece.end.min(size)
}

impl Drop for Link {
    fn drop(&mut self) {
        self.leave();
    }
}
