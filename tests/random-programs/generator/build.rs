//! Writes a random program for each seed in `CLVEC_TEST_SEEDS`, a range such as `100..400`.

mod aliasing;
mod control;
mod expression;
mod operation;
mod program;
mod sequences;
mod statement;
mod ty;

use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs};

/// Whether the programs are for the package that is built with debug assertions.
const IS_DEBUG: bool = matches!(env!("CARGO_PKG_NAME").as_bytes(), b"debug-build");
const QUICK_SET: Range<u64> = if IS_DEBUG { 100..112 } else { 0..40 };

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("CLVEC_TEST_SEEDS") else { return QUICK_SET };
    text.split_once("..")
        .and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?))
        .expect("CLVEC_TEST_SEEDS must be a range such as `100..400`")
}

fn main() {
    println!("cargo::rerun-if-env-changed=CLVEC_TEST_SEEDS");
    let mut file = String::new();
    for seed in seeds() {
        // A name with a `$` is spelled like one without, and only hygiene tells the two apart.
        let (source, twins) = program::generate(seed, IS_DEBUG);
        let parameter = |name: &String| match name.strip_prefix('\'') {
            Some(label) => format!(" ${label}:lifetime"),
            None => format!(" ${name}:ident"),
        };
        let parameters: String = twins.iter().map(parameter).collect();
        let program =
            format!("program!(seed_{seed}, {seed}, {source:?}, given, $given,\n{source}\n);");
        writeln!(file, "macro_rules! written {{ ($given:ident{parameters}) => {{ {program} }} }}")
            .unwrap();
        writeln!(file, "written!(given {});", twins.join(" ")).unwrap();
    }
    let all: String = seeds().map(|seed| format!("seed_{seed}::PROGRAM, ")).collect();
    writeln!(file, "pub const ALL: &[super::Program] = &[{all}];").unwrap();
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("generated.rs"), file).unwrap();
}
