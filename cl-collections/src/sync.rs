//! Locking that does not panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here guards a half-made change, so a poisoned one is still good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
