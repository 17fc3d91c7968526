//! The line of the user's that the library is working for.

use std::cell::Cell;

use crate::error::Location;

thread_local! {
    static CURRENT: Cell<Option<Location>> = const { Cell::new(None) };
}

pub fn current() -> Option<Location> {
    CURRENT.get()
}

/// The calling line, or the current one if the library calls itself from a closure.
#[track_caller]
pub fn caller() -> Option<Location> {
    const LIBRARY: &str = file!().split_at(file!().len() - "site.rs".len()).0;
    let caller = std::panic::Location::caller();
    match caller.file().starts_with(LIBRARY) {
        true => current(),
        false => Some(Location { file: caller.file(), line: caller.line() }),
    }
}

/// It puts the outer line back, after a panic too.
struct Entered(Option<Location>);

impl Entered {
    #[inline(never)]
    fn at(site: Option<Location>) -> Entered {
        Entered(CURRENT.replace(site))
    }
}

impl Drop for Entered {
    #[inline(never)]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

pub fn at<R>(site: Option<Location>, work: impl FnOnce() -> R) -> R {
    let _entered = Entered::at(site);
    work()
}

#[track_caller]
pub fn at_caller<R>(work: impl FnOnce() -> R) -> R {
    at(caller(), work)
}
