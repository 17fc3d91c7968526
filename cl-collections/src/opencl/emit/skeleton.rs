//! Puts each primitive's skeleton after the generated functions that it calls.

use super::Emitter;
use crate::ir::{Primitive, Ty};

macro_rules! kernel_file {
    ($name:literal) => {
        include_str!(concat!("../kernels/", $name, ".cl"))
    };
}

const ITEMS_CARRY: &str = "#define HAS_CARRY
typedef Item Carry;
#define no_carry identity
#define combine_carries combine
";

const COUNTS_CARRY: &str = "#define HAS_CARRY
typedef Index Carry;
#define no_carry() ((Index)0)
#define combine_carries(left, right, arguments) ((left) + (right))
";

impl Emitter<'_> {
    /// Gives the name of the kernel function.
    pub(super) fn skeleton(&mut self) -> &'static str {
        let teams =
            if self.shape.uses_warps { kernel_file!("nvidia") } else { kernel_file!("portable") };
        let (name, parts): (_, &[&str]) = match &self.kernel.primitive {
            Primitive::Map(layout) => {
                self.writers(layout);
                ("map", &[kernel_file!("map")])
            }
            Primitive::Reduce(monoid) => {
                self.monoid(monoid);
                ("reduce", &[kernel_file!("reduce")])
            }
            Primitive::Scan(monoid, layout) => {
                self.monoid(monoid);
                self.writers(layout);
                ("scan", &[ITEMS_CARRY, teams, kernel_file!("tile"), kernel_file!("scan")])
            }
            Primitive::Select(layout) => {
                self.writers(layout);
                self.stagers(layout);
                emit!(self.text, "#define IS_KEPT f{}", layout.scalars.len());
                (
                    "select_kept",
                    &[COUNTS_CARRY, teams, kernel_file!("tile"), kernel_file!("select")],
                )
            }
            Primitive::Count => {
                self.atomic_add();
                let (words, is_big_endian) = (Ty::USIZE.size() / 4, cfg!(target_endian = "big"));
                emit!(
                    self.text,
                    "#define COUNT_WORDS {words}\n#define LOW_WORD {}",
                    if is_big_endian { words - 1 } else { 0 }
                );
                emit!(
                    self.text,
                    "#define LOCAL_BINS {}u\n",
                    (1 << (self.device.local_memory / 6).max(1).ilog2()).min(8192)
                );
                ("count_bins", &[kernel_file!("count")])
            }
            Primitive::Distribute { digit, layout, .. } => {
                self.atomic_add();
                self.writers(layout);
                self.stagers(layout);
                self.field_list(layout);
                self.digit(digit);
                let passes = if self.shape.uses_warps {
                    kernel_file!("distribute_onesweep")
                } else {
                    kernel_file!("distribute")
                };
                ("distribute", &[teams, passes])
            }
        };
        self.text += &parts.join("\n");
        name
    }

    fn atomic_add(&mut self) {
        emit!(
            self.text,
            "#define ATOMIC_ADD {}",
            if self.device.version >= (1, 1) { "atomic_add" } else { "atom_add" }
        );
    }
}
