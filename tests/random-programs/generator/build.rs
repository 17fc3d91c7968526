//! Writes a random program for each seed in `CLVEC_TEST_SEEDS`, a range such as `100..400`.

mod control;
mod expression;
mod operation;
mod program;
mod statement;
mod ty;

use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs};

const QUICK_SET: Range<u64> = 0..40;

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
        let source = program::generate(seed);
        writeln!(file, "program!(seed_{seed}, {seed}, {source:?}, given,\n{source}\n);").unwrap();
    }
    let all: String = seeds().map(|seed| format!("seed_{seed}::PROGRAM, ")).collect();
    writeln!(file, "pub const ALL: &[crate::Program] = &[{all}];").unwrap();
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("generated.rs"), file).unwrap();
}
