//! Helpers of our own, where a driver's operation is missing, inexact or slow.

use crate::ir::{Function, Inst, Math, Op, Ty, Value};
use crate::opencl::Capabilities;

/// The function for an operation, and the source that defines it.
pub fn substitute(
    function: &Function,
    (result, op): (Ty, Op),
    [a, b, _]: [Value; 3],
    device: &Capabilities,
) -> Option<(&'static str, &'static str)> {
    const EXACT: &str = include_str!("../kernels/exact_float.cl");
    const SINE: &str = include_str!("../kernels/sine.cl");
    const EXPONENTIAL: &str = include_str!("../kernels/cpu/exponential.cl");
    const HALF: &str = include_str!("../kernels/half.cl");
    const NVIDIA: &str = include_str!("../kernels/nvidia_scalars.cl");
    let is_nvidia_short = device.is_nvidia && result.size() == 2;
    let is_cpu_with_fma = device.is_cpu() && device.has_fma;
    let is_f32 = function.ty(a) == Ty::F32;
    Some(match op {
        Op::Div if is_f32 && !device.rounds_division_correctly => ("exact_divide", EXACT),
        Op::Sqrt if is_f32 && !device.rounds_division_correctly => ("exact_sqrt", EXACT),
        Op::Div
            if is_f32
                && device.is_gpu()
                && device.has_fma
                && matches!(function.inst(b), Inst::Param(_)) =>
        {
            ("divide_by_uniform", include_str!("../kernels/uniform_divide.cl"))
        }
        Op::Math(Math::Sin) if is_f32 && device.has_fma => ("quick_sin", SINE),
        Op::Math(Math::Cos) if is_f32 && device.has_fma => ("quick_cos", SINE),
        Op::Math(Math::Exp) if is_f32 && is_cpu_with_fma => ("quick_exp", EXPONENTIAL),
        Op::Math(Math::Ln) if is_f32 && is_cpu_with_fma => ("quick_log", EXPONENTIAL),
        Op::Neg if is_nvidia_short => ("WIDE_NEG", NVIDIA),
        Op::Add if is_nvidia_short => ("WIDE_ADD", NVIDIA),
        Op::Sub if is_nvidia_short => ("WIDE_SUB", NVIDIA),
        Op::Mul if is_nvidia_short => ("WIDE_MUL", NVIDIA),
        Op::Cast if is_f32 && device.is_nvidia && result == Ty::U32 => ("saturate_uint", NVIDIA),
        Op::Cast if is_f32 && device.is_nvidia && result == Ty::I32 => ("saturate_int", NVIDIA),
        Op::FromHalf => ("from_half", HALF),
        Op::ToHalf => ("to_half", HALF),
        Op::CountOnes if device.version < (1, 2) => {
            let source = include_str!("../kernels/count_ones.cl");
            (if function.ty(a).size() == 8 { "COUNT_ONES_64" } else { "count_ones" }, source)
        }
        _ => return None,
    })
}

/// The function for an atomic that OpenCL lacks, and the sources that define it.
pub fn atomic_substitute(
    ty: Ty,
    device: &Capabilities,
) -> Option<(&'static str, Vec<&'static str>)> {
    const SUM: &str = include_str!("../kernels/atomic_float.cl");
    const OF_FLOATS: &str = "DEFINE_ATOMIC_SUM(add_to_float, float, uint, SWAP_WORD)\n";
    const OF_DOUBLES: &str = "DEFINE_ATOMIC_SUM(add_to_double, double, ulong, atom_cmpxchg)\n";
    let swap = match device.version >= (1, 1) {
        true => "#define SWAP_WORD atomic_cmpxchg\n",
        false => "#define SWAP_WORD atom_cmpxchg\n",
    };
    let nvidia = || vec![swap, SUM, OF_FLOATS, include_str!("../kernels/nvidia_atomics.cl")];
    Some(match ty {
        Ty::F32 if device.has_warps() => ("add_to_float_at_once", nvidia()),
        Ty::F64 if device.has_warps() => {
            ("add_to_double_at_once", [nvidia(), vec!["DEFINE_ADD_TO_DOUBLE_AT_ONCE\n"]].concat())
        }
        Ty::F32 => ("add_to_float", vec![swap, SUM, OF_FLOATS]),
        Ty::F64 => ("add_to_double", vec![SUM, OF_DOUBLES]),
        _ if ty.size() < 4 => {
            ("swap_bytes", vec![swap, include_str!("../kernels/atomic_bytes.cl")])
        }
        _ => return None,
    })
}
