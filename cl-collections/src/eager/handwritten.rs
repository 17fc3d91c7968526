//! Runs a hand-written kernel on collections.

use std::sync::Arc;

use crate::device::{Device, with_installed};
use crate::error::Result;
use crate::exec::{replace_contents, store};
use crate::graph::Handle;
use crate::opencl::{Argument, DeviceBuffer, Obstacle, OpenCl, Parameter, UserKernel};
use crate::storage::{Column, Stored};
use crate::{profile, site};

/// One argument. A collection stands for a parameter for each of its columns.
pub enum Given<'a> {
    Read(Handle),
    Written(&'a mut Handle),
    Value(Vec<u8>),
    Local(usize),
}

/// # Safety
/// The kernel keeps to its buffers, and writes only those of `Given::Written`.
pub unsafe fn launch(
    device: &Device,
    kernel: &UserKernel,
    mut arguments: Vec<Given>,
    grid: (&[usize], Option<&[usize]>),
) -> Result<()> {
    let opencl = device.opencl("a hand-written kernel")?;
    let compute = |given: &Given| match given {
        Given::Read(handle) => {
            store(handle.node()).map(|stored| Some(Arc::unwrap_or_clone(stored)))
        }
        Given::Written(handle) => {
            store(handle.node()).map(|stored| Some(Arc::unwrap_or_clone(stored)))
        }
        Given::Value(_) | Given::Local(_) => Ok(None),
    };
    let mut contents: Vec<_> = with_installed(Some(device.placement()), || {
        arguments.iter().map(compute).collect::<Result<_>>()
    })?;
    // With the old handles gone, a column has one owner unless a clone shares it.
    for (handle, contents) in written(&mut arguments, &mut contents) {
        replace_contents(handle, Stored::placeholder(contents.len));
    }

    let mut has_started = false;
    let result = opencl.guarded(|| {
        let buffers = buffers(opencl, kernel, &arguments, &contents)?;
        let passed = arguments.iter().zip(&buffers).flat_map(|(given, buffers)| match given {
            Given::Value(bytes) => vec![Argument::Bytes(bytes)],
            &Given::Local(size) => vec![Argument::Local(size)],
            _ => buffers.iter().map(DeviceBuffer::argument).collect(),
        });
        let bytes = contents
            .iter()
            .flatten()
            .flat_map(|stored| &stored.columns)
            .map(|column| column.size())
            .sum();
        opencl.finish_if_profiling()?;
        profile::span::<_, Obstacle>((&kernel.name, opencl.name()), site::current(), || {
            // SAFETY: the caller's promise, and no clone shares a written buffer.
            unsafe { opencl.launch_user_kernel(kernel, &Vec::from_iter(passed), grid) }?;
            has_started = true;
            opencl.flush().and_then(|()| opencl.finish_if_profiling()).map(|()| ((), bytes))
        })?;
        for ((given, stored), buffers) in arguments.iter().zip(&mut contents).zip(buffers) {
            let columns = stored.iter_mut().flat_map(|stored| &mut stored.columns).zip(buffers);
            for (column, buffer) in columns.filter(|_| matches!(given, Given::Written(_))) {
                *column =
                    Arc::new(Column::on_device(column.ty, column.len, Arc::new(buffer.stamped())));
            }
        }
        Ok(())
    });

    let result = result.map_err(|obstacle| opencl.fatal(obstacle));
    for (handle, contents) in written(&mut arguments, &mut contents) {
        let (layout, placement) = (handle.layout.clone(), handle.placement);
        *handle = match &result {
            Err(error) if has_started => Handle::failed(layout, error.clone()),
            Err(_) => Handle::stored(layout, placement, contents.clone()),
            Ok(()) => {
                Handle::stored(layout, placement.or(Some(device.placement())), contents.clone())
            }
        };
    }
    result
}

fn written<'a>(
    arguments: &'a mut [Given],
    contents: &'a mut [Option<Stored>],
) -> impl Iterator<Item = (&'a mut Handle, &'a mut Stored)> {
    let pairs = Vec::from_iter(arguments.iter_mut().zip(contents).filter_map(|pair| match pair {
        (Given::Written(handle), Some(contents)) => Some((&mut **handle, contents)),
        _ => None,
    }));
    pairs.into_iter()
}

/// The buffers of each argument's columns.
fn buffers(
    device: &'static OpenCl,
    kernel: &UserKernel,
    arguments: &[Given],
    contents: &[Option<Stored>],
) -> Result<Vec<Vec<DeviceBuffer>>, Obstacle> {
    let mut parameters = kernel.parameters.iter();
    let of_argument = |(given, stored): (&Given, &Option<Stored>)| {
        let Some(stored) = stored else {
            parameters.next();
            return Ok(Vec::new());
        };
        let buffer = |(column, parameter): (&Arc<Column>, &Option<_>)| match given {
            Given::Written(_) => {
                let buffer = device.writable(column, Arc::strong_count(column) == 1)?;
                buffer.settled().map(|()| buffer)
            }
            _ => device.readable(column, parameter.as_ref().is_some_and(Parameter::takes_scalars)),
        };
        stored.columns.iter().zip(&mut parameters).map(buffer).collect()
    };
    arguments.iter().zip(contents).map(of_argument).collect()
}
