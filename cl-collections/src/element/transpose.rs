//! Copies between a list of elements and a column per field.

use rayon::prelude::*;

use super::{Plain, layout_of};
use crate::error::Result;
use crate::ir::Layout;
use crate::storage::{HostData, Stored, reserve};
use crate::threads;

/// Elements per job.
const CHUNK: usize = 1 << 14;
const COPIED_CHUNK: usize = 1 << 18;

/// Where one scalar of each element lies in its column, in bytes.
struct Track {
    column: usize,
    start: usize,
    stride: usize,
}

fn tracks(layout: &Layout) -> Vec<Track> {
    let track = |&(column, place): &(usize, usize)| Track {
        column,
        start: place * layout.columns[column].ty.size(),
        stride: layout.columns[column].stride(),
    };
    layout.scalars.iter().map(track).collect()
}

pub fn filled<T: Plain>(value: T, len: usize) -> Result<Vec<T>> {
    let mut values = reserve(len)?;
    let repeated = rayon::iter::repeat_n(value, len).with_min_len(COPIED_CHUNK);
    threads::run(|| repeated.collect_into_vec(&mut values));
    Ok(values)
}

pub fn copied<T: Plain>(original: &[T]) -> Result<Vec<T>> {
    let mut values = reserve(original.len())?;
    let copies = original.par_iter().copied().with_min_len(COPIED_CHUNK);
    threads::run(|| copies.collect_into_vec(&mut values));
    Ok(values)
}

pub fn into_host_data(stored: Stored) -> Result<Vec<HostData>> {
    stored.columns.into_iter().map(|mut column| column.take_host()).collect()
}

pub fn to_columns<T: Plain>(values: &[T]) -> Result<Stored> {
    let layout = layout_of::<T>();
    let tracks = tracks(&layout);
    let mut data = (layout.columns.iter())
        .map(|&column| HostData::zeroed(column, values.len()))
        .collect::<Result<Vec<_>>>()?;

    let mut jobs: Vec<_> = values.chunks(CHUNK).map(|chunk| (chunk, Vec::new())).collect();
    for (data, column) in data.iter_mut().zip(&layout.columns) {
        let pieces = data.bytes_mut().chunks_mut(CHUNK * column.stride());
        jobs.iter_mut().zip(pieces).for_each(|((_, columns), piece)| columns.push(piece));
    }
    let write = |(chunk, mut columns): (&[T], Vec<&mut [u8]>)| {
        for (index, value) in chunk.iter().enumerate() {
            let mut scalar = 0;
            value.write(&mut |ty, bits| {
                let track = &tracks[scalar];
                ty.write(bits, &mut columns[track.column][track.start + index * track.stride..]);
                scalar += 1;
            });
        }
    };
    threads::run(|| jobs.into_par_iter().for_each(write));
    Ok(Stored::on_host(&layout.columns, values.len(), data))
}

pub fn from_columns<T: Plain>(stored: Stored) -> Result<Vec<T>> {
    let tracks = tracks(&layout_of::<T>());
    let mut values = reserve(stored.len)?;
    let downloads = (stored.columns.iter())
        .map(|column| (!column.is_on_host()).then(|| column.copy_to_host()).transpose())
        .collect::<Result<Vec<_>>>()?;
    let columns = (stored.columns.iter().zip(&downloads))
        .map(|(column, download)| match download {
            Some(data) => Ok(data.bytes()),
            None => column.host_bytes(),
        })
        .collect::<Result<Vec<_>>>()?;

    let element = |index: usize| {
        let mut scalar = 0;
        T::read(&mut |ty| {
            let track = &tracks[scalar];
            scalar += 1;
            ty.read(&columns[track.column][track.start + index * track.stride..])
        })
    };
    let elements = (0..stored.len).into_par_iter().with_min_len(CHUNK).map(element);
    threads::run(|| elements.collect_into_vec(&mut values));
    Ok(values)
}
