//! The source of a team's operations, and of what passes between groups.

use super::{Emitter, Form};
use crate::opencl::Teams;

impl Emitter<'_> {
    pub fn teams(&mut self) {
        const DERIVED: &str = include_str!("../kernels/teams/derived.cl");
        const SUB_GROUPS: &str = include_str!("../kernels/teams/sub_groups.cl");
        let teams = self.device.teams.filter(|_| self.shape.form != Form::Portable);
        self.define("TEAM", teams.map_or(self.shape.group, Teams::width));
        self.define("HAS_BALLOT", u8::from(teams.is_some() && self.device.has_ballot()));
        self.define("WAITS", u8::from(self.shape.form == Form::OnePass));
        let extension = |name: &str| format!("#pragma OPENCL EXTENSION {name} : enable");
        match teams {
            None => self.add(&[include_str!("../kernels/teams/whole_group.cl")]),
            Some(Teams::Warps) => self.add(&[include_str!("../kernels/teams/nvidia.cl")]),
            Some(Teams::Wavefronts) => {
                self.add(&[include_str!("../kernels/teams/amd.cl"), DERIVED])
            }
            Some(Teams::Intel) => self.add(&[
                &extension("cl_intel_subgroups"),
                "#define REQUIRES_WIDTH",
                SUB_GROUPS,
                DERIVED,
            ]),
            Some(Teams::Khronos { .. }) if self.device.has("cl_khr_subgroups") => {
                self.add(&[&extension("cl_khr_subgroups"), SUB_GROUPS, DERIVED])
            }
            Some(Teams::Khronos { .. }) => self.add(&[SUB_GROUPS, DERIVED]),
        }
        if teams.is_some() {
            self.add(&[include_str!("../kernels/teams/shuffled.cl")]);
        }
        self.add(&[include_str!("../kernels/tickets.cl")]);
    }

    /// What a scan and a select share. `carry` defines what goes from tile to tile.
    pub fn tiles(&mut self, carry: &str) {
        self.add(&[carry]);
        self.teams();
        let tree = match self.shape.form {
            Form::OnePass => include_str!("../kernels/tree/in_one_pass.cl"),
            _ => include_str!("../kernels/tree/in_launches.cl"),
        };
        self.add(&[tree, include_str!("../kernels/tile.cl")]);
    }

    /// Lets the last group finish a launch, where the device has a way.
    pub fn arrivals(&mut self) {
        self.define("ENDS_IN_ONE_LAUNCH", u8::from(self.shape.form == Form::OnePass));
        if self.shape.form == Form::OnePass {
            self.add(&[include_str!("../kernels/nvidia_arrivals.cl")]);
        }
    }
}
