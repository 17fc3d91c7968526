//! Puts each primitive's skeleton after the generated functions that it calls.

use super::Emitter;
use crate::ir::{Function, Inst, Op, Primitive, Ty};

macro_rules! kernel_file {
    ($name:literal) => {
        include_str!(concat!("../kernels/", $name, ".cl"))
    };
}

const MOST_CHEAP_OPERATIONS: usize = 8;

const ITEMS_CARRY: &str = "#define HAS_CARRY
typedef Item Carry;
#define no_carry identity
#define combine_carries combine
";

const COUNTS_CARRY: &str = "#define HAS_CARRY
#define NESTS_CARRIES 0
typedef Index Carry;
#define no_carry() ((Index)0)
#define combine_carries(left, right, arguments) ((left) + (right))
";

fn is_costly(function: &Function) -> bool {
    let is_slow = |inst: &Inst| {
        matches!(inst, Inst::Loop | Inst::Apply(Op::Math(_) | Op::Div | Op::Rem | Op::Sqrt, _))
    };
    let operations = function.insts().filter(|inst| matches!(inst, Inst::Apply(..))).count();
    operations > MOST_CHEAP_OPERATIONS || function.insts().any(is_slow)
}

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
                self.count_words();
                emit!(
                    self.text,
                    "#define LOCAL_BINS {}u\n",
                    (1 << (self.device.local_memory / 6).max(1).ilog2()).min(8192)
                );
                ("count_bins", &[kernel_file!("count")])
            }
            Primitive::Tally => {
                self.terms();
                ("tally", &[kernel_file!("tally")])
            }
            Primitive::SortStretches { .. } => ("", &[]),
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

    /// The same for a CPU.
    pub(super) fn cpu_skeleton(&mut self) -> &'static str {
        let is_map = matches!(self.kernel.primitive, Primitive::Map(_));
        let fills_tiles = self.guesses() || (is_costly(&self.kernel.producer) && !is_map);
        emit!(
            self.text,
            "#define FILLS_TILES {}\n\n{}",
            u8::from(fills_tiles),
            kernel_file!("cpu/chunk")
        );
        let (name, parts): (_, &[&str]) = match &self.kernel.primitive {
            Primitive::Map(layout) => {
                self.writers(layout);
                ("map", &[kernel_file!("cpu/map")])
            }
            Primitive::Reduce(monoid) => {
                self.monoid(monoid);
                ("reduce", &[kernel_file!("cpu/fold"), kernel_file!("cpu/reduce")])
            }
            Primitive::Scan(monoid, layout) => {
                self.monoid(monoid);
                self.writers(layout);
                ("scan", &[kernel_file!("cpu/fold"), kernel_file!("cpu/scan")])
            }
            Primitive::Select(layout) => {
                self.writers(layout);
                emit!(self.text, "#define IS_KEPT f{}\n", layout.scalars.len());
                ("select_kept", &[kernel_file!("cpu/select")])
            }
            Primitive::Count => {
                self.count_words();
                ("count_bins", &[kernel_file!("cpu/count")])
            }
            Primitive::Tally => {
                self.terms();
                ("tally", &[kernel_file!("tally")])
            }
            Primitive::SortStretches { .. } => ("", &[]),
            Primitive::Distribute { digit, layout, .. } => {
                self.writers(layout);
                self.digit(digit);
                ("distribute", &[kernel_file!("cpu/distribute")])
            }
        };
        self.text += &parts.join("\n");
        name
    }

    /// A macro that calls its argument with what an item adds to each total of its row.
    fn terms(&mut self) {
        self.atomic_add();
        let term = |(place, ty): (usize, Ty)| match (place, ty.size()) {
            (0, _) => " VISIT(0, 1u, 0u, false)".into(),
            (_, 8) => {
                format!(" VISIT({place}, (uint)item.f{place}, (uint)(item.f{place} >> 32), true)")
            }
            _ => format!(" VISIT({place}, (uint)item.f{place}, 0u, false)"),
        };
        let producer = &self.kernel.producer;
        let terms: String = producer.output_types().enumerate().map(term).collect();
        let near_totals = (1 << (self.device.local_memory / 12).max(1).ilog2()).min(4096);
        emit!(self.text, "#define LOW_HALF {}", u8::from(cfg!(target_endian = "big")));
        emit!(
            self.text,
            "#define ROW {}u\n#define NEAR_TOTALS {near_totals}u",
            producer.outputs.len()
        );
        emit!(self.text, "#define FOR_EACH_TERM(VISIT){terms}\n");
    }

    fn count_words(&mut self) {
        self.atomic_add();
        let (words, is_big_endian) = (Ty::USIZE.size() / 4, cfg!(target_endian = "big"));
        emit!(
            self.text,
            "#define COUNT_WORDS {words}\n#define LOW_WORD {}",
            if is_big_endian { words - 1 } else { 0 }
        );
    }

    fn atomic_add(&mut self) {
        emit!(
            self.text,
            "#define ATOMIC_ADD {}",
            if self.device.version >= (1, 1) { "atomic_add" } else { "atom_add" }
        );
    }
}
