use std::collections::HashMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::*;

/// What `clinfo --raw` says of a platform or a device.
#[derive(Default)]
struct Raw {
    fields: HashMap<String, String>,
    devices: Vec<Raw>,
}

/// It prints each platform's fields, and then each one's name again above its devices.
fn clinfo() -> Vec<Raw> {
    let mut platforms: Vec<Raw> = Vec::new();
    let mut revisited = 0;
    for line in succeed(Command::new("clinfo").arg("--raw")).lines() {
        let (tag, rest) =
            line.strip_prefix('[').and_then(|line| line.split_once(']')).unwrap_or(("", line));
        let (key, value) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        let raw = if tag.is_empty() && key.starts_with("CL_PLATFORM_") {
            platforms.extend((key == "CL_PLATFORM_NAME").then(Raw::default));
            platforms.last_mut().unwrap()
        } else if tag.ends_with(|c: char| c.is_ascii_digit()) {
            let devices = &mut platforms[revisited - 1].devices;
            devices.extend((key == "CL_DEVICE_NAME").then(Raw::default));
            devices.last_mut().unwrap()
        } else {
            revisited += usize::from(key == "CL_PLATFORM_NAME");
            continue;
        };
        raw.fields.insert(key.into(), value.trim().into());
    }
    platforms
}

impl Raw {
    fn text(&self, key: &str) -> &str {
        self.fields.get(key).expect(key)
    }

    fn words(&self, key: &str) -> Vec<&str> {
        self.text(key).split_whitespace().collect()
    }

    fn number(&self, key: &str) -> u64 {
        self.text(key).parse().expect(key)
    }

    fn widths(&self, which: &str) -> Value {
        let [i8, i16, i32, i64, f16, f32, f64] =
            ["CHAR", "SHORT", "INT", "LONG", "HALF", "FLOAT", "DOUBLE"]
                .map(|ty| self.number(&format!("CL_DEVICE_{which}_VECTOR_WIDTH_{ty}")));
        json!({ "i8": i8, "i16": i16, "i32": i32, "i64": i64, "f16": f16, "f32": f32, "f64": f64 })
    }

    fn floats(&self, precision: &str) -> Option<Value> {
        let flags = self.fields.get(&format!("CL_DEVICE_{precision}_FP_CONFIG"));
        let flags = flags.filter(|flags| flags.contains("CL_FP_"))?;
        Some(json!({
            "has_denormals": flags.contains("CL_FP_DENORM"),
            "has_infinity_and_nan": flags.contains("CL_FP_INF_NAN"),
            "has_fma": flags.contains("CL_FP_FMA"),
            "rounds_to_nearest": flags.contains("CL_FP_ROUND_TO_NEAREST"),
            "rounds_to_zero": flags.contains("CL_FP_ROUND_TO_ZERO"),
            "rounds_to_infinity": flags.contains("CL_FP_ROUND_TO_INF"),
            "rounds_division_correctly": flags.contains("CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT"),
        }))
    }

    fn as_platform(&self) -> Value {
        json!({
            "name": self.text("CL_PLATFORM_NAME"),
            "vendor": self.text("CL_PLATFORM_VENDOR"),
            "profile": self.text("CL_PLATFORM_PROFILE"),
            "version": self.words("CL_PLATFORM_VERSION")[1],
            "version_text": self.text("CL_PLATFORM_VERSION"),
            "extensions": self.words("CL_PLATFORM_EXTENSIONS"),
        })
    }

    fn as_device(&self, index: usize) -> Value {
        let is_unified = self.text("CL_DEVICE_HOST_UNIFIED_MEMORY") == "CL_TRUE";
        let kind = match self.text("CL_DEVICE_TYPE") {
            types if types.contains("CPU") => "cpu",
            types if types.contains("GPU") && is_unified => "integrated_gpu",
            types if types.contains("GPU") => "discrete_gpu",
            _ => "accelerator",
        };
        let sides = self.words("CL_DEVICE_MAX_WORK_ITEM_SIZES");
        json!({
            "index": index,
            "name": self.text("CL_DEVICE_NAME"),
            "vendor": self.text("CL_DEVICE_VENDOR"),
            "profile": self.text("CL_DEVICE_PROFILE"),
            "kind": kind,
            "version": self.words("CL_DEVICE_VERSION")[1],
            "version_text": self.text("CL_DEVICE_VERSION"),
            "c_version": self.words("CL_DEVICE_OPENCL_C_VERSION")[2],
            "driver_version": self.text("CL_DRIVER_VERSION"),
            "extensions": self.words("CL_DEVICE_EXTENSIONS"),
            "compute_units": self.number("CL_DEVICE_MAX_COMPUTE_UNITS"),
            "clock_mhz": self.number("CL_DEVICE_MAX_CLOCK_FREQUENCY"),
            "address_bits": self.number("CL_DEVICE_ADDRESS_BITS"),
            "memory": self.number("CL_DEVICE_GLOBAL_MEM_SIZE"),
            "largest_allocation": self.number("CL_DEVICE_MAX_MEM_ALLOC_SIZE"),
            "local_memory": self.number("CL_DEVICE_LOCAL_MEM_SIZE"),
            "constant_memory": self.number("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE"),
            "has_unified_memory": is_unified,
            "largest_group": self.number("CL_DEVICE_MAX_WORK_GROUP_SIZE"),
            "largest_group_sides": sides.iter().map(|side| side.parse::<u64>().unwrap()).collect::<Value>(),
            "argument_bytes": self.number("CL_DEVICE_MAX_PARAMETER_SIZE"),
            "preferred_vector_widths": self.widths("PREFERRED"),
            "native_vector_widths": self.widths("NATIVE"),
            "f16": self.floats("HALF"),
            "f32": self.floats("SINGLE"),
            "f64": self.floats("DOUBLE"),
        })
    }
}

/// Compares every field that we print, but the one that is not clinfo's to know.
fn assert_agrees(ours: &Value, theirs: &Value, except: &str) {
    let (ours, name) = (ours.as_object().unwrap(), &theirs["name"]);
    assert_eq!(ours.len(), theirs.as_object().unwrap().len() + 1, "{name}");
    for (key, value) in ours.iter().filter(|(key, _)| *key != except) {
        // PoCL works these out from the machine's state when it starts.
        let varies = ["memory", "largest_allocation", "clock_mhz"].contains(&key.as_str());
        if varies && theirs["kind"] == "cpu" {
            let ratio = (value.as_f64().unwrap() + 1.0) / (theirs[key].as_f64().unwrap() + 1.0);
            assert!((0.49..2.01).contains(&ratio), "{key} of {name}: {value}, not {}", theirs[key]);
        } else {
            assert_eq!(value, &theirs[key], "{key} of {name}");
        }
    }
    println!("{} fields of {name} agree with clinfo", ours.len() - 1);
}

#[test]
fn the_json_agrees_with_clinfo() {
    if !is_installed("clinfo") {
        return;
    }
    let (listing, platforms) = (listing(), clinfo());
    assert_eq!(items(&listing["platforms"]).len(), platforms.len());
    let _ = needs("an OpenCL driver", !platforms.is_empty());
    let mut index = 0;
    for (ours, theirs) in items(&listing["platforms"]).iter().zip(&platforms) {
        assert_agrees(ours, &theirs.as_platform(), "devices");
        assert_eq!(items(&ours["devices"]).len(), theirs.devices.len());
        for (ours, theirs) in items(&ours["devices"]).iter().zip(&theirs.devices) {
            // PoCL sets this bit for other types than `f32`, where clinfo does not print it.
            let mut ours = ours.clone();
            for ty in ["f16", "f64"] {
                if let Some(bit) = ours[ty].get_mut("rounds_division_correctly") {
                    *bit = false.into();
                }
            }
            assert_agrees(&ours, &theirs.as_device(index), "fallbacks");
            index += 1;
        }
    }
    assert_eq!(listing["host"]["index"], index);
}

#[test]
fn the_default_is_marked_and_follows_the_variable() {
    let (folder, listing) = (Folder::new(), listing());
    let marked = |wanted: &str| -> Vec<String> {
        let out = succeed(folder.clvec(&["devices"]).env("CLVEC_DEVICE", wanted));
        let lines = out.lines().filter(|line| line.ends_with("(default)"));
        lines.map(|line| line.trim().split(':').next().unwrap().into()).collect()
    };
    assert_eq!(marked(""), [listing["default"].to_string()]);
    for device in opencl_devices(&listing).chain([&listing["host"]]) {
        let index = device["index"].to_string();
        assert_eq!(marked(&index), [index]);
    }
}

#[test]
fn a_wrong_variable_is_named_and_the_list_still_printed() {
    let ran = run(Folder::new().clvec(&["devices"]).env("CLVEC_DEVICE", "no such device"));
    assert!(ran.err.contains("CLVEC_DEVICE") && ran.err.contains("no such device"), "{ran:#?}");
    assert!(ran.out.contains(": host") && !ran.out.contains("(default)"), "{ran:#?}");
}

#[test]
fn the_list_has_fallbacks_and_all_adds_extensions() {
    let (folder, listing) = (Folder::new(), listing());
    let short = succeed(&mut folder.clvec(&["devices"]));
    let long = succeed(&mut folder.clvec(&["devices", "--all"]));
    assert_eq!(short.matches("  falls back  ").count(), opencl_devices(&listing).count());
    assert!(!short.contains("  extensions  "), "{short}");
    let has = |text: &str, value: &Value| text.contains(value.as_str().unwrap());
    for device in needs_any("an OpenCL device", opencl_devices(&listing)) {
        assert!(has(&short, &device["name"]), "{short}");
        // A size can differ from one process to the next.
        let wording = |text: &str| text.replace(char::is_numeric, "");
        for step in items(&device["fallbacks"]) {
            assert!(wording(&short).contains(&wording(step.as_str().unwrap())), "{short}");
        }
        assert!(items(&device["extensions"]).iter().all(|name| has(&long, name)), "{long}");
    }
}

#[cfg(target_os = "linux")]
fn assert_explains(folder: Folder, variable: &str, problem: &str, package: &str) {
    let folder = folder.with("a.cl", GOOD);
    let hiding = |arguments: &[&str]| {
        run(folder.clvec(arguments).env(variable, folder.path("")).env_remove("OCL_ICD_FILENAMES"))
    };
    let explains = |text: &str| text.contains(problem) && text.contains(package);

    let ran = hiding(&["devices"]);
    assert!(ran.status == Some(0) && explains(&ran.out) && ran.out.contains("0: host"), "{ran:#?}");
    let ran = hiding(&["check", "a.cl"]);
    assert!(ran.status == Some(2) && explains(&ran.err), "{ran:#?}");
    let listing: Value = serde_json::from_str(&hiding(&["devices", "--json"]).out).unwrap();
    assert!(
        items(&listing["platforms"]).is_empty() && explains(listing["problem"].as_str().unwrap())
    );
    assert_eq!(hiding(&["show", "a.cl"]).out, GOOD);
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_driver_is_explained() {
    if needs("an OpenCL loader", listing()["has_loader"] == true) {
        assert_explains(Folder::new(), "OCL_ICD_VENDORS", "finds no driver", "pocl-opencl-icd");
    }
}

#[test]
#[cfg(all(target_os = "linux", not(feature = "link-opencl")))]
fn a_missing_loader_is_explained() {
    // A broken library of the loader's name hides the real one.
    let folder = Folder::new().with("libOpenCL.so", "broken").with("libOpenCL.so.1", "broken");
    assert_explains(folder, "LD_LIBRARY_PATH", "loader is missing", "ocl-icd-libopencl1");
}
