//! Which calls fail, and how.

use std::sync::{Condvar, Mutex};

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// The call returns the status.
    Refuse,
    /// The call succeeds, its command is dropped, and only its event has the status.
    Late,
    /// The call waits for the next plan, and then goes on.
    Hold,
}

struct Plan {
    /// A function's name, or `*` for all.
    call: String,
    skip: usize,
    count: usize,
    status: i32,
    manner: Manner,
    hits: usize,
}

static PLAN: Mutex<Option<Plan>> = Mutex::new(None);
static CHANGED: Condvar = Condvar::new();

/// After `skip` calls of this name, `count` fail. Gives how many failed under the last plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faulty_driver_plan(
    call: *const libc::c_char,
    skip: usize,
    count: usize,
    status: i32,
    manner: usize,
) -> usize {
    // SAFETY: the test passes a C string.
    let call = unsafe { std::ffi::CStr::from_ptr(call) }.to_string_lossy().into_owned();
    let manner = [Manner::Refuse, Manner::Late, Manner::Hold][manner];
    let last = PLAN.lock().unwrap().replace(Plan { call, skip, count, status, manner, hits: 0 });
    CHANGED.notify_all();
    last.map_or(0, |plan| plan.hits)
}

#[unsafe(no_mangle)]
pub extern "C" fn faulty_driver_hits() -> usize {
    PLAN.lock().unwrap().as_ref().map_or(0, |plan| plan.hits)
}

/// How this call fails, if it does.
pub fn failure(call: &str) -> Option<(i32, Manner)> {
    let mut guard = PLAN.lock().unwrap();
    let plan = guard.as_mut().filter(|plan| plan.call == call || plan.call == "*")?;
    if plan.skip > 0 || plan.hits == plan.count {
        plan.skip = plan.skip.saturating_sub(1);
        return None;
    }
    plan.hits += 1;
    if plan.manner != Manner::Hold {
        return Some((plan.status, plan.manner));
    }
    let is_held =
        |plan: &mut Option<Plan>| plan.as_ref().is_some_and(|plan| plan.manner == Manner::Hold);
    drop(CHANGED.wait_while(guard, is_held));
    None
}
