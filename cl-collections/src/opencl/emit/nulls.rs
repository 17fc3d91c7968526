//! For a driver that takes no null buffer. The kernel is given some other buffer, and a last argument
//! with a bit for each that is absent.

use super::Emitter;

/// The lower bits go by the position of a primitive's own arguments.
pub const FIRST_STATUS_BIT: usize = 29;
const STATUSES: [&str; 3] = ["status", "input_a", "input_b"];

impl Emitter<'_> {
    pub(super) fn take_absent_buffers(&mut self, kernel: &str) {
        let Some((before, rest)) = self.text.rsplit_once(&format!("void {kernel}(")) else {
            return;
        };
        let Some((parameters, body)) = rest.split_once(")\n{\n") else { return };
        let own =
            parameters.split("OUTPUT_PARAMS").next().unwrap_or_default().split(',').enumerate();
        let pointers = own
            .filter_map(|(bit, it)| Some((bit, it.split_once('*')?.1.split_whitespace().last()?)));
        let clear = |(bit, name)| format!("    if (absent >> {bit} & 1)\n        {name} = 0;\n");
        let cleared: String =
            pointers.chain((FIRST_STATUS_BIT..).zip(STATUSES)).map(clear).collect();
        self.text =
            format!("{before}void {kernel}({parameters}, uint absent)\n{{\n{cleared}{body}");
    }
}
