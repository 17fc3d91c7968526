//! Puts `loader/stub.rs` where the linker looks for the OpenCL library.

use std::{env, error::Error, path::PathBuf, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=loader");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // macOS always has the framework. 32-bit Windows decorates the names, which the stub does not.
    let links_system_library = env::var_os("CARGO_FEATURE_LINK_OPENCL").is_some()
        || target("OS") == "macos"
        || (target("OS") == "windows" && target("ARCH") == "x86");
    if links_system_library {
        return Ok(());
    }

    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    let archive = match target("ENV").as_str() {
        "msvc" => "OpenCL.lib",
        _ => "libOpenCL.a",
    };
    // Cargo's flags may name the sysroot, but instrumenting flags would pull in a runtime.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let sysroot = flags.split('\x1f').filter(|f| f.starts_with("--sysroot="));
    let status = Command::new(env::var_os("RUSTC").ok_or("cargo did not set RUSTC")?)
        .args(["loader/stub.rs", "--edition=2024", "--crate-type=rlib"])
        .args(["-Copt-level=2", "-Cpanic=abort", "-Ccodegen-units=1"])
        .args(["-Cembed-bitcode=no", "--target", &env::var("TARGET")?])
        .args(sysroot)
        .arg("-o")
        .arg(folder.join(archive))
        .status()?;
    if !status.success() {
        return Err("the OpenCL stub did not build; the `link-opencl` feature avoids it".into());
    }
    println!("cargo::rustc-link-search=native={}", folder.display());
    Ok(())
}
