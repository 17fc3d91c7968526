//! Copies between a list of elements and a column per field.

use std::ops::Range;

use rayon::prelude::*;

use super::{Plain, layout_of};
use crate::error::Result;
use crate::ir::Layout;
use crate::storage::{HostData, Stored, generate};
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
    generate(len, COPIED_CHUNK, |_| value)
}

pub fn copied<T: Plain>(original: &[T]) -> Result<Vec<T>> {
    generate(original.len(), COPIED_CHUNK, |index| original[index])
}

pub fn into_host_data(stored: Stored) -> Result<Vec<HostData>> {
    stored.columns.into_iter().map(|mut column| column.take_host()).collect()
}

type Writer<'a> = dyn Fn(Range<usize>, &[Track], &mut [&mut [u8]]) + Sync + 'a;

/// `write` is given some elements, and the same stretch of each column.
fn written(layout: &Layout, len: usize, write: &Writer) -> Result<Stored> {
    let (tracks, zeroed) = (tracks(layout), |&column| HostData::zeroed(column, len));
    let mut data = layout.columns.iter().map(zeroed).collect::<Result<Vec<_>>>()?;
    let mut jobs = Vec::from_iter((0..len).step_by(CHUNK).map(|start| (start, Vec::new())));
    for (data, column) in data.iter_mut().zip(&layout.columns) {
        let pieces = data.bytes_mut().chunks_mut(CHUNK * column.stride());
        jobs.iter_mut().zip(pieces).for_each(|((_, columns), piece)| columns.push(piece));
    }
    let job = |(start, mut columns): (usize, Vec<_>)| {
        write(start..len.min(start + CHUNK), &tracks, &mut columns);
    };
    threads::run(|| jobs.into_par_iter().for_each(job));
    Ok(Stored::on_host(&layout.columns, len, data))
}

pub fn to_columns<T: Plain>(values: &[T]) -> Result<Stored> {
    written(&layout_of::<T>(), values.len(), &|range, tracks, columns| {
        for (index, value) in values[range].iter().enumerate() {
            let mut scalar = 0;
            value.write(&mut |ty, bits| {
                let track = &tracks[scalar];
                ty.write(bits, &mut columns[track.column][track.start + index * track.stride..]);
                scalar += 1;
            });
        }
    })
}

/// What is only on a device is downloaded for the time of `read`.
fn with_bytes(stored: &Stored, read: &mut dyn FnMut(&[&[u8]]) -> Result<()>) -> Result<()> {
    let downloads = (stored.columns.iter())
        .map(|column| (!column.is_on_host()).then(|| column.copy_to_host()).transpose())
        .collect::<Result<Vec<_>>>()?;
    let columns = (stored.columns.iter().zip(&downloads)).map(|(column, data)| {
        data.as_ref().map_or_else(|| column.host_bytes(), |it| Ok(it.bytes()))
    });
    read(&columns.collect::<Result<Vec<_>>>()?)
}

pub fn from_columns<T: Plain>(stored: Stored) -> Result<Vec<T>> {
    let (tracks, mut values) = (tracks(&layout_of::<T>()), Vec::new());
    with_bytes(&stored, &mut |columns| {
        values = generate(stored.len, CHUNK, |index| {
            let mut scalar = 0;
            T::read(&mut |ty| {
                let track = &tracks[scalar];
                scalar += 1;
                ty.read(&columns[track.column][track.start + index * track.stride..])
            })
        })?;
        Ok(())
    })?;
    Ok(values)
}
