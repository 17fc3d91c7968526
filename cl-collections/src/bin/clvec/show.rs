//! `clvec show`

use std::path::PathBuf;
use std::process::ExitCode;

use cl_collections::kernel::Source;

use crate::Result;
use crate::highlight::highlight;
use crate::output::{BOLD, Output, complain};

#[derive(clap::Args)]
pub struct Arguments {
    /// The files to print; of several, each gets a heading
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(Arguments { files }: &Arguments, out: &mut Output) -> Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for file in files {
        match Source::from_file(file) {
            Ok(source) if files.len() == 1 => write!(out, "{}", highlight(source.text()))?,
            Ok(source) => {
                writeln!(out, "{BOLD}// {}{BOLD:#}", file.display())?;
                writeln!(out, "{}\n", highlight(source.text().trim_end()))?;
            }
            Err(error) => {
                complain(error);
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
