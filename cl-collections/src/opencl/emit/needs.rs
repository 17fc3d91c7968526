//! What a kernel asks of a device beyond OpenCL 1.0.

use super::substitutes::{atomic_substitute, substitute};
use crate::ir::{AtomicOp, Function, Inst, Kernel, Op, Primitive, Ty};
use crate::opencl::Capabilities;

#[derive(Default)]
pub struct Needs {
    pub extensions: Vec<&'static str>,
    /// Source that stands in for what the device lacks.
    pub helpers: Vec<&'static str>,
}

fn add(list: &mut Vec<&'static str>, item: &'static str) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl Needs {
    pub fn of(kernel: &Kernel, device: &Capabilities) -> Result<Needs, String> {
        if let Primitive::SortStretches { .. } = kernel.primitive {
            return Err("only the host sorts stretches".into());
        }
        let mut needs = Needs::default();
        for function in kernel.functions() {
            for &(ty, inst) in &function.body {
                needs.instruction(function, ty, inst, device)?;
            }
        }
        for column in kernel.primitive.output_columns() {
            needs.store(column.ty, device)?;
        }
        if matches!(
            kernel.primitive,
            Primitive::Count | Primitive::Tally | Primitive::Distribute { .. }
        ) && device.version < (1, 1)
        {
            needs.extension("cl_khr_global_int32_base_atomics", "counting", device)?;
            needs.extension("cl_khr_local_int32_base_atomics", "counting", device)?;
        }
        Ok(needs)
    }

    fn extension(
        &mut self,
        extension: &'static str,
        purpose: &str,
        device: &Capabilities,
    ) -> Result<(), String> {
        add(&mut self.extensions, extension);
        if device.has(extension) {
            Ok(())
        } else {
            Err(format!("{purpose} needs {extension}, which it lacks"))
        }
    }

    fn store(&mut self, ty: Ty, device: &Capabilities) -> Result<(), String> {
        match ty.size() < 4 && device.version < (1, 1) {
            true => self.extension(
                "cl_khr_byte_addressable_store",
                "storing 8- and 16-bit values",
                device,
            ),
            false => Ok(()),
        }
    }

    fn instruction(
        &mut self,
        function: &Function,
        ty: Ty,
        inst: Inst,
        device: &Capabilities,
    ) -> Result<(), String> {
        if ty == Ty::F64 {
            self.extension("cl_khr_fp64", "f64", device)?;
        }
        // The producer's index is as wide as the device allows, and a constant offset has no type.
        let is_index = matches!(inst, Inst::Input(_))
            && !function.outputs.iter().any(|&output| function.inst(output) == inst);
        let is_offset = matches!(inst, Inst::Const(bits) if bits < 1 << 31);
        if matches!(ty, Ty::U64 | Ty::I64) && !device.has_int64 && !is_index && !is_offset {
            return Err("a 64-bit integer needs cles_khr_int64, which it lacks".into());
        }
        match inst {
            Inst::Store { value, .. } => self.store(function.ty(value), device)?,
            Inst::Atomic { op, .. } => {
                for source in atomic_substitute(ty, device).map_or(Vec::new(), |(_, all)| all) {
                    add(&mut self.helpers, source);
                }
                let extension =
                    match (ty.size().max(4), matches!(op, AtomicOp::Min | AtomicOp::Max)) {
                        (4, _) if device.version >= (1, 1) => return Ok(()),
                        (4, false) => "cl_khr_global_int32_base_atomics",
                        (4, true) => "cl_khr_global_int32_extended_atomics",
                        (_, false) => "cl_khr_int64_base_atomics",
                        (_, true) => "cl_khr_int64_extended_atomics",
                    };
                self.extension(extension, "an atomic operation", device)?;
            }
            Inst::Apply(op, operands) => {
                if op == Op::ToHalf {
                    self.store(Ty::U16, device)?;
                }
                if let Some(substitute) = substitute(function, (ty, op), operands, device) {
                    add(&mut self.helpers, substitute.source);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
