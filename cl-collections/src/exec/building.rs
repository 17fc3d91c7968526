//! Builds a read's kernels side by side. At the first that is new, a dry run finds the others.

use std::sync::Mutex;

use super::describe::Description;
use super::run::Run;
use crate::device::Device;
use crate::plan::Step;
use crate::sync::lock;
use crate::threads;

/// A compiler takes hundreds of megabytes.
const MAX_BUILDERS: usize = 8;

impl Run {
    pub(super) fn build_ahead(&mut self, device: &Device, step: &Step) {
        let has_more = !self.unbuilt.is_empty();
        let opencl = device.backend.opencl().filter(|it| has_more && it.builds_side_by_side());
        if !step.launches() || opencl.is_none_or(|opencl| opencl.has_tried(&step.kernel)) {
            return;
        }
        let Ok(mut dry) = Run::on(self.device.clone()) else { return };
        (dry.id, dry.is_cautious, dry.overlay) = (self.id, self.is_cautious, self.overlay.clone());
        dry.description = Some(Description::of_new_kernels());
        // The read itself meets any error, in its turn.
        let _ = dry.perform(&mut std::mem::take(&mut self.unbuilt), 0, None);
        let kernels =
            dry.description.and_then(|description| description.kernels).unwrap_or_default();
        let (builders, kernels) =
            (kernels.len().min(threads::count()).min(MAX_BUILDERS), Mutex::new(kernels));
        let build = || {
            while let Some((device, kernel, site)) = { || lock(&kernels).pop() }() {
                let _ = super::checks::program(device, &kernel, site);
            }
        };
        if builders > 1 {
            std::thread::scope(|scope| {
                (1..builders)
                    .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, build)));
                build();
            });
        }
    }
}
