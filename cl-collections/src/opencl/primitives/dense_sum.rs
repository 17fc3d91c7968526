//! Counts and integer sums in bins, as a histogram has them. Each total is two words of 32 bits.

use super::Module;
use super::histogram::count;
use crate::ir::Ty;
use crate::opencl::emit::{Emitter, Room, Shape, Skeleton};
use crate::opencl::launch::{Launched, Launcher};

pub struct DenseSum;

impl Skeleton for DenseSum {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        Ok(Shape { run: 1, runs: room.repeats.min(Shape::MAX_RUNS), ..room.plain })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        let term = |(at, ty): (usize, Ty)| match (at, ty.size()) {
            (0, _) => "VISIT(0, 1u, 0u, false)".into(),
            (_, 8) => format!(" VISIT({at}, (uint)item.f{at}, (uint)(item.f{at} >> 32), true)"),
            _ => format!(" VISIT({at}, (uint)item.f{at}, 0u, false)"),
        };
        let producer = &emitter.kernel.producer;
        let near_totals = (1 << (emitter.device.local_memory / 12).max(1).ilog2()).min(4096);
        emitter.define("LOW_HALF", u8::from(cfg!(target_endian = "big")));
        emitter.define("ROW", format!("{}u", producer.outputs.len()));
        emitter.define("NEAR_TOTALS", format!("{near_totals}u"));
        // It calls its argument with what an item adds to each total of its row.
        emitter.define(
            "FOR_EACH_TERM(VISIT)",
            String::from_iter(producer.output_types().enumerate().map(term)),
        );
        emitter.add(&[include_str!("../kernels/dense_sum.cl")]);
        "dense_sum"
    }

    fn counts(&self) -> bool {
        true
    }
}

impl Module for DenseSum {
    fn launch(&self, launcher: &Launcher) -> Launched {
        count(
            launcher,
            &[],
            launcher.device.zeros(launcher.launch.arguments.output_len * size_of::<u64>())?,
        )
    }
}
