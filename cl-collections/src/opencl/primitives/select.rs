//! Keeps the flagged elements: a scan of how many each tile keeps, and contiguous stores.

use super::Module;
use super::sweep::sweep;
use crate::ir::{Layout, Outcome};
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton, staged_bytes};
use crate::opencl::launch::{Launched, Launcher};

/// A result this many times smaller than its reservation moves out of it.
const WASTE_WORTH_A_COPY: usize = 4;

const COUNTS_CARRY: &str = "#define HAS_CARRY
#define NESTS_CARRIES 0
typedef Index Carry;
#define no_carry() ((Index)0)
#define combine_carries(left, right, arguments) ((left) + (right))";

pub struct Select<'a>(pub &'a Layout);

impl Skeleton for Select<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let staged = staged_bytes(self.0);
        let group = room.group_with(staged + 4);
        room.check_local(staged)
            .map(|()| room.tiled(group, room.local_bytes / group / staged, staged))
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.writers(self.0);
        emitter.define("IS_KEPT", format!("f{}", self.0.scalars.len()));
        if emitter.device.is_cpu() {
            emitter.add(&[include_str!("../kernels/cpu/select.cl")]);
        } else {
            emitter.stagers(self.0);
            let (tile, select) =
                (include_str!("../kernels/tile.cl"), include_str!("../kernels/select.cl"));
            emitter.add(&[COUNTS_CARRY, emitter.teams(), tile, select]);
        }
        "select_kept"
    }
}

impl Module for Select<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let (device, arguments, index) =
            (launcher.device, launcher.launch.arguments, launcher.index_type());
        let (capacity, mut columns) = (arguments.output_len, launcher.outputs()?);
        let count = launcher.with_status(device.buffer(index.size())?);
        sweep(launcher, index.size(), &[launcher.index(capacity), count.argument()], &columns)?;
        if arguments.leaves_count {
            return Ok(Outcome::Counted { count, columns });
        }
        let mut bytes = [0; 8];
        count.read_result(&mut bytes[..index.size()])?;
        let len = (index.read(&bytes) as usize).min(capacity);
        if len < capacity / WASTE_WORTH_A_COPY {
            for (output, column) in columns.iter_mut().zip(&self.0.columns) {
                *output = device.copy(output, len * column.stride())?;
            }
        }
        Ok(Outcome::Columns { len, columns })
    }
}
