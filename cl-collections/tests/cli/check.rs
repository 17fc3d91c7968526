use crate::common::*;

/// Asserts that on every driver the check fails, with errors at these places and no others.
#[track_caller]
fn assert_errors(folder: &Folder, arguments: &[&str], expected: &[&str]) {
    for driver in drivers() {
        let ran = run(&mut folder.check(&driver, arguments));
        let places: Vec<_> = (ran.out.lines())
            .filter_map(|line| Some(line.split_once(": error: ")?.0.replace('\\', "/")))
            .collect();
        assert_eq!(places, expected, "{driver:?}: {ran:#?}");
        assert_eq!(ran.status, Some(1), "{driver:?}: {ran:#?}");
    }
}

fn assert_builds(folder: &Folder, arguments: &[&str]) {
    for driver in drivers() {
        succeed(&mut folder.check(&driver, arguments));
    }
}

#[test]
fn an_error_is_one_line_in_the_form_of_gcc() {
    let folder = Folder::new().with("bad.cl", BAD);
    for driver in drivers() {
        let out = run(&mut folder.check(&driver, &["bad.cl"])).out;
        let expected = "bad.cl:2:14: error: use of undeclared identifier 'unheard'\n";
        assert_eq!(out, expected, "{driver:?}");
    }
}

#[test]
fn visual_studio_has_its_own_form() {
    let folder = Folder::new().with("bad.cl", BAD);
    assert_errors(&folder, &["--format", "msvc", "bad.cl"], &["bad.cl(2,14)"]);
}

#[test]
fn places_hold_in_every_encoding() {
    let text = "__constant int a = one;\n// Größe\n\n\t/* été */ __constant int b = two;\n";
    for (name, bytes) in encodings(text) {
        let places = [format!("{name}:1:20"), format!("{name}:4:31")];
        assert_errors(&Folder::new().with(name, bytes), &[name], &[&places[0], &places[1]]);
    }
}

#[test]
fn a_header_can_have_any_encoding() {
    for (name, bytes) in encodings("// Größe\n#define SUM 1 + \\\n  2\n") {
        let text = format!("#include \"{name}\"\n{}", GOOD.replace('1', "SUM"));
        assert_builds(&Folder::new().with(name, bytes).with("main.cl", text), &["main.cl"]);
    }
}

#[test]
fn a_path_can_have_spaces_and_accents() {
    let name = "my kernels (old)/größe 2.cl";
    let folder = Folder::new().with(name, BAD);
    assert_errors(&folder, &[name], &[&format!("{name}:2:14")]);
    let absolute = folder.path(name).display().to_string().replace('\\', "/");
    assert_errors(&folder, &[&absolute], &[&format!("{absolute}:2:14")]);
}

#[test]
fn errors_in_and_after_includes_point_at_their_own_files() {
    let folder = Folder::new()
        .with("my src/main.cl", format!("// first\n#include \"lib/outer.h\"\n\n{BAD}"))
        .with("my src/lib/outer.h", "#include \"inner.h\"\n__constant int outer = two;")
        .with("my src/lib/inner.h", "\n\n\n__constant int in = one;\n\n");
    let places = ["my src/lib/inner.h:4:21", "my src/lib/outer.h:2:24", "my src/main.cl:5:14"];
    assert_errors(&folder, &["my src/main.cl"], &places);
}

#[test]
fn include_folders_are_searched() {
    let folder = Folder::new()
        .with(
            "main.cl",
            format!("\n#include <a.h>\n#include \"b.h\"\n{}", GOOD.replace('1', "A + B")),
        )
        .with("my headers/a.h", "#define A 1\n")
        .with("more/b.h", "#define B 2\n")
        .with("broken/b.h", "#define B 2\n__constant int b = one;\n");
    assert_builds(&folder, &["-I", "my headers", "-Imore", "main.cl"]);
    assert_errors(&folder, &["main.cl", "-I", "my headers", "-Ibroken"], &["broken/b.h:2:20"]);
    for driver in drivers() {
        let ran = run(&mut folder.check(&driver, &["main.cl"]));
        let is_named = ran.out.starts_with("main.cl:2:") && ran.out.contains("a.h");
        assert!(is_named && ran.status == Some(1), "{driver:?}: {ran:#?}");
    }
}

#[test]
fn macros_are_defined_and_move_no_line() {
    let text =
        "#if ON != 1\n#error\n#endif\n__kernel void fill(__global T *out) {\n  *out = V;\n}\n";
    let folder = Folder::new().with("main.cl", text);
    assert_builds(&folder, &["-DON", "-D", "T=unsigned int", "-DV=(1 == 2)", "main.cl"]);
    assert_errors(&folder, &["-DON", "-DT=int", "main.cl"], &["main.cl:5:10"]);
}

#[test]
fn a_float8_has_no_component_s9() {
    let text =
        "__kernel void pick(__global float8 *in, __global float *out) {\n  *out = in[0].s9;\n}\n";
    let folder = Folder::new().with("s9.cl", text).with("s7.cl", text.replace("s9", "s7"));
    assert_errors(&folder, &["s9.cl"], &["s9.cl:2:15"]);
    assert_builds(&folder, &["s7.cl"]);
}

fn assert_survives_a_link_error(driver: &Driver) {
    let text = format!("int nowhere(int);\n{}", GOOD.replace('1', "nowhere(out[1])"));
    let folder = Folder::new().with("main.cl", text);
    let ran = run(&mut folder.check(driver, &["main.cl"]));
    let is_named =
        ["main.cl", "nowhere"].map(|name| ran.out.contains(name) || ran.err.contains(name));
    // Some drivers link only when a kernel first runs, and Oclgrind fails a later call.
    let is_reported = matches!(ran.status, Some(1 | 2)) && is_named == [true; 2];
    assert!(ran.status == Some(0) || is_reported, "{driver:?}: {ran:#?}");
}

#[test]
fn an_error_of_the_linker_names_the_file_and_the_function() {
    let devices = drivers().into_iter().filter(|driver| matches!(driver, Driver::Device(_)));
    devices.for_each(|driver| assert_survives_a_link_error(&driver));
}

#[test]
fn an_undefined_function_does_not_crash_on_oclgrind() {
    if is_installed("oclgrind") {
        assert_survives_a_link_error(&Driver::Oclgrind);
    }
}

#[test]
fn a_warning_is_printed_each_time_and_is_no_failure() {
    let folder = Folder::new().with("main.cl", format!("\n#warning mind the gap\n{GOOD}"));
    for driver in drivers() {
        for time in ["first", "second"] {
            let out = succeed(&mut folder.check(&driver, &["main.cl"]));
            assert!(
                out.starts_with("main.cl:2:2: warning: mind the gap"),
                "{driver:?}, {time}: {out}"
            );
        }
    }
}

#[test]
fn success_lists_each_kernels_limits() {
    let tiled = "__kernel __attribute__((reqd_work_group_size(8, 4, 1)))
        void tiled(__global int *out) {
            __local int tile[512];
            tile[out[get_global_id(0)]] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = tile[get_local_id(0)];
        }";
    let folder = Folder::new().with("two.cl", format!("{GOOD}{tiled}"));
    for driver in drivers() {
        let rows = rows(&succeed(&mut folder.check(&driver, &["two.cl"])));
        assert!(rows[0].starts_with("two.cl builds on ") && rows[0].ends_with("with 2 kernels"));
        let value = |kernel: &str, label: &str| {
            let mut rows = rows.iter().skip_while(|row| *row != kernel).take(6);
            rows.find_map(|row| row.strip_prefix(label)).expect(label).trim()
        };
        assert_eq!(value("fill", "required group"), "none", "{driver:?}");
        assert_eq!(value("tiled", "required group"), "8 x 4 x 1", "{driver:?}");
        // PoCL 5 reports none.
        let local = value("tiled", "local memory");
        let is_unreported = local == "0 B" && format!("{driver:?}").contains("pocl");
        assert!(local == "2 KiB" || is_unreported, "{local} on {driver:?}");
        assert!(value("tiled", "largest group").parse::<usize>().unwrap() >= 32);
        assert!(value("tiled", "preferred multiple").parse::<usize>().unwrap() >= 1);
        assert!(value("tiled", "private memory").ends_with('B'));
    }
}

#[test]
fn a_file_need_not_have_kernels() {
    let folder = Folder::new().with("empty.cl", "").with("a.h", "int one(void) { return 1; }");
    for driver in drivers() {
        let out = succeed(&mut folder.check(&driver, &["empty.cl", "a.h"]));
        assert_eq!(out.matches("with 0 kernels").count(), 2, "{driver:?}: {out}");
    }
}

#[test]
fn all_files_are_checked_though_one_is_bad() {
    let folder = Folder::new().with("a.cl", GOOD).with("b.cl", BAD).with("c.cl", GOOD);
    for driver in drivers() {
        let ran = run(&mut folder.check(&driver, &["a.cl", "b.cl", "gone.cl", "c.cl"]));
        let headings: Vec<_> =
            ran.out.lines().filter(|line| !line.starts_with(' ')).map(|line| &line[..11]).collect();
        assert_eq!(headings, ["a.cl builds", "b.cl:2:14: ", "c.cl builds"], "{driver:?}");
        assert!(ran.status == Some(1) && ran.err.contains("gone.cl"), "{driver:?}: {ran:#?}");
    }
}

#[test]
fn a_missing_file_or_a_folder_gets_one_line() {
    let folder = Folder::new().with("kernels/a.cl", GOOD);
    for name in ["gone.cl", "kernels"] {
        let checks = drivers().into_iter().map(|driver| folder.check(&driver, &[name]));
        for mut command in checks.chain([folder.clvec(&["show", name])]) {
            let ran = run(&mut command);
            assert_eq!(
                (ran.status, &*ran.out, ran.err.lines().count()),
                (Some(1), "", 1),
                "{ran:#?}"
            );
            assert!(ran.err.starts_with("clvec: ") && ran.err.contains(name), "{ran:#?}");
        }
    }
}

#[test]
fn a_device_that_cannot_build_is_refused() {
    let folder = Folder::new().with("a.cl", GOOD);
    for device in ["host", "no such device"] {
        let ran = run(&mut folder.clvec(&["check", "--device", device, "a.cl"]));
        let is_explained = ran.err.contains(device) || ran.err.contains("needs an OpenCL device");
        assert!(ran.status == Some(2) && is_explained, "{ran:#?}");
    }
}
