//! Times. A browser's WebAssembly has no clock, and std panics there, so everything takes no time.

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub use std::time::Instant;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Instant;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
impl Instant {
    pub fn now() -> Instant {
        Instant
    }

    pub fn elapsed(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    pub fn checked_duration_since(&self, _: Instant) -> Option<std::time::Duration> {
        Some(self.elapsed())
    }
}
