use crate::common::*;

#[test]
fn the_host_passes() {
    let ran = run(&mut Folder::new().clvec(&["selftest", "--device", "host"]));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert!(
        ran.out.contains("f64 math functions ... ok") && ran.out.contains("passed and 0 failed"),
        "{}",
        ran.out
    );
}

#[test]
fn a_wrong_scan_is_found_and_reported() {
    let layer = std::env::current_exe().unwrap().with_file_name("libfaulty_driver.so");
    let has_device = !cl_collections::Device::all().iter().all(|it| it.is_host());
    if !needs("an OpenCL device, and the workspace's layer", has_device && layer.exists()) {
        return;
    }
    let folder = Folder::new();
    let mut command = folder.clvec(&["selftest", "--device", "opencl", "scan of", "filter"]);
    command.env("LD_PRELOAD", layer).env("CLVEC_CACHE_DIR", "/dev/null");
    assert_eq!(run(&mut command).status, Some(0));
    let ran = run(command.env("FAULTY_DRIVER", "wrong-scan"));
    assert_eq!(ran.status, Some(1), "{ran:?}");
    for words in
        ["scan of floats ... FAILED", "filter ... ok", "scan of floats: element", "driver "]
    {
        assert!(ran.out.contains(words), "{}", ran.out);
    }
}

#[test]
fn a_word_that_names_no_check_is_an_error() {
    let ran = run(&mut Folder::new().clvec(&["selftest", "--device", "host", "nothing"]));
    assert_eq!((ran.status, ran.err.trim()), (Some(2), "clvec: no check has nothing in its name"));
}
