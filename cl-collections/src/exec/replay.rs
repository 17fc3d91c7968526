//! Runs the stretches of a loop. One that is like an earlier one is neither planned nor fused.

use std::collections::VecDeque;

use super::run::Run;
use super::step;
use super::tasks::if_possible;
use crate::device::{Device, Fallback};
use crate::error::Result;
use crate::plan::{self, Action, Cue, Key, Outline, Stretch};

const MAX_SCRIPTS: usize = 8;

/// The steps of recent stretches, from the latest.
#[derive(Default)]
pub struct Scripts(VecDeque<(Key, Vec<Cue>)>);

impl Run {
    pub(super) fn plan_and_perform(&mut self, mut stretches: Vec<Stretch>) -> Result<Vec<Action>> {
        let placement = self.device.placement();
        let plan =
            self.planned(&mut |it| plan::plan_ahead(std::mem::take(&mut stretches), placement, it));
        let actions = plan.tasks.iter().map(|task| task.action);
        let actions =
            actions.filter(|&action| action != Action::Absorb { is_kept: false }).collect();
        self.perform(&mut plan.tasks.into(), 0, None).map(|_| actions)
    }

    pub(super) fn stretch(
        &mut self,
        stretch: Stretch,
        Scripts(scripts): &mut Scripts,
    ) -> Result<()> {
        let Some(outline) = Outline::of(&stretch, self.device.placement(), &self.overlay) else {
            return self.plan_and_perform(vec![stretch]).map(drop);
        };
        if let Some((_, cues)) = scripts.iter_mut().find(|(key, _)| *key == outline.key) {
            if if_possible(self.replay(cues, &outline))?.is_none() {
                return self.plan_and_perform(vec![stretch]).map(drop);
            }
            stretch.spent.iter().for_each(|&id| self.release(id));
            return Ok(());
        }
        self.launched = Some(Vec::new());
        let actions = self.plan_and_perform(vec![stretch]);
        let (launched, actions) = (self.launched.take().unwrap_or_default(), actions?);
        let stored: usize = launched.iter().map(|(.., nodes)| nodes.len()).sum();
        let is_whole = stored == actions.len()
            && actions.iter().all(|action| {
                matches!(action, Action::Store | Action::Keep | Action::Absorb { .. })
            });
        let cues: Option<_> = launched.into_iter().map(|it| Cue::of(it, &outline)).collect();
        if let Some(cues) = cues.filter(|_| is_whole) {
            scripts.truncate(MAX_SCRIPTS - 1);
            scripts.push_front((outline.key, cues));
        }
        Ok(())
    }

    fn replay(&mut self, cues: &mut [Cue], outline: &Outline) -> Result<()> {
        outline.nodes().for_each(|node| node.usage.record_use(self.id));
        for cue in cues {
            let device = Device::at(cue.placement).with_fallback(Fallback::Deny);
            cue.with(outline, |step, nodes| {
                let outputs = step::store(&device, step, &self.overlay, nodes)?;
                nodes.iter().zip(outputs).try_for_each(|(node, it)| self.keep(node, it.into()))
            })?;
        }
        Ok(())
    }
}
