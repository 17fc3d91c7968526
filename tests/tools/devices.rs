use cl_collections::ocl::core::{self, DeviceInfo as Asked, DeviceInfoResult as Answer};
use cl_collections::{Device, DeviceKind, Platform, Version};

use crate::common::{assert_says, needs_any};
use crate::on_opencl;

fn names(devices: Vec<Device>) -> Vec<String> {
    devices.iter().map(|device| device.name().to_owned()).collect()
}

#[test]
fn devices_and_platforms_lead_to_each_other() {
    let mut by_platform = Vec::new();
    for platform in needs_any("an OpenCL driver", Platform::all()) {
        assert!(platform.version_text().starts_with(&format!("OpenCL {}", platform.version())));
        for device in platform.devices() {
            assert_eq!(device.platform(), Some(platform));
            by_platform.push(device);
        }
    }
    by_platform.push(Device::host());
    assert_eq!(names(by_platform), names(Device::all()));
    assert!(Device::host().platform().is_none() && Device::host().info().is_none());
}

#[test]
fn information_is_what_ocl_reports() {
    on_opencl(|device| {
        let (info, id) = (device.info().unwrap(), device.ocl_queue().unwrap().device().unwrap());
        let asked = [
            Asked::MaxComputeUnits,
            Asked::MaxWorkGroupSize,
            Asked::MaxParameterSize,
            Asked::LocalMemSize,
            Asked::PreferredVectorWidthFloat,
            Asked::Extensions,
            Asked::Profile,
        ];
        for asked in asked {
            match core::get_device_info(id, asked).unwrap() {
                Answer::MaxComputeUnits(units) => assert_eq!(info.compute_units, units),
                Answer::MaxWorkGroupSize(size) => assert_eq!(info.largest_group, size),
                Answer::MaxParameterSize(size) => assert_eq!(info.argument_bytes, size),
                Answer::LocalMemSize(size) => assert_eq!(info.local_memory, size),
                Answer::PreferredVectorWidthFloat(width) => {
                    assert_eq!(info.preferred_vector_widths.f32, width)
                }
                Answer::Extensions(all) => {
                    assert_eq!(info.extensions, Vec::from_iter(all.split_whitespace()));
                    assert_eq!(info.f64.is_some(), all.contains("cl_khr_fp64"));
                }
                Answer::Profile(profile) => assert_eq!(info.profile, profile),
                other => panic!("{other}"),
            }
        }
    });
}

#[test]
fn versions_compare_as_numbers() {
    assert!(Version::new(1, 2) < Version::new(1, 10) && Version::new(1, 10) < Version::new(2, 0));
}

#[test]
fn conditions_chain_and_fall_through() {
    let opencl = |holds: fn(&cl_collections::DeviceInfo) -> bool| {
        names(Vec::from_iter(Device::all().into_iter().filter(|d| d.info().is_some_and(holds))))
    };
    assert_eq!(names(Device::find().all()), names(Device::all()));
    assert_eq!(
        names(Device::find().gpu().with_f64().all()),
        opencl(|info| info.kind < DeviceKind::Accelerator && info.has_extension("cl_khr_fp64"))
    );
    assert_eq!(
        names(Device::find().with_version(Version::new(1, 2)).with_memory(1 << 20).all()),
        opencl(|info| (info.version.major, info.version.minor) >= (1, 2))
    );

    let impossible = || Device::find().with_extension("cl_none").with_memory(u64::MAX);
    assert_says(impossible().best(), &["with cl_none", "host"]);
    let kinds = Vec::from_iter(Device::all().iter().filter_map(|device| Some(device.info()?.kind)));
    let best_kind = kinds.into_iter().filter(|&kind| kind < DeviceKind::Accelerator).min();
    let chosen = impossible().or(Device::find()).best().unwrap();
    assert_eq!(chosen.info().map(|info| info.kind), best_kind);
    assert_eq!(names(Device::find().or(impossible()).all()), names(Device::all()));
}
