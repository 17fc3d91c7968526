//! `clvec devices --json`. The keys are the names of the library's fields.

use cl_collections::__private::tools;
use cl_collections::{Device, DeviceInfo, DeviceKind, FloatSupport, Platform, VectorWidths};
use serde_json::{Value, json};

use crate::devices::index;

pub fn listing(default: Option<&Device>, problem: Option<String>) -> Value {
    let host = Device::host();
    json!({
        "platforms": Platform::all().iter().map(platform).collect::<Value>(),
        "host": { "index": index(&host), "description": host.to_string() },
        "default": default.map(index),
        "has_loader": tools::has_loader(),
        "problem": problem,
    })
}

fn platform(platform: &Platform) -> Value {
    let devices = platform.devices();
    json!({
        "name": platform.name(),
        "vendor": platform.vendor(),
        "profile": platform.profile(),
        "version": platform.version().to_string(),
        "version_text": platform.version_text(),
        "extensions": platform.extensions(),
        "devices": devices.iter().filter_map(|one| Some(device(one, one.info()?))).collect::<Value>(),
    })
}

fn device(device: &Device, info: &DeviceInfo) -> Value {
    json!({
        "index": index(device),
        "name": info.name,
        "vendor": info.vendor,
        "profile": info.profile,
        "kind": kind(info.kind),
        "version": info.version.to_string(),
        "version_text": info.version_text,
        "c_version": info.c_version.to_string(),
        "driver_version": info.driver_version,
        "extensions": info.extensions,
        "compute_units": info.compute_units,
        "clock_mhz": info.clock_mhz,
        "address_bits": info.address_bits,
        "memory": info.memory,
        "largest_allocation": info.largest_allocation,
        "local_memory": info.local_memory,
        "constant_memory": info.constant_memory,
        "has_unified_memory": info.has_unified_memory,
        "largest_group": info.largest_group,
        "largest_group_sides": info.largest_group_sides,
        "argument_bytes": info.argument_bytes,
        "preferred_vector_widths": widths(&info.preferred_vector_widths),
        "native_vector_widths": widths(&info.native_vector_widths),
        "f16": info.f16.as_ref().map(floats),
        "f32": info.f32.as_ref().map(floats),
        "f64": info.f64.as_ref().map(floats),
        "fallbacks": tools::fallbacks(device),
    })
}

fn kind(kind: DeviceKind) -> &'static str {
    match kind {
        DeviceKind::DiscreteGpu => "discrete_gpu",
        DeviceKind::IntegratedGpu => "integrated_gpu",
        DeviceKind::Accelerator => "accelerator",
        DeviceKind::Cpu => "cpu",
        _ => "other",
    }
}

fn widths(VectorWidths { i8, i16, i32, i64, f16, f32, f64, .. }: &VectorWidths) -> Value {
    json!({ "i8": i8, "i16": i16, "i32": i32, "i64": i64, "f16": f16, "f32": f32, "f64": f64 })
}

fn floats(support: &FloatSupport) -> Value {
    json!({
        "has_denormals": support.has_denormals,
        "has_infinity_and_nan": support.has_infinity_and_nan,
        "has_fma": support.has_fma,
        "rounds_to_nearest": support.rounds_to_nearest,
        "rounds_to_zero": support.rounds_to_zero,
        "rounds_to_infinity": support.rounds_to_infinity,
        "rounds_division_correctly": support.rounds_division_correctly,
    })
}
