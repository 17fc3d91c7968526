//! Makes one loop of each run of operations, so that its values stay in vector registers.

mod allocation;
mod groups;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::groups::Groups;
use super::Code;
use super::assembler::Assembler;
use super::vectors::{GROUP, Group};
use crate::host::lanes::{CHUNK, lane_of};
use crate::host::program::{Constant, Instruction, Program, Register};
use crate::host::simd::{Call, Operation};

const LONGEST_RUN: usize = 192;

pub fn is_fusable(operation: Operation) -> bool {
    Groups::default().operation(operation, [[0; 2]; 3], None).is_some()
}

struct Fuser<'a> {
    program: &'a Program,
    /// What each `Apply` does.
    operations: &'a FxHashMap<usize, Operation>,
    constants: FxHashMap<Register, u64>,
    /// For each register, the first and the last instruction that name it.
    mentions: Vec<Option<(usize, usize)>>,
}

pub fn fuse_runs(program: &mut Program, operations: &FxHashMap<usize, Operation>) {
    let targets = program.code.iter_mut().filter_map(|it| it.target_mut().copied()).collect();
    let (fuser, mut assembler) = (Fuser::new(program, operations), Assembler::default());
    let assembled = |run: Range<usize>| Some((fuser.assemble(run.clone(), &mut assembler)?, run));
    let fused = Vec::from_iter(fuser.runs(&targets).into_iter().filter_map(assembled));
    if fused.is_empty() {
        return;
    }
    let Some(code) = Code::new(&assembler.finish()).map(Arc::new) else { return };
    let mut is_kept = vec![true; program.code.len()];
    for (offset, run) in fused {
        is_kept[run.start + 1..run.end].fill(false);
        if let Instruction::Apply { routine, .. } = &mut program.code[run.start] {
            let code = code.clone();
            *routine = Box::new(move |call: &Call| {
                // SAFETY: the code touches what the run's own routines would, with these lanes.
                unsafe { code.call(offset, call.table().cast(), call.chunks() * CHUNK) };
                false
            });
        }
    }
    program.retain(&is_kept);
}

impl<'a> Fuser<'a> {
    fn new(program: &'a Program, operations: &'a FxHashMap<usize, Operation>) -> Self {
        let (mut mentions, mut named) = (vec![None; program.slots.len()], Vec::new());
        for (at, instruction) in program.code.iter().enumerate() {
            instruction.list_registers(&mut named);
            named.drain(..).for_each(|it| mentions[it].get_or_insert((at, at)).1 = at);
        }
        program.outputs.iter().for_each(|it| mentions[it.register] = Some((0, usize::MAX)));
        let constants = program.constants.iter().filter_map(|&(register, ty, it)| match it {
            Constant::Bits(bits) => Some((register, lane_of(ty, bits))),
            Constant::Param(_) => None,
        });
        Fuser { program, operations, constants: constants.collect(), mentions }
    }

    /// Whether the instruction's result varies, if it can be part of a run.
    fn kind(&self, at: usize) -> Option<bool> {
        let Instruction::Apply { varies, .. } = self.program.code[at] else { return None };
        is_fusable(*self.operations.get(&at)?).then_some(varies)
    }

    fn runs(&self, targets: &FxHashSet<usize>) -> Vec<Range<usize>> {
        let (mut runs, mut last) = (Vec::<Range<usize>>::new(), None);
        for (at, kind) in (0..self.program.code.len()).map(|at| (at, self.kind(at))) {
            let goes_on = kind.is_some() && kind == last && !targets.contains(&at);
            match runs.last_mut().filter(|run| goes_on && run.len() < LONGEST_RUN) {
                Some(run) => run.end = at + 1,
                None => runs.extend(kind.map(|_| at..at + 1)),
            }
            last = kind;
        }
        runs.retain(|run| run.len() > 1 || self.kind(run.start) == Some(false));
        runs
    }

    /// Several groups side by side hide each other's waits, as far as the registers go.
    fn assemble(&self, run: Range<usize>, assembler: &mut Assembler) -> Option<usize> {
        let choices: &[usize] = if self.kind(run.start)? { &[4, 2, 1] } else { &[CHUNK / GROUP] };
        let (groups, steps) = choices.iter().find_map(|&groups| {
            let steps = self.steps(run.clone(), groups)?.steps;
            let spills = allocation::assemble(&steps, groups * GROUP, &mut Assembler::default())?;
            (spills * 8 <= steps.len() || Some(&groups) == choices.last())
                .then_some((groups, steps))
        })?;
        let start = assembler.start();
        allocation::assemble(&steps, groups * GROUP, assembler).map(|_| start)
    }

    /// Loads and stores keep their order, since registers share slots.
    fn steps(&self, run: Range<usize>, groups: usize) -> Option<Groups> {
        let (mut steps, slots) = (Groups::default(), &self.program.slots);
        let (mut held, mut loaded) = (FxHashMap::<_, Group>::default(), FxHashSet::default());
        for at in run.clone() {
            let Instruction::Apply { registers: [out, inputs @ ..], varies, .. } =
                self.program.code[at]
            else {
                return None;
            };
            let mut results = Vec::new();
            for group in 0..groups {
                let operands = inputs.map(|input| {
                    let slot = slots[input];
                    if let Some(&bits) = self.constants.get(&input) {
                        return [steps.steps.constant(slot.size, bits); 2];
                    }
                    *held.entry((input, if slot.varies { group } else { 0 })).or_insert_with(|| {
                        loaded.insert(input);
                        steps.load(input, slot, group, varies && !slot.varies)
                    })
                });
                let second = self.constants.get(&inputs[1]).copied();
                results.push(steps.operation(self.operations[&at], operands, second)?);
            }
            let is_local = |(first, last)| run.contains(&first) && run.contains(&last);
            let is_wanted = loaded.contains(&out) || !self.mentions[out].is_some_and(is_local);
            for (group, result) in results.into_iter().enumerate() {
                held.insert((out, group), result);
                if is_wanted {
                    steps.store(out, slots[out].size, group, result);
                }
            }
        }
        Some(steps)
    }
}
