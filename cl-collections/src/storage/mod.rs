//! Untyped columns, on the host or behind an opaque device buffer.

mod column;
mod host;
mod parts;
mod reserved;

pub use column::{Column, DeviceData, Stored};
pub use host::{HostData, out_of_host_memory};
pub use reserved::{Reserved, prefer_huge_pages};
