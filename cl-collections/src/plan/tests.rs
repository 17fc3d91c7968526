//! Plans random graphs of placeholders, which needs no device.

use std::sync::Arc;

use super::*;
use crate::algorithms::{Operator, prefixes, selecting, zip};
use crate::device::{Device, Limits};
use crate::graph::{Handle, Keep, Operation, Overlay, RunId, State, View};
use crate::ir::{Layout, Op, Ty};
use crate::stage::untyped::{function, scalar_wise};
use crate::storage::Stored;

fn random_graph(random: &mut fastrand::Rng) -> crate::Result<Vec<Handle>> {
    let word = Layout::of([Ty::U32]);
    let source = || Handle::stored(word.clone(), None, Stored::placeholder(1000));
    let mut nodes = vec![source()];
    for _ in 0..random.usize(1..300) {
        let [a, b] = [4, 300]
            .map(|reach| &nodes[random.usize(nodes.len().saturating_sub(reach)..nodes.len())]);
        nodes.push(match random.u8(..16) {
            0 => source(),
            1 => selecting::filter(a, &function(&[&word], &|x| vec![x[0].is(0)])?, false)?,
            2 => prefixes::scan(a, &Operator::new(scalar_wise(&word, &|_| Op::Max)?)?)?,
            3 => a.chain(b)?.view(View::Take(1000))?,
            4 => a.view(View::Reversed)?,
            5 => a.view(View::Skip(1))?,
            _ => zip(&[a, b], false)?
                .step(Operation::Map, &word, Keep::IfReused, &|x| vec![x[0] + x[1]])?,
        });
        nodes[nodes.len() - 1].usage.record_use(RunId::next());
    }
    let last = nodes.pop();
    Ok(nodes.into_iter().filter(|_| random.bool()).chain(last).collect())
}

#[test]
fn every_task_reads_only_what_is_stored_and_fits_a_kernel() {
    for seed in 0..2000 {
        let (mut random, host) = (fastrand::Rng::with_seed(seed), Device::host());
        let handles = random_graph(&mut random).unwrap();
        let (root, buffers_per_kernel) = (handles[handles.len() - 1].node(), random.usize(4..32));
        let (mut overlay, run, is_cautious) = (Overlay::default(), RunId::next(), random.bool());
        let limits = &|_| Limits { buffers_per_kernel, ..host.backend.limits() };
        let context = Context { overlay: &overlay, limits, run, is_cautious };
        let [tasks, again] =
            [(); 2].map(|()| plan(root, Need::Elements, host.placement(), &context).tasks);
        let summary = |task: &Task| (task.node.id(), task.action, task.joins_previous);
        assert!(tasks.iter().map(summary).eq(again.iter().map(summary)), "seed {seed}");
        assert!(tasks.last().is_none_or(|last| Arc::ptr_eq(&last.node, root)), "seed {seed}");
        for Task { node, .. } in tasks.iter().filter(|task| task.action != Action::Measure) {
            assert!(matches!(overlay.state(node), State::Pending(_)), "seed {seed} stores twice");
            let step = Step::of(node, &overlay).unwrap();
            assert_eq!(step.kernel.verify(), Ok(()), "seed {seed}");
            assert!(step.buffers.len() < buffers_per_kernel, "seed {seed}");
            assert!(step.buffers.iter().all(|it| overlay.stored(&it.node).is_ok()), "seed {seed}");
            overlay.insert(node.clone(), Stored::placeholder(node.len_or_expected()).into());
        }
        assert!(overlay.stored(root).is_ok(), "seed {seed}");
    }
}
