//! Describes what storing a collection would do, without doing it.

use std::fmt::Write;
use std::sync::Arc;

use super::step::{column, copied_buffers};
use super::{on_device, tasks};
use crate::device::Device;
use crate::error::Result;
use crate::ir::{Inst, Ty};
use crate::opencl::OpenCl;
use crate::plan::{Fuser, Need, Node, Operation, State, Step};
use crate::storage::Column;

pub fn explain(node: &Arc<Node>) -> String {
    on_device(node, |device| describe(device, node))
        .unwrap_or_else(|error| format!("reading it fails: {error}\n"))
}

fn describe(device: &Device, node: &Arc<Node>) -> Result<String> {
    let mut text = match node.len() {
        Some(len) => format!("{len} elements, for {device}\n"),
        None => format!("a length that depends on the data, for {device}\n"),
    };
    if let State::Stored(stored) = node.state() {
        let _ = writeln!(text, "stored: {} bytes, nothing left to compute", node.size());
        if let Some(reason) = &stored.fallback {
            let _ = writeln!(text, "fell back to the host from {reason}");
        }
    }
    let mut planned = Vec::new();
    for (number, task) in (1..).zip(tasks(device, node, Need::Stored, None)) {
        let lines = match deferred_name(&task.node) {
            Some(name) => {
                vec![format!("{name}, whose kernels are chosen once its input is computed")]
            }
            None => describe_step(
                &Device::at(task.placement),
                &Fuser::new(&planned).store(&task.node)?,
                &task.node,
            )?,
        };
        let _ = writeln!(text, "step {number}: {}", lines.join("\n"));
        planned.push(task.node);
    }
    Ok(text)
}

fn deferred_name(node: &Node) -> Option<&'static str> {
    let State::Pending(recipe) = node.state() else { return None };
    if let Operation::Deferred(deferred) = &recipe.operation { Some(deferred.name) } else { None }
}

fn describe_step(device: &Device, step: &Step, output: &Node) -> Result<Vec<String>> {
    if step.len == 0 || copied_buffers(step, &output.layout).is_some() {
        return Ok(vec!["no kernel; it shares the columns that it reads".into()]);
    }
    // Columns that an earlier step will store do not exist yet.
    let inputs: Vec<_> = step.buffers.iter().filter_map(|binding| column(binding).ok()).collect();
    let read: u128 = (step.buffers.iter().zip(&step.kernel.buffers))
        .map(|(binding, buffer)| {
            binding.node.len_or_most() as u128 * buffer.column.stride() as u128
        })
        .sum();
    let source = device
        .backend
        .opencl()
        .map(|opencl| preview(opencl, step, &inputs).map(|source| (opencl, source)));
    let place = if matches!(source, Some(Err(_))) { &Device::host() } else { device };
    let mut lines = vec![
        format!("{} of {} elements on {place}", step.kernel.primitive.name(), step.len),
        format!("  reads {read} bytes, writes {} bytes", output.size()),
    ];
    let moved = |is_absent: &dyn Fn(&Column) -> bool| {
        inputs.iter().filter(|column| is_absent(column)).map(|column| column.size()).sum::<usize>()
    };
    let copied: u128 =
        step.sources.iter().filter(|source| source.is_snapshot()).map(|source| source.size()).sum();
    if copied > 0 {
        lines.push(format!("  copied {copied} bytes of captured slices, as each call will; a captured CLVec is not copied"));
    }
    match source {
        Some(Ok((opencl, source))) => {
            lines.push(format!(
                "  uploads {} bytes",
                moved(&|column| column.device_copy(opencl.id()).is_none())
            ));
            let has_floats = step
                .kernel
                .producer
                .body
                .iter()
                .any(|(ty, inst)| *ty == Ty::F32 && matches!(inst, Inst::Apply(..)));
            if has_floats && !opencl.capabilities().has_f32_denormals {
                lines.push("  this device flushes f32 denormals to zero".into());
            }
            lines.push("  source:".into());
            lines.extend(source.lines().map(|line| format!("    {line}").trim_end().to_owned()));
        }
        on_host => {
            lines.push(format!("  downloads {} bytes", moved(&|column| !column.is_on_host())));
            if let Some(Err(reason)) = on_host {
                let verdict = if device.denies_fallback()? {
                    "is denied, and so fails, to fall"
                } else {
                    "falls"
                };
                lines
                    .push(format!("  {verdict} back to the host from {}: {reason}", device.name()));
            }
            lines.push("  program:".into());
            lines
                .extend(step.kernel.producer.to_string().lines().map(|line| format!("    {line}")));
        }
    }
    Ok(lines)
}

fn preview(device: &OpenCl, step: &Step, inputs: &[Arc<Column>]) -> Result<String, String> {
    let outputs = step
        .kernel
        .primitive
        .output_columns()
        .iter()
        .map(|column| step.len.saturating_mul(column.stride()));
    let too_large = inputs
        .iter()
        .map(|column| column.size())
        .chain(outputs)
        .find_map(|size| device.refuses_allocation(size));
    too_large.map_or_else(|| device.preview(&step.kernel), Err)
}
