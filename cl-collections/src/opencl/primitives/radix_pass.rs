//! Moves the elements with each digit to where that digit starts. Earlier launches count each tile's
//! digits, or on NVIDIA a group looks back at the counts of earlier ones.

use super::Module;
use super::histogram::{define_words, persistent_groups};
use super::sweep::TICKET_BYTES;
use crate::ir::{Function, Layout, Ty};
use crate::opencl::driver::Argument;
use crate::opencl::emit::{Emitter, Form, Room, Shape, Skeleton, widest_field};
use crate::opencl::launch::{Launched, Launcher};
use crate::opencl::zeros::Zeros;
use crate::opencl::{Capabilities, Obstacle, Teams};

/// A count for each digit.
const ROW_BYTES: usize = 256 * size_of::<u32>();
/// In the narrow form a work-item takes a round for each of its digits in each earlier group.
const MAX_NARROW_GROUPS: usize = 1024;
const MAX_GROUPS_PER_ITEM_IF_CUT: usize = 128;
/// Without a ballot, a crew's lanes are bits in half of a counter. A narrower one needs too many counters.
const NARROWEST_CREW: usize = 16;
const MAX_HELD_BYTES: usize = 256;
const MIN_TILES_PER_STRETCH: usize = 64;

pub struct RadixPass<'a> {
    pub digit: &'a Function,
    pub layout: &'a Layout,
    pub is_huge: bool,
    pub is_short: bool,
}

/// The width of the team, if that ranks its digits by ballots.
fn balloting(device: &Capabilities, form: Form) -> Option<usize> {
    let width =
        device.teams.filter(|_| form != Form::Portable && device.has_ballot()).map(Teams::width);
    width.filter(|&width| width >= NARROWEST_CREW)
}

/// Whether it is `narrow_radix_pass.cl`, or a CPU's form.
fn is_narrow(shape: Shape) -> bool {
    shape.group < Shape::GROUP
}

impl Skeleton for RadixPass<'_> {
    fn shape(&self, room: &Room) -> Result<Shape, String> {
        let (device, plain) = (room.device, Shape { run: 1, ..room.plain });
        let form = room.form(plain.group);
        let crews = Shape::GROUP / balloting(device, form).unwrap_or(NARROWEST_CREW);
        let counters = (crews + 2 + usize::from(form == Form::Portable)) * ROW_BYTES;
        let staged = device.local_memory.saturating_sub(counters) / Shape::GROUP;
        let held = if self.is_short { 8 } else { Shape::MAX_HELD_ITEMS };
        let rows = (staged / widest_field(self.layout)).min(MAX_HELD_BYTES / room.item_bytes);
        let suits =
            !is_narrow(plain) && !self.is_huge && device.version >= (1, 2) && !device.cuts_loops;
        Ok(match suits && rows > 0 {
            true => Shape { rows: rows.min(held), form, ..plain },
            false => Shape { group: plain.group.min(Shape::GROUP / 2), rows: 8, ..plain },
        })
    }

    fn source(&self, emitter: &mut Emitter) -> &'static str {
        emitter.writers(self.layout);
        emitter.digit(self.digit);
        define_words(emitter);
        emitter.add(&[include_str!("../kernels/bins.cl")]);
        if emitter.device.is_cpu() {
            emitter.add(&[include_str!("../kernels/cpu/radix_pass.cl")]);
            return "distribute";
        }
        emitter.stagers(self.layout);
        emitter.field_list(self.layout);
        emitter.teams();
        if is_narrow(emitter.shape) {
            emitter.add(&[include_str!("../kernels/narrow_radix_pass.cl")]);
        } else {
            let team = balloting(emitter.device, emitter.shape.form);
            emitter.define("RANKS_BY_BALLOT", u8::from(team.is_some()));
            emitter.define("CREW", team.unwrap_or(NARROWEST_CREW));
            emitter.add(&[include_str!("../kernels/radix_pass.cl")]);
        }
        "distribute"
    }

    fn counts(&self) -> bool {
        true
    }
}

impl Module for RadixPass<'_> {
    fn launch(&self, launcher: &Launcher) -> Launched {
        let Launcher { device, launch, shape, .. } = launcher;
        let (outputs, tiles) = (launcher.outputs()?, launch.len.div_ceil(shape.tile()));
        let bins =
            launch.counts.ok_or_else(|| Obstacle::Device("its digits are not counted".into()))?;
        let enqueue = |groups, phase: u64, tiles_each, counts: &Zeros| {
            let (len, phase) = (launcher.index(launch.len), Argument::Scalar(phase, Ty::U32));
            let (first_bin, [sheet, start]) =
                (Argument::Scalar(launch.arguments.first_bin as u64, Ty::U32), counts.arguments());
            let own =
                [len, phase, launcher.index(tiles_each), bins.argument(), first_bin, sheet, start];
            launcher.enqueue(groups, &own, &outputs)
        };
        if shape.form == Form::OnePass {
            enqueue(tiles, 0, 1, &device.zeroed_scratch(TICKET_BYTES + tiles * ROW_BYTES)?)?;
        } else if is_narrow(*shape) {
            let cuts_loops = device.capabilities().cuts_loops;
            let most = if cuts_loops {
                MAX_GROUPS_PER_ITEM_IF_CUT * shape.group
            } else {
                MAX_NARROW_GROUPS
            };
            let each = tiles.div_ceil(persistent_groups(launcher, 1 << 13).min(most));
            let groups = tiles.div_ceil(each);
            let counts = device.zeroed_scratch(groups * ROW_BYTES)?;
            (0..=u64::from(groups > 1))
                .rev()
                .try_for_each(|phase| enqueue(groups, phase, each, &counts))?;
        } else {
            let each = tiles.isqrt().max(MIN_TILES_PER_STRETCH);
            let stretches = tiles.div_ceil(each);
            let counts = Zeros::Own(device.buffer((tiles + stretches) * ROW_BYTES)?);
            let earlier = [(tiles, 1), (stretches, 2), (1, 3)];
            let needed = if tiles == 1 { 0 } else { 2 + usize::from(stretches > 1) };
            for &(groups, phase) in earlier[..needed].iter().chain(&[(tiles, 0)]) {
                enqueue(groups, phase, each, &counts)?;
            }
        }
        launcher.start(outputs)
    }
}
