//! The text of a program, and how to build it.

use std::path::{Path, PathBuf};

use super::Program;
use super::includes::{Expanded, read_text, with_plain_lines};
use super::log::diagnostics;
use crate::algorithms::invalid;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::opencl::BuildFailed;
use crate::site;

/// OpenCL C, with what it takes to build it.
///
/// `#include`s are resolved here and not by the driver: beside the including file, and then in each
/// include folder. So the kernel cache notices when a header changes.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) path: PathBuf,
    pub(super) text: String,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<(String, String)>,
    options: Vec<String>,
}

impl Source {
    /// `name` stands for the text's file in diagnostics, and says where its includes are.
    pub fn new(name: impl Into<PathBuf>, text: &str) -> Source {
        let (include_dirs, defines, options) = Default::default();
        Source { path: name.into(), text: with_plain_lines(text), include_dirs, defines, options }
    }

    /// Reads UTF-8, UTF-16 with a byte order mark, or an older encoding such as Latin-1.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Source> {
        let path = path.as_ref();
        match read_text(path) {
            Ok(text) => Ok(Source::new(path, &text)),
            Err(cause) => Err(Error::File { path: path.into(), cause: cause.to_string() }),
        }
    }

    /// Looks for included files there too, as `-I` does.
    #[must_use]
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Source {
        self.include_dirs.push(folder.into());
        self
    }

    /// Defines a macro, as `-D name=value` does.
    #[must_use]
    pub fn define(mut self, name: &str, value: impl ToString) -> Source {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Passes an option such as `-cl-std=CL2.0` to the driver's compiler. One that it does not
    /// know, or one that names files, as `-I` does, fails the build.
    #[must_use]
    pub fn option(mut self, option: &str) -> Source {
        self.options.push(option.into());
        self
    }

    /// The text, with each line ended by `\n`.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Builds it for an OpenCL device, or takes it from the kernel cache. A rejected program is
    /// [`Error::Build`], which points at the lines of this source and of its headers.
    #[track_caller]
    pub fn build(&self, device: &Device) -> Result<Program> {
        let options = self.options.join(" ");
        let refused = |why: &str| invalid(&format!("the options {options:?} {why}"));
        if options.split_whitespace().any(|option| {
            ["-I", "-include", "-imacros"].iter().any(|name| option.starts_with(name))
        }) {
            return refused(
                "name files that the kernel cache would miss; use `include_dir` and `#include`",
            );
        }
        if options.contains('\0') {
            return refused("have a NUL");
        }
        let (opencl, expanded) = (device.opencl("a hand-written kernel")?, Expanded::of(self));
        match site::at(site::caller(), || opencl.build_user_program(&expanded.text, &options)) {
            Ok(built) => Ok(Program {
                device: device.clone(),
                warnings: diagnostics(&built.log, &expanded),
                built,
            }),
            Err(BuildFailed::Rejected(log)) => Err(Error::Build {
                device: device.name().into(),
                diagnostics: diagnostics(&log, &expanded),
                log,
            }),
            Err(BuildFailed::Call(failure)) if failure.is_about_options() => {
                refused(&format!("are not ones that {} takes", device.name()))
            }
            Err(BuildFailed::Call(failure)) => Err(opencl.fatal(failure.into())),
        }
    }
}
