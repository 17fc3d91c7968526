//! What a kernel asks of a device beyond OpenCL 1.0.

use super::substitutes::{atomic_substitute, substitute};
use crate::ir::{AtomicOp, Function, Inst, Kernel, Math, Op, Ty};
use crate::opencl::Capabilities;

pub struct Needs<'a> {
    device: &'a Capabilities,
    pub extensions: Vec<&'static str>,
    /// Source that stands in for what the device lacks.
    pub helpers: Vec<&'static str>,
}

fn add(list: &mut Vec<&'static str>, item: &'static str) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl<'a> Needs<'a> {
    pub fn of(kernel: &Kernel, counts: bool, device: &'a Capabilities) -> Result<Self, String> {
        let mut needs = Needs { device, extensions: Vec::new(), helpers: Vec::new() };
        for function in kernel.functions() {
            for &(ty, inst) in &function.body {
                needs.instruction(function, ty, inst)?;
            }
        }
        for column in kernel.primitive.output_columns() {
            needs.store(column.ty)?;
        }
        if counts && device.version < (1, 1) {
            needs.extension("cl_khr_global_int32_base_atomics", "counting")?;
            needs.extension("cl_khr_local_int32_base_atomics", "counting")?;
        }
        Ok(needs)
    }

    fn extension(&mut self, extension: &'static str, purpose: &str) -> Result<(), String> {
        add(&mut self.extensions, extension);
        match self.device.has(extension) {
            true => Ok(()),
            false => Err(format!("{purpose} needs {extension}, which it lacks")),
        }
    }

    fn store(&mut self, ty: Ty) -> Result<(), String> {
        match ty.size() < 4 && self.device.version < (1, 1) {
            true => self.extension("cl_khr_byte_addressable_store", "storing 8- and 16-bit values"),
            false => Ok(()),
        }
    }

    fn instruction(&mut self, function: &Function, ty: Ty, inst: Inst) -> Result<(), String> {
        let device = self.device;
        if ty == Ty::F64 {
            self.extension("cl_khr_fp64", "f64")?;
        }
        let is_single = |value| function.ty(value) == Ty::F32;
        if let Inst::Apply(op, [a, ..]) = inst
            && (ty == Ty::F32 || is_single(a))
        {
            use Math::{Cbrt, Exp, Exp2, ExpM1, Ln, Ln1p, Log2, Log10};
            if !device.has_usual_floats && !matches!(op, Op::Bitcast | Op::Select) {
                return Err("its f32 does not round to the nearest, or has no infinities".into());
            }
            if device.has_loose_math
                && matches!(op, Op::Math(Cbrt | Exp | Exp2 | ExpM1 | Ln | Ln1p | Log2 | Log10))
            {
                return Err("its embedded profile has less exact roots, powers and logarithms, which `fast_math` allows".into());
            }
        }
        // The producer's index is as wide as the device allows, and a constant offset has no type.
        let is_index = matches!(inst, Inst::Input(_))
            && !function.outputs.iter().any(|&output| function.inst(output) == inst);
        let is_offset = matches!(inst, Inst::Const(bits) if bits < 1 << 31);
        if matches!(ty, Ty::U64 | Ty::I64) && !device.has_int64 && !is_index && !is_offset {
            return Err("a 64-bit integer needs cles_khr_int64, which it lacks".into());
        }
        match inst {
            Inst::Store { value, .. } => self.store(function.ty(value))?,
            Inst::Atomic { op, .. } => {
                for source in atomic_substitute(ty, device).map_or(Vec::new(), |(_, all)| all) {
                    add(&mut self.helpers, source);
                }
                let extension = match (
                    ty.size().max(4),
                    matches!(
                        op,
                        AtomicOp::Min
                            | AtomicOp::Max
                            | AtomicOp::And
                            | AtomicOp::Or
                            | AtomicOp::Xor
                    ),
                ) {
                    (4, _) if device.version >= (1, 1) => return Ok(()),
                    (4, false) => "cl_khr_global_int32_base_atomics",
                    (4, true) => "cl_khr_global_int32_extended_atomics",
                    (_, false) => "cl_khr_int64_base_atomics",
                    (_, true) => "cl_khr_int64_extended_atomics",
                };
                self.extension(extension, "an atomic operation")?;
            }
            Inst::Apply(op, operands) => {
                if op == Op::ToHalf {
                    self.store(Ty::U16)?;
                }
                if let Some((_, source)) = substitute(function, (ty, op), operands, device) {
                    add(&mut self.helpers, source);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
