//! Keeps the flagged elements: a scan of how many each tile keeps, and contiguous stores.

use super::Module;
use super::sweep::sweep;
use crate::ir::{Layout, Outcome};
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton, staged_bytes, type_in_memory};
use crate::opencl::launch::{Launched, Launcher};

/// A result this many times smaller than its reservation moves out of it.
const WASTE_WORTH_A_COPY: usize = 4;

const COUNTS_CARRY: &str = "#define HAS_CARRY
#define NESTS_CARRIES 0
typedef Index Carry;
#define no_carry() ((Index)0)
#define combine_carries(left, right, arguments) ((left) + (right))";

pub struct Select {
    pub layout: Layout,
    /// Whether the other elements go to further columns.
    pub keeps_rest: bool,
}

impl Skeleton for Select {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let staged = staged_bytes(&self.layout);
        let group = room.group_with(staged + 4);
        room.check_local(staged)
            .map(|()| room.tiled(group, room.local_bytes / group / staged, staged))
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.writers(&self.layout);
        emitter.define("IS_KEPT", format!("f{}", self.layout.scalars.len()));
        let rest = self.layout.columns.iter().enumerate().filter(|_| self.keeps_rest);
        let (params, args): (String, String) = rest
            .map(|(n, it)| {
                (
                    format!(", global {} *restrict rest{n}", type_in_memory(it.ty)),
                    format!(", rest{n}"),
                )
            })
            .unzip();
        emitter.define("REST_PARAMS", params);
        if self.keeps_rest {
            emitter.define("REST_ARGS", args);
        }
        if emitter.device.is_cpu() {
            emitter.add(&[include_str!("../kernels/cpu/select.cl")]);
        } else {
            emitter.stagers(&self.layout);
            emitter.tiles(COUNTS_CARRY);
            emitter.add(&[include_str!("../kernels/select.cl")]);
        }
        "select_kept"
    }
}

impl Module for Select {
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
        let halves =
            columns.chunks_mut(self.layout.columns.len().max(1)).zip([len, capacity - len]);
        for (half, len) in halves.filter(|&(_, len)| len < capacity / WASTE_WORTH_A_COPY) {
            for (output, column) in half.iter_mut().zip(&self.layout.columns) {
                *output = device.copy(output, len * column.stride())?;
            }
        }
        Ok(Outcome::Columns { len, columns })
    }
}
