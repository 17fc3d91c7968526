use std::time::Duration;

use cl_collections::profile::{Profile, Span};
use cl_collections::{Fallback, prelude::*};
use serde_json::Value;

use crate::common::*;
use crate::on_opencl;

/// A profile sees all threads, so each test's device gets a name of its own.
fn named(name: &str, test: impl Fn(&Device)) {
    for device in opencl_devices() {
        let device = pretend_to_be(device, name, |_| {});
        on(&device, || test(&device));
    }
}

fn line_of(span: &Span) -> Option<u32> {
    span.location.filter(|at| at.file == file!()).map(|at| at.line)
}

#[test]
fn counters_follow_a_pipeline() {
    on_opencl(|device| {
        let values = CLVec::from(vec![1u32; 1000]);
        values.map(|x| x + 1).to_vec().unwrap();
        let first = device.counters();
        assert_eq!((first.builds + first.disk_cache_hits, first.launches), (1, 1));
        assert_eq!((first.bytes_uploaded, first.bytes_downloaded), (4000, 4000));
        assert!(first.most_bytes_held >= 8000 && first.most_bytes_held >= first.bytes_held);

        values.map(|x| x + 1).to_vec().unwrap();
        let second = device.counters();
        assert_eq!((second.builds, second.memory_cache_hits), (first.builds, 1));
        assert_eq!((second.bytes_uploaded, second.bytes_downloaded), (4000, 8000));

        let lesser = device.without_extension("cl_khr_fp64").with_fallback(Fallback::Allow);
        assert_eq!(CLVec::from([1.0f64]).to_device(&lesser).sum(), Ok(1.0));
        assert_eq!((lesser.counters().fallbacks, device.counters().fallbacks), (1, 0));
    });
}

#[test]
fn each_kernel_is_named_by_its_line() {
    on_fresh_devices(|device| {
        let values = CLVec::from(vec![1u32; 5000]);
        let (top, profile) = Profile::record(|| {
            let top = line!();
            let doubled = values.map(|x| x * 2).eval().unwrap();
            let sums = doubled.inclusive_scan(|a, b| a + b);
            assert_eq!(sums.max(), Ok(Some(10_000)));
            top
        });
        let is_ours = |span: &&Span| line_of(span).is_some_and(|line| line.abs_diff(top) <= 3);
        let kernels = profile.spans().iter().filter(is_ours);
        let kernels = kernels.filter(|span| !["build", "upload"].contains(&span.name.as_str()));
        let seen =
            kernels.map(|span| (span.name.as_str(), line_of(span).unwrap() - top, span.bytes));
        assert_eq!(
            Vec::from_iter(seen),
            [("map", 1, 40_000), ("scan", 2, 40_000), ("reduce", 3, 20_000)]
        );
        let mut ours = profile.spans().iter().filter(is_ours);
        assert!(ours.all(|span| span.duration > Duration::ZERO && device.name() == span.device));
    });
}

#[test]
fn the_table_adds_up_the_runs_of_a_line() {
    named("tabled", |_| {
        let values = CLVec::from(vec![1u32; 5000]);
        let (line, read) = (line!(), || values.map(|x| x * 2).to_vec().unwrap());
        let table = Profile::record(|| [read(), read(), read()]).1.to_string();
        let runs = |what: &str| {
            let title = format!("{what} at {}:{line} ", file!());
            let row = table.lines().find(|row| row.contains(&title) && row.ends_with("tabled"));
            row.unwrap_or_else(|| panic!("{table}")).split_whitespace().nth(1).unwrap()
        };
        assert_eq!(["build", "upload", "map", "download"].map(runs), ["1", "1", "3", "3"]);
    });
}

#[test]
fn the_trace_is_json_with_an_event_for_each_span() {
    let name = "a \"quoted\" \\ name\n";
    named(name, |_| {
        let profile = Profile::record(|| CLVec::from([3, 1, 2]).sorted().to_vec().unwrap()).1;
        let trace: Value = serde_json::from_str(&profile.to_trace()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        assert!(events.iter().any(|event| event["args"]["name"] == name));
        let timed = Vec::from_iter(events.iter().filter(|event| event["ph"] == "X"));
        assert_eq!(timed.len(), profile.spans().len());
        for (event, span) in timed.iter().zip(profile.spans()) {
            assert!(event["name"].as_str().unwrap().starts_with(&span.name));
            let microseconds = span.duration.as_secs_f64() * 1e6;
            assert!((event["dur"].as_f64().unwrap() - microseconds).abs() < 0.01);
        }
    });
}

#[test]
fn only_what_happens_meanwhile_is_recorded() {
    named("nested", |_| {
        let sum = || CLVec::range(0..10).sum().unwrap();
        let reduces = |profile: &Profile| {
            let is_sum = |span: &&Span| span.device == "nested" && span.name == "reduce";
            profile.spans().iter().filter(is_sum).count()
        };
        sum();
        let (inner, outer) = Profile::record(|| (sum(), Profile::record(sum).1, sum()).1);
        sum();
        assert_eq!([&inner, &outer, &Profile::record(|| ()).1].map(reduces), [1, 3, 0]);
    });
}
