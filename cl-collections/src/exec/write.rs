//! Steps that write to collections.
//!
//! A destination is written in place if nothing else can see it, and copied first if not. After a
//! failure every clone is as it was, and each element of the destination has its old value or one
//! that was stored.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use super::fallback::dispatch;
use super::step::{column, launch, timed, timed_on};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::graph::{Node, Overlay, Recipe};
use crate::host::{Host, Memory};
use crate::ir::ColumnType;
use crate::ir::updates::{self, COLLISION, Role};
use crate::opencl::{DeviceBuffer, Obstacle, OpenCl};
use crate::plan::{Binding, Step};
use crate::storage::{Column, HostData, Stored};

/// Elements that one launch runs in order, which is short enough for any watchdog.
const ELEMENTS_IN_ORDER: usize = 1 << 13;

/// Whether two elements can store to one place.
#[derive(Clone, Copy, PartialEq)]
pub enum Writers {
    KeepApart,
    MayCollide,
}

/// One of a step's buffers.
enum Operand {
    Read(Arc<Column>),
    /// A column of a destination.
    Written {
        destination: usize,
        column: usize,
    },
    /// Zeros, for each element of a destination.
    Scratch {
        destination: usize,
        ty: ColumnType,
    },
}

impl Operand {
    fn role(&self) -> Role {
        match *self {
            Operand::Read(_) => Role::Read,
            Operand::Written { destination, .. } => Role::Column(destination),
            Operand::Scratch { destination, .. } => Role::Owners(destination),
        }
    }
}

/// A step that holds on to no destination, and what to pass it.
pub struct Write {
    step: Step,
    operands: Vec<Operand>,
    contents: RefCell<Vec<Stored>>,
}

impl Write {
    /// `node` is an `Operation::Write` with so many destinations.
    pub fn new(
        node: &Node,
        recipe: &Recipe,
        overlay: &Overlay,
        destinations: usize,
    ) -> Result<Write> {
        let mut step = Step::of_primitive(node, recipe, overlay)?;
        let placeholders = &recipe.body.tables[..destinations];
        let operand = |binding: &Binding, ty: ColumnType| {
            Ok(match placeholders.iter().position(|it| it.id() == binding.node.id()) {
                None => Operand::Read(column(binding, overlay)?),
                Some(destination) if binding.column == binding.node.layout.columns.len() => {
                    Operand::Scratch { destination, ty }
                }
                Some(destination) => Operand::Written { destination, column: binding.column },
            })
        };
        let buffers = step.buffers.drain(..).zip(&step.kernel.buffers);
        let operands =
            buffers.map(|(binding, it)| operand(&binding, it.column)).collect::<Result<_>>()?;
        Ok(Write { step, operands, contents: RefCell::default() })
    }

    pub fn can_fault(&self) -> bool {
        self.step.kernel.cost().can_fault
    }

    /// Changes each destination's `contents`, even where it fails.
    pub fn run(
        &mut self,
        device: &Device,
        contents: &mut Vec<Stored>,
        writers: Writers,
    ) -> Result<()> {
        self.contents.replace(std::mem::take(contents));
        let result = match writers {
            _ if self.step.len == 0 => Ok(()),
            Writers::KeepApart => self.once(device),
            Writers::MayCollide => self.run_losing_no_update(device),
        };
        *contents = self.contents.take();
        result
    }

    fn once(&self, device: &Device) -> Result<()> {
        dispatch(device, |device| self.on_opencl(device), |host, _| self.on_host(host))
    }

    fn run_losing_no_update(&mut self, device: &Device) -> Result<()> {
        let roles = Vec::from_iter(self.operands.iter().map(Operand::role));
        let (as_written, Step { kernel, params, len, .. }) =
            (self.step.kernel.clone(), &mut self.step);
        let claimed = updates::protect(kernel, &roles, params, *len);
        if claimed.is_empty() {
            return self.once(device);
        }
        for (buffer, claims) in claimed.into_iter().zip(&kernel.buffers[roles.len()..]) {
            if let Role::Column(destination) = roles[buffer] {
                self.operands.push(Operand::Scratch { destination, ty: claims.column });
            }
        }
        // Holding the columns makes the step write to copies of them.
        let before = self.contents.borrow().clone();
        match self.once(device) {
            Err(error) if error == COLLISION.into() => self.contents.replace(before),
            other => return other,
        };
        log::warn!("a `for_each` runs on one lane, since its updates collide and cannot be atomic");

        let (len, params) = (std::mem::replace(&mut self.step.len, 1), self.step.params.clone());
        self.step.kernel = updates::in_order(&as_written, &roles);
        self.operands.truncate(roles.len());
        // No element asks for an owner any more.
        for operand in &mut self.operands {
            if let Operand::Scratch { ty, .. } = operand {
                ty.width = 0;
            }
        }
        for start in (0..len).step_by(ELEMENTS_IN_ORDER) {
            let ends = [start, len.min(start + ELEMENTS_IN_ORDER)].map(|index| index as u64);
            self.step.params = [&params[..], &ends].concat();
            self.once(device)?;
        }
        Ok(())
    }

    fn len_of(&self, destination: usize) -> usize {
        self.contents.borrow()[destination].len
    }

    fn column(&self, destination: usize, column: usize) -> RefMut<'_, Arc<Column>> {
        RefMut::map(self.contents.borrow_mut(), |all| &mut all[destination].columns[column])
    }

    /// The written columns, each with what `buffers` has for it.
    fn written<B>(
        &self,
        buffers: impl IntoIterator<Item = B>,
    ) -> impl Iterator<Item = (RefMut<'_, Arc<Column>>, B)> {
        self.operands.iter().zip(buffers).filter_map(|(operand, buffer)| match *operand {
            Operand::Written { destination, column } => {
                Some((self.column(destination, column), buffer))
            }
            _ => None,
        })
    }

    fn on_opencl(&self, device: &'static OpenCl) -> Result<(), Obstacle> {
        let program = super::checks::program(device, &self.step.kernel, self.step.site)?;
        let buffer = |operand: &Operand| match *operand {
            Operand::Read(ref column) => device.upload(column),
            Operand::Written { destination, column } => {
                let column = self.column(destination, column);
                let buffer = device.writable(&column, Arc::strong_count(&column) == 1)?;
                // The column's own keeps its stamp, since the last command may be one that failed.
                Ok(if buffer.is_copy_in(&column) { buffer } else { buffer.stamped() })
            }
            Operand::Scratch { destination, ty } => {
                device.zeros(self.len_of(destination) * ty.stride())
            }
        };
        let buffers =
            device.guarded(|| self.operands.iter().map(buffer).collect::<Result<Vec<_>, _>>())?;
        let result = device.guarded(|| {
            timed_on(device, &self.step, || device.run(&program, &launch(&self.step, &buffers)))?;
            device.finish_unless_failures_stick()
        });
        // A write is never replayed, so a failure once it has started is no reason to fall back.
        let result = result.map_err(|obstacle| device.fatal(obstacle));
        let has_run = matches!(result, Ok(()) | Err(Error::Fault { .. }));
        // A driver that failed may have lost its buffers, so the old columns stay if they can.
        let is_changed = |(old, buffer): (RefMut<Arc<Column>>, &DeviceBuffer)| {
            buffer.is_copy_in(&old) && !old.is_on_host()
        };
        let commits = has_run || self.written(&buffers).any(is_changed);
        for (mut old, buffer) in self.written(buffers) {
            if commits {
                let buffer = if has_run { buffer.stamped() } else { buffer };
                *old = Arc::new(Column::on_device(old.ty, old.len, Arc::new(buffer)));
            } else if buffer.is_copy_in(&old) {
                old.forget_device_copies();
            }
        }
        result.map_err(Obstacle::Fatal)
    }

    fn on_host(&self, host: &Host) -> Result<()> {
        let mut buffers = Vec::new();
        let result = self.take_buffers(&mut buffers).and_then(|()| self.launch(host, &mut buffers));
        for (mut old, data) in self.written(buffers) {
            if let Some(data) = data {
                *old = Arc::new(Column::on_host(old.ty, old.len, data));
            }
        }
        result
    }

    /// Adds the bytes of each operand that is written, and nothing for one that is read.
    fn take_buffers(&self, buffers: &mut Vec<Option<HostData>>) -> Result<()> {
        for operand in &self.operands {
            buffers.push(match *operand {
                Operand::Read(_) => None,
                Operand::Written { destination, column } => {
                    Some(self.column(destination, column).take_host()?)
                }
                Operand::Scratch { destination, ty } => {
                    Some(HostData::zeroed(ty, self.len_of(destination))?)
                }
            });
        }
        Ok(())
    }

    fn launch(&self, host: &Host, buffers: &mut [Option<HostData>]) -> Result<()> {
        let mut memories = Vec::new();
        for (operand, buffer) in self.operands.iter().zip(buffers) {
            memories.push(match (operand, buffer) {
                (Operand::Read(column), _) => Memory::shared(column.host_bytes()?),
                (_, buffer) => {
                    Memory::exclusive(buffer.as_mut().map_or(&mut [], HostData::bytes_mut))
                }
            });
        }
        timed(&self.step, "host", || host.run(&launch(&self.step, &memories))).map(drop)
    }
}
