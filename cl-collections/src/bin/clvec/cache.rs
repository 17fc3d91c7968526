//! `clvec cache`

use std::process::ExitCode;

use cl_collections::__private::tools;

use crate::Result;
use crate::output::{Output, count, size};

#[derive(Clone, Copy, clap::Subcommand)]
pub enum Action {
    /// Print the cache's folder and size
    Info,
    /// Remove the compiled kernels, and nothing else in their folder
    Clear,
}

pub fn run(action: Action, out: &mut Output) -> Result<ExitCode> {
    let cache = tools::cache_info()
        .ok_or("there is no folder for the kernel cache; name one in CLVEC_CACHE_DIR")?;
    let folder = cache.folder.display();
    match action {
        Action::Info => {
            let rows = [
                ("folder", folder.to_string()),
                ("entries", cache.entries.to_string()),
                ("size", format!("{} of at most {}", size(cache.bytes), size(cache.most_bytes))),
            ];
            out.table(0, &rows)?;
        }
        Action::Clear => {
            let removed =
                tools::clear_cache().map_err(|error| format!("cannot clear {folder}: {error}"))?;
            writeln!(out, "removed {} from {folder}", count(removed, "program"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
