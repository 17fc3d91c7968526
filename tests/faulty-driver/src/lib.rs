//! Stands in front of the OpenCL library through `LD_PRELOAD`, and fails as it is told to.
//!
//! A test sets a plan through `faulty_driver_plan`. What must be wrong from the start is named in
//! `FAULTY_DRIVER`: `broken-platform`, `updated`, `refuses-null`, `shared`, `wrong-scan`,
//! `wrong-team-scan`, `disk-full`, `killed-writing` or `unknown-user`.
#![cfg(target_os = "linux")]
#![allow(non_snake_case, clippy::missing_safety_doc, reason = "these are OpenCL's functions")]

mod calls;
mod container;
mod disk;
mod plan;
mod queries;
mod ranks;
mod user;

fn is_set(trouble: &str) -> bool {
    std::env::var_os("FAULTY_DRIVER").is_some_and(|value| value == trouble)
}
