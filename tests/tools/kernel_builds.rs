use std::fs;

use cl_collections::kernel::{Severity, Source};
use cl_collections::{Error, prelude::*};

use crate::common::*;
use crate::on_opencl;

const FILL: &str = "#include \"value.h\"\nkernel void fill(global int *out) { out[0] = VALUE; }";

fn filled(source: &Source, device: &Device) -> cl_collections::Result<i32> {
    let (fill, mut out) = (source.build(device)?.kernel("fill")?, CLVec::from([0]));
    // SAFETY: the one work-item writes the one element.
    unsafe { fill.call().write(&mut out).launch([1]) }?;
    out.sum()
}

#[test]
fn an_error_points_at_the_users_line() {
    on_opencl(|device| {
        let folder = tempfile::tempdir().unwrap();
        let header = folder.path().join("value.h");
        fs::write(&header, "// Two lines down.\n\nint value() { return missing; }\n").unwrap();
        let source = Source::new(folder.path().join("fill.cl"), FILL).define("VALUE", "value()");
        let error = source.build(device).unwrap_err();
        assert!(error.to_string().contains("value.h:3:22: error:"), "{error}");
        let Error::Build { diagnostics, .. } = error else { panic!("{error}") };
        let first = &diagnostics[0];
        assert_eq!((first.file.as_str(), first.line), (header.to_str().unwrap(), 3));
        assert_eq!(first.severity, Severity::Error);
        assert!(first.message.contains("missing") && first.source_line.contains("return missing"));
    });
}

#[test]
fn a_changed_header_is_another_program() {
    on_opencl(|device| {
        let folder = tempfile::tempdir().unwrap();
        let source = Source::new("fill.cl", FILL).include_dir(folder.path());
        for value in [1, 2, 1] {
            fs::write(folder.path().join("value.h"), format!("#define VALUE {value}")).unwrap();
            assert_eq!(filled(&source, device), Ok(value));
        }
        let counters = device.counters();
        source.build(device).unwrap();
        assert_eq!(device.counters().memory_cache_hits, counters.memory_cache_hits + 1);
        assert_eq!(device.counters().builds, counters.builds);
    });
}

#[test]
fn the_disk_cache_keeps_the_signature_and_covers_headers() {
    let Some(device) = opencl_device() else { return };
    if is_child() {
        let source = Source::from_file("fill.cl").unwrap();
        let fill = source.build(device).unwrap().kernel("fill").unwrap();
        let (builds, hits) = (device.counters().builds, device.counters().disk_cache_hits);
        // SAFETY: the launch is refused.
        let wrong = unsafe { fill.call().write(&mut CLVec::from([0f32])).launch([1]) };
        assert_says(wrong, &["`global int* out` is given float"]);
        return println!("report: {builds} built, {hits} loaded, {:?}", filled(&source, device));
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("fill.cl"), FILL).unwrap();
    let run = |value: i32| {
        fs::write(folder.path().join("value.h"), format!("#define VALUE {value}")).unwrap();
        let mut command =
            child("kernel_builds::the_disk_cache_keeps_the_signature_and_covers_headers");
        command.current_dir(folder.path()).env("CLVEC_CACHE_DIR", folder.path().join("cache"));
        report(command.output().unwrap())
    };
    assert_eq!(run(1), "1 built, 0 loaded, Ok(1)");
    assert_eq!(run(1), "0 built, 1 loaded, Ok(1)");
    assert_eq!(run(2), "1 built, 0 loaded, Ok(2)");
}

#[test]
fn headers_can_include_each_other_and_themselves() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let all: String = (0..30).map(|n| format!("#include \"{n}.h\"\n")).collect();
    for n in 0..30 {
        let body = format!("{all}int one{n}(void) {{ return 1; }}");
        let guarded = format!("#ifndef H{n}\n#define H{n}\n{body}\n#endif");
        write(
            &format!("{n}.h"),
            &if n % 2 == 0 { guarded } else { format!("#pragma once\n{body}") },
        );
    }
    write("late.h", "#pragma once\nint late(void) { return 100; }");
    write("unwanted.h", "#ifndef UNWANTED\n#define UNWANTED\n#include \"late.h\"\n#endif");
    write(
        "value.h",
        r#"#ifndef NAME
        #define NAME ten
        #include "value.h"
        #include "0.h"
        #if 0
        #include "late.h"
        #endif
        #define UNWANTED
        #include "unwanted.h"
        #include "late.h"
        #define VALUE ten() + one0() + one29() + late()
        #else
        int NAME(void) { return 10; }
        #endif"#,
    );
    write("endless.h", "#include \"endless.h\"");
    on_opencl(|device| {
        let source = |text| Source::new("fill.cl", text).include_dir(folder.path());
        assert_eq!(filled(&source(FILL), device), Ok(112));
        assert_says(source("#include <endless.h>").build(device), &["including itself"]);
        assert_says(source("#line 1\n\nint x y;").build(device), &["fill.cl:3:"]);
    });
}

#[test]
fn bad_options_are_named() {
    on_opencl(|device| {
        for option in ["-I headers", "-include value.h", "-w\0", "-cl-no-such-option"] {
            let built = Source::new("empty.cl", "").option(option).build(device);
            assert_says(built, &[option.trim_end_matches('\0')]);
        }
    });
}

#[test]
fn what_is_missing_is_named() {
    let empty = Source::new("empty.cl", "kernel void nothing() {}");
    assert_says(empty.build(&Device::host()), &["needs an OpenCL device"]);
    assert_says(Source::from_file("no such file.cl"), &["no such file.cl"]);
    on_opencl(|device| {
        assert_says(empty.build(device).unwrap().kernel("other"), &["`other`", "nothing"]);
        assert_says(Source::new("fill.cl", FILL).build(device), &["fill.cl:1:", "value.h"]);
    });
}

#[test]
fn an_include_can_be_a_macros_value() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    for (name, value) in [("lib/one.h", 1), ("lib/two.h", 2), ("lib/size_3.h", 3)] {
        std::fs::write(folder.path().join(name), format!("#define VALUE {value}")).unwrap();
    }
    let quoting = "#define TEXT(x) #x\n#define QUOTED(x) \\\n TEXT(x) /* as\n hashcat does */\n";
    let either = "#if WIDTH > 4\n#define FILE \"lib/one.h\"\n#elif WIDTH\n#define FILE <lib/two.h>\n#else\n#define FILE \"none.h\"\n#endif\n#include FILE";
    let cases = [
        ("#include QUOTED(FOLDER/one.h)", 1),
        ("#define SECOND QUOTED(FOLDER/two.h)\n#include SECOND // a comment", 2),
        (
            "#define SIZED(n) size_ ## n\n#define OF(n) SIZED(n)\n#include QUOTED(lib/OF(WIDTH).h)",
            3,
        ),
        (either, 2),
    ];
    for device in opencl_devices() {
        let build = |text: &str| {
            let text =
                format!("{quoting}{text}\nkernel void fill(global int *out) {{ out[0] = VALUE; }}");
            Source::new("fill.cl", &text)
                .include_dir(folder.path())
                .define("FOLDER", "lib")
                .define("WIDTH", 3)
                .build(device)
        };
        for (text, expected) in cases {
            let (kernel, mut out) =
                (build(text).unwrap().kernel("fill").unwrap(), CLVec::from([0]));
            // SAFETY: the kernel writes the one element.
            unsafe { kernel.call().write(&mut out).launch([1]) }.unwrap();
            assert_eq!(out.to_vec(), Ok(vec![expected]), "{text}");
        }
        assert_says(build("#define LOOP LOOP\n#include LOOP"), &["LOOP is not the name of a file"]);
    }
}
