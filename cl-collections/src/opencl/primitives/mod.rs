//! The primitives. Each module has one's shape, its source and its launches.

mod axis_scan;
mod contraction;
mod dense_sum;
mod expansion;
#[cfg(feature = "num-complex-04")]
mod fourier;
mod histogram;
mod keyed;
mod map;
mod merge;
mod radix_pass;
mod reduce;
mod scan;
mod segmented;
mod select;
mod small_sort;
mod sweep;
mod tiled;
mod uneven;

use super::emit::{self, Skeleton, Source};
use super::launch::{Launch, Launched, Launcher, Program};
use super::{Capabilities, Obstacle, OpenCl};
use crate::ir::{Kernel, Primitive, SegmentForm};

trait Module: Skeleton {
    fn launch(&self, launcher: &Launcher) -> Launched;
}

fn module(kernel: &Kernel) -> Result<Box<dyn Module + '_>, String> {
    Ok(match &kernel.primitive {
        Primitive::Map(layout) => Box::new(map::Map(layout)),
        Primitive::Reduce(monoid, layout) => Box::new(reduce::Reduce(monoid, layout)),
        Primitive::Scan(monoid, layout) => Box::new(scan::Scan(monoid, layout)),
        Primitive::AxisScan(monoid, layout) => Box::new(axis_scan::AxisScan(monoid, layout)),
        #[cfg(feature = "num-complex-04")]
        Primitive::Fourier(pass) => Box::new(fourier::Fourier(pass)),
        Primitive::Tiled(tiled) => Box::new(tiled::TiledMap(tiled)),
        Primitive::Segmented(it) if it.form == SegmentForm::Uneven => Box::new(uneven::Uneven(it)),
        Primitive::Segmented(segmented) => Box::new(segmented::Even(segmented)),
        Primitive::Contraction(contraction) => Box::new(contraction::Contract(contraction)),
        Primitive::Keyed(keyed) => Box::new(keyed::KeyedReduce(keyed)),
        Primitive::Merge(merge) => Box::new(merge::Merging(merge)),
        Primitive::Expansion(expansion) => Box::new(expansion::Expand(expansion)),
        Primitive::Select(layout) => {
            Box::new(select::Select { layout: layout.clone(), keeps_rest: false })
        }
        Primitive::Partition(both) => {
            let [layout, _] = both.split_at(both.scalars.len() / 2);
            Box::new(select::Select { layout, keeps_rest: true })
        }
        Primitive::SmallSort { key, layout } => Box::new(small_sort::SmallSort { key, layout }),
        Primitive::Histogram => Box::new(histogram::Histogram),
        Primitive::DenseSum => Box::new(dense_sum::DenseSum),
        Primitive::RadixPass { digit, layout, is_huge, is_short } => {
            Box::new(radix_pass::RadixPass {
                digit,
                layout,
                is_huge: *is_huge,
                is_short: *is_short,
            })
        }
        Primitive::BucketSort { .. } => return Err("only the host sorts in buckets".into()),
    })
}

/// The kernel's OpenCL C for a device, or the capability that is missing.
pub fn source(
    kernel: &Kernel,
    device: &Capabilities,
    largest_group: usize,
) -> Result<Source, String> {
    emit::source(kernel, &*module(kernel)?, device, largest_group)
}

impl OpenCl {
    /// It waits only for what the outcome has on the host: a total, or a select's length.
    pub fn run(&'static self, program: &Program, launch: &Launch) -> Launched {
        let module = module(launch.kernel).map_err(Obstacle::Device)?;
        let launcher = Launcher::new(self, program, launch)?;
        self.counters.passes.add(1);
        self.counters.elements_visited.add(launch.len);
        module.launch(&launcher)
    }
}
