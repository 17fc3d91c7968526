//! Untyped columns, on the host or behind an opaque device buffer.

mod column;
mod container;
mod host;
mod limit;
mod parts;
mod reserved;
mod shared;

pub use column::{Column, DeviceData, Stored};
pub use host::{HostData, out_of_host_memory};
pub use limit::{admit, admit_untouched, memory_limit};
pub use reserved::{Reserved, generate, make_room, reserve, zeroed_vec};
pub use shared::Shared;
