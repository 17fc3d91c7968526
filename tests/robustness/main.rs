//! Failing drivers, scarce memory, many threads, a hostile disk, and closures past the limits.

#[path = "../common/mod.rs"]
mod common;

#[cfg(target_os = "linux")]
mod cache;
#[cfg(target_os = "linux")]
mod drivers;
#[cfg(target_os = "linux")]
mod forks;
#[cfg(target_os = "linux")]
mod layer;
mod limits;
mod memory;
mod mesa;
#[cfg(target_os = "linux")]
mod scarcity;
mod skips;
mod stacks;
mod threads;
mod vendors;
mod watchdog;
mod writes;
