//! The text of `explain`.

use std::fmt::{Display, Write};

use super::step::{column, output_size};
use crate::device::Device;
use crate::error::{Location, Result};
use crate::graph::{Node, Overlay, State};
use crate::ir::{Inst, Kernel, Primitive, Ty};
use crate::opencl::OpenCl;
use crate::plan::Step;
use crate::storage::Column;

#[derive(Default)]
pub struct Description {
    pub text: String,
    /// With this, it only lists the kernels that are not built yet.
    pub kernels: Option<Vec<(&'static OpenCl, Kernel, Option<Location>)>>,
    steps: usize,
    /// Whether lengths may be guesses by now.
    has_selected: bool,
}

impl Description {
    pub fn new(device: &Device, node: &Node) -> Description {
        let mut description = Description::default();
        description.note(match node.len() {
            Some(len) => format!("{len} elements, for {device}"),
            None => format!("a length that depends on the data, for {device}"),
        });
        if let State::Stored(stored) = node.state() {
            description.note(format!("stored: {} bytes, nothing left to compute", node.size()));
            if let Some(reason) = &stored.fallback {
                description.note(format!("fell back to the host from {reason}"));
            }
        }
        description
    }

    pub fn of_new_kernels() -> Description {
        Description { kernels: Some(Vec::new()), ..Description::default() }
    }

    pub fn note(&mut self, line: impl Display) {
        let _ = writeln!(self.text, "{line}");
    }

    fn listing(&mut self, title: &str, text: &str) {
        self.note(format!("  {title}:"));
        text.lines().for_each(|line| self.note(format!("    {line}").trim_end()));
    }

    pub fn add(&mut self, device: &Device, step: &Step, overlay: &Overlay) -> Result<()> {
        if !step.launches() {
            return Ok(());
        }
        if let Some(kernels) = &mut self.kernels {
            let is_new = |device: &&OpenCl| {
                !device.has_tried(&step.kernel)
                    && kernels.iter().all(|(_, known, _)| *known != step.kernel)
            };
            let device = device.backend.opencl().filter(is_new);
            kernels.extend(device.map(|device| (device, step.kernel.clone(), step.site)));
            return Ok(());
        }
        // Columns that an earlier step will store do not exist yet.
        let inputs = Vec::from_iter(step.buffers.iter().filter_map(|it| column(it, overlay).ok()));
        let moved = |is_absent: &dyn Fn(&Column) -> bool| -> usize {
            inputs.iter().filter(|column| is_absent(column)).map(|column| column.size()).sum()
        };
        let sizes = inputs.iter().map(|column| column.size());
        let source = device.backend.opencl().map(|it| (it, preview(it, step, sizes)));
        let place = if matches!(source, Some((_, Err(_)))) { &Device::host() } else { device };
        let (name, about) =
            (step.kernel.primitive.name(), if self.has_selected { "about " } else { "" });
        self.has_selected |=
            matches!(step.kernel.primitive, Primitive::Select(_) | Primitive::Partition(_));
        self.steps += 1;
        self.note(format!(
            "step {}: {name} of {about}{} elements on {place}",
            self.steps, step.len
        ));
        self.note(format!("  reads {} bytes, writes {} bytes", step.size, output_size(step)));
        let snapshots = step.buffers.iter().filter(|it| it.column == 0 && it.node.is_snapshot());
        if let copied @ 1.. = snapshots.map(|it| it.node.size()).sum::<u128>() {
            let advice = "as each call will; a captured CLVec is not copied";
            self.note(format!("  copied {copied} bytes of captured slices, {advice}"));
        }
        if let Some((opencl, Ok(source))) = &source {
            let uploaded = moved(&|column| column.device_copy(opencl.id()).is_none());
            self.note(format!("  uploads {uploaded} bytes"));
            let computes_f32 = |it: &(Ty, Inst)| matches!(it, (Ty::F32, Inst::Apply(..)));
            if step.kernel.producer.body.iter().any(computes_f32)
                && !opencl.capabilities().has_f32_denormals
            {
                self.note("  this device flushes f32 denormals to zero");
            }
            self.listing("source", source);
            return Ok(());
        }
        self.note(format!("  downloads {} bytes", moved(&|column| !column.is_on_host())));
        if let Some((_, Err(reason))) = source {
            let denies = device.denies_fallback()?;
            let verdict = if denies { "is denied, and so fails, to fall" } else { "falls" };
            self.note(format!("  {verdict} back to the host from {}: {reason}", device.name()));
        }
        self.listing("program", &step.kernel.producer.to_string());
        Ok(())
    }
}

fn preview(
    device: &OpenCl,
    step: &Step,
    sizes: impl Iterator<Item = usize>,
) -> Result<String, String> {
    let mut sizes = sizes.chain(step.kernel.primitive.output_sizes(step.len));
    let too_large = sizes.find_map(|size| device.refuses_allocation(size));
    too_large.map_or_else(|| device.preview(&step.kernel), Err)
}
