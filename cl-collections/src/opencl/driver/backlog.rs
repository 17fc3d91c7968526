//! The commands that are not yet known to have succeeded.
//!
//! A driver may accept a command and fail it later, and tell nobody but the command's event. What
//! that command and those enqueued meanwhile wrote is then lost.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::ptr::null_mut;
use std::sync::Arc;

use ocl::ffi;

use super::{CallFailed, Owned, check};

/// With so many commands in flight, the next waits for half of them.
const MAX_IN_FLIGHT: Stamp = 512;

/// Commands are numbered from 1.
pub type Stamp = u64;

pub struct Event(Owned);

impl Event {
    /// `enqueue` is given the place for the event.
    pub fn of(
        call: &'static str,
        enqueue: impl FnOnce(*mut ffi::cl_event) -> i32,
    ) -> Result<Event, CallFailed> {
        let create = |status: &mut i32| {
            let mut event = null_mut();
            *status = enqueue(&mut event);
            event
        };
        Owned::create(call, ffi::clReleaseEvent, create).map(Event)
    }

    /// `CL_COMPLETE`, more if it is not over, and less if it failed.
    pub fn status(&self) -> Result<i32, CallFailed> {
        let (name, mut status) = (ffi::CL_EVENT_COMMAND_EXECUTION_STATUS, ffi::CL_QUEUED);
        // SAFETY: there is room for the `cl_int` that is asked for.
        check("clGetEventInfo", unsafe {
            ffi::clGetEventInfo(
                self.0.raw,
                name,
                size_of::<i32>(),
                (&raw mut status).cast(),
                null_mut(),
            )
        })?;
        Ok(status)
    }

    pub fn wait(&self) -> Result<(), CallFailed> {
        // SAFETY: the list is one live event.
        check("clWaitForEvents", unsafe { ffi::clWaitForEvents(1, &self.0.raw) })
    }
}

struct Command {
    stamp: Stamp,
    call: &'static str,
    event: Arc<Event>,
    /// What a write reads from.
    _bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Backlog {
    pub last: Stamp,
    unconfirmed: VecDeque<Command>,
    pub losses: Vec<(RangeInclusive<Stamp>, CallFailed)>,
}

impl Backlog {
    pub fn add(&mut self, call: &'static str, event: Event, bytes: Vec<u8>) -> Arc<Event> {
        self.last += 1;
        let event = Arc::new(event);
        self.unconfirmed.push_back(Command {
            stamp: self.last,
            call,
            event: event.clone(),
            _bytes: bytes,
        });
        event
    }

    /// Whether the next command needs an event, if only to bound how many are in flight.
    pub fn needs_mark(&self) -> bool {
        self.last.is_multiple_of(MAX_IN_FLIGHT / 2)
    }

    /// The command to wait for, if there are too many.
    pub fn excess(&self) -> Option<Arc<Event>> {
        let is_full = self.last + 1 - self.unconfirmed.front()?.stamp >= MAX_IN_FLIGHT;
        let is_old = |command: &&Command| self.last - command.stamp >= MAX_IN_FLIGHT / 2;
        is_full.then(|| Some(self.unconfirmed.iter().rfind(is_old)?.event.clone()))?
    }

    /// Records that the commands from `first` on have failed.
    pub fn lose(&mut self, first: Stamp, cause: CallFailed) {
        if self.losses.last().is_none_or(|(lost, _)| *lost.end() != self.last) {
            self.losses.push((first..=self.last, cause));
        }
    }

    /// Lets go of the commands that are over, and records those that failed.
    pub fn confirm(&mut self) -> Result<(), CallFailed> {
        while let Some(&Command { stamp, call, ref event, .. }) = self.unconfirmed.front() {
            let status = event.status()?;
            if status > ffi::CL_COMPLETE {
                break;
            }
            if status < ffi::CL_COMPLETE {
                self.lose(stamp, CallFailed { call, status, is_late: true });
            }
            self.unconfirmed.pop_front();
        }
        Ok(())
    }
}
