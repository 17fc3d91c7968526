//! What quick checks have found of a driver that the library has not been tested with. They are
//! remembered beside its kernels.

use std::fmt;
use std::sync::OnceLock;

use super::OpenCl;
use super::disk_cache::Entry;
use crate::ir::Primitive;

#[derive(Clone, Copy)]
pub enum Checked {
    Map,
    Reduce,
    Scan,
    Select,
    Histogram,
    DenseSum,
    SmallSort,
    RadixPass,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Right,
    RightIfPortable,
    Wrong,
}

#[derive(Default)]
pub struct Verdicts([OnceLock<Verdict>; Checked::RadixPass as usize + 1]);

impl Checked {
    fn of(primitive: &Primitive) -> Option<Checked> {
        Some(match primitive {
            Primitive::Map(_) => Checked::Map,
            Primitive::Reduce(..) => Checked::Reduce,
            Primitive::Scan(..) => Checked::Scan,
            Primitive::Select(_) | Primitive::Partition(_) => Checked::Select,
            Primitive::Histogram => Checked::Histogram,
            Primitive::DenseSum => Checked::DenseSum,
            Primitive::SmallSort { .. } => Checked::SmallSort,
            Primitive::RadixPass { .. } => Checked::RadixPass,
            _ => return None,
        })
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            ["map", "reduce", "scan", "select", "histogram", "sum by key", "small sort", "sort"]
                [*self as usize],
        )
    }
}

impl OpenCl {
    pub(super) fn verdict(&self, primitive: &Primitive) -> Option<(Checked, Verdict)> {
        let (verdicts, checked) = (self.description.verdicts.as_ref()?, Checked::of(primitive)?);
        Some((checked, *verdicts.0[checked as usize].get()?))
    }

    /// Calls `check` if the primitive needs a verdict and has none. A check that could not run gives
    /// none, and the next process tries again.
    pub fn judge(&self, primitive: &Primitive, check: impl FnOnce(Checked) -> Option<Verdict>) {
        const ALL: [Verdict; 3] = [Verdict::Right, Verdict::RightIfPortable, Verdict::Wrong];
        let Some((verdicts, checked)) =
            self.description.verdicts.as_ref().zip(Checked::of(primitive))
        else {
            return;
        };
        verdicts.0[checked as usize].get_or_init(|| {
            let key = ["check", env!("CARGO_PKG_VERSION"), &self.description.compiler, &checked.to_string()];
            let entry = Entry::of(&key);
            let known = entry.as_ref().and_then(Entry::read).and_then(|it| ALL.get(usize::from(*it.first()?)).copied());
            let remember = |&verdict: &Verdict| entry.iter().for_each(|entry| entry.write(&[verdict as u8]));
            let verdict = known.or_else(|| check(checked).inspect(remember)).unwrap_or(Verdict::Right);
            if verdict != Verdict::Right {
                let instead = if verdict == Verdict::Wrong { "the host's" } else { "a slower one" };
                log::warn!(
                    "the {checked} of {} gave wrong values in a check, so {instead} takes its place; `clvec selftest` has the details",
                    self.name()
                );
            }
            verdict
        });
    }
}
