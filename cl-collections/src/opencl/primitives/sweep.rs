//! What scan and select share: they carry a value from tile to tile, or on a CPU from chunk to chunk.

use crate::ir::Ty;
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Form, Shape};
use crate::opencl::launch::Launcher;
use crate::opencl::zeros::Zeros;
use crate::opencl::{DeviceBuffer, Obstacle};

/// As `tree/in_launches.cl` has it.
const PORTABLE_RADIX: usize = 16;
/// As `tickets.cl` has it.
pub const TICKET_BYTES: usize = 128;
/// A shorter chunk is not worth a second launch, and a longer one could overflow `cpu/fold.cl`'s stack.
pub const MIN_CHUNK: usize = 1 << 11;
pub const MAX_CHUNK: usize = 1 << 30;

pub fn wanted_chunks(cores: usize) -> usize {
    if cores > 1 { cores + 1 } else { 1 }
}

/// Runs all phases. Each is passed `further` after its scratch.
pub fn sweep(
    launcher: &Launcher,
    carry_bytes: usize,
    further: &[Argument],
    outputs: &[DeviceBuffer],
) -> Result<(), Obstacle> {
    let (device, len, shape) = (launcher.device, launcher.launch.len, launcher.shape);
    let enqueue = |groups, phase: u64, scratch: &[Argument]| {
        let own = [launcher.index(len), Argument::Scalar(phase, Ty::U32)];
        launcher.enqueue(groups, &[&own, scratch, further].concat(), outputs)
    };
    if device.capabilities().is_cpu() {
        let chunk = len.div_ceil(wanted_chunks(device.capabilities().compute_units));
        // Each chunk also goes through the totals of those before it.
        let chunk = chunk.clamp(MIN_CHUNK, MAX_CHUNK).min(launcher.max_per_item().max(len.isqrt()));
        let later_chunks = len.saturating_sub(1) / chunk;
        let totals = device.buffer(later_chunks.max(1) * carry_bytes)?;
        let scratch = [launcher.index(chunk), totals.argument()];
        return (0..=u64::from(later_chunks > 0))
            .try_for_each(|phase| enqueue(later_chunks.max(1), phase, &scratch));
    }

    let (tiles, waits) = (len.div_ceil(shape.tile()), shape.form == Form::OnePass);
    let radix = if waits { Shape::WARP } else { PORTABLE_RADIX };
    let levels = std::iter::successors(Some(tiles), |nodes| Some(nodes / radix))
        .take_while(|&nodes| nodes > 0);
    let bytes = levels.clone().sum::<usize>().saturating_mul(carry_bytes);
    let tree = match waits {
        true => device.zeroed_scratch(TICKET_BYTES + 2 * bytes)?,
        false => Zeros::Own(device.buffer(bytes)?),
    };
    for (phase, nodes) in (1..).zip(levels).filter(|_| !waits && tiles > 1) {
        let groups = if phase == 1 { tiles } else { nodes.div_ceil(shape.group) };
        enqueue(groups, phase, &tree.arguments())?;
    }
    enqueue(tiles, 0, &tree.arguments())
}
