//! Runs the `clvec` command as a user does.
//!
//! `CLVEC_TEST_COMMAND` names the command, where these tests were built on another machine.
//! `CLVEC_TEST_DEVICES` lists the devices for `check`; the default is every OpenCL device.

mod cache;
mod check;
mod common;
mod devices;
mod output;
mod selftest;
mod show;
#[path = "../../../tests/common/skip.rs"]
mod skip;
