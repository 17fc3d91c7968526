//! Says which tests a machine cannot run, so that their passing is not taken for a check.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;

/// Starts the line about a skipped test.
pub const SKIPPED: &str = "skipped: ";

/// Writes past the test harness's capture, so that a passing run shows it too.
pub fn announce(line: &str) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// Announces a line only the first time, since a test can ask for one thing many times.
pub fn announce_once(line: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap().insert(line.into()) {
        // The harness may be in the middle of a line.
        announce(&format!("\n{line}"));
    }
}

/// Gives `is_there`. If that is false, announces that the running test is skipped where it needs
/// `what`. Call it on the test's own thread, which the harness names after the test.
#[must_use]
pub fn needs(what: &str, is_there: bool) -> bool {
    if !is_there {
        let thread = std::thread::current();
        let test = thread.name().expect("this is a test's own thread");
        announce_once(&format!("{SKIPPED}{test}, where it needs {what}"));
    }
    is_there
}

/// Collects `found`, of which the running test needs at least one.
pub fn needs_any<T>(what: &str, found: impl IntoIterator<Item = T>) -> Vec<T> {
    let found = Vec::from_iter(found);
    let _ = needs(what, !found.is_empty());
    found
}
