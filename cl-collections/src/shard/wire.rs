//! Elements as bytes, for ranks that run the same program: each piece's length, then its columns.

use crate::error::{Error, Result};
use crate::ir::Layout;
use crate::storage::{Stored, make_room};

pub fn encode(pieces: &[Stored]) -> Result<Vec<u8>> {
    let columns = pieces.iter().flat_map(|piece| &piece.columns);
    let size = pieces.len() * size_of::<u64>() + columns.map(|column| column.size()).sum::<usize>();
    let mut bytes = room(size)?;
    for piece in pieces {
        bytes.extend((piece.len as u64).to_ne_bytes());
        for column in &piece.columns {
            bytes.extend_from_slice(column.host_bytes()?);
        }
    }
    Ok(bytes)
}

pub fn decode(layout: &Layout, mut bytes: &[u8]) -> Result<Vec<Stored>> {
    let reason = "the ranks have sent elements of different types";
    let mismatch = || Error::InvalidArgument { reason: reason.into() };
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let (len, rest) = bytes.split_first_chunk().ok_or_else(mismatch)?;
        let len = u64::from_ne_bytes(*len) as usize;
        let mut columns;
        (columns, bytes) =
            rest.split_at_checked(len.saturating_mul(layout.stride())).ok_or_else(mismatch)?;
        pieces.push(Stored::filled(&layout.columns, len, |_, column| {
            column.copy_from_slice(columns.split_off(..column.len()).ok_or_else(mismatch)?);
            Ok(())
        })?);
    }
    Ok(pieces)
}

/// An empty vector that takes `size` bytes without growing.
pub fn room(size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    make_room(&mut bytes, size)?;
    Ok(bytes)
}
