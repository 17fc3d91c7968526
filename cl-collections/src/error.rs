//! What can go wrong.

use std::fmt;
use std::path::PathBuf;

/// The result of anything that reads a collection.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a result could not be computed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A closure did something that panics in plain Rust.
    #[error(
        "{kind} in a kernel closure{}{}{}",
        after(" at ", .location), after(", for element ", .position), after(": ", .message)
    )]
    #[non_exhaustive]
    Fault {
        /// What it did.
        kind: FaultKind,
        /// Where, for code under `cl!` or `#[cl_fn]`.
        location: Option<Location>,
        /// The element's position in the collection that the closure was given.
        position: Option<usize>,
        /// The index and the length, or the message of an `assert!` or a `panic!`.
        message: Option<String>,
    },

    /// Two collections that must be equally long are not.
    #[error("the collections must be equally long, but have {left} and {right} elements")]
    #[non_exhaustive]
    LengthMismatch {
        /// The receiver's length.
        left: usize,
        /// The other one's.
        right: usize,
    },

    /// A closure could not be turned into a kernel.
    #[error("this closure cannot become a kernel: {reason}")]
    #[non_exhaustive]
    Closure {
        /// What is wrong with it, and what to write instead.
        reason: String,
    },

    /// A method was given a value that it cannot work with.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidArgument {
        /// Which value, and what is allowed.
        reason: String,
    },

    /// A step cannot run on its device, and falling back to the host is denied.
    #[error(
        "a step cannot run on {device}: {reason}; choose another device, or allow fallback to the \
         host"
    )]
    #[non_exhaustive]
    FallbackDenied {
        /// The device's name.
        device: String,
        /// What the device lacks.
        reason: String,
    },

    /// No device matches a selection.
    #[error(
        "no device matches `{wanted}`; use `host`, `gpu`, `opencl`, or the index or part of the \
         name of one of these: {}",
        .available.join("; ")
    )]
    #[non_exhaustive]
    NoDevice {
        /// The selection.
        wanted: String,
        /// The devices there are, each with its index.
        available: Vec<String>,
    },

    /// An environment variable has a value that means nothing.
    #[error("{variable} is `{value}`, but must be {expected}")]
    #[non_exhaustive]
    Environment {
        /// The variable's name.
        variable: &'static str,
        /// Its value.
        value: String,
        /// The values that it can have.
        expected: &'static str,
    },

    /// There is no memory for a result.
    #[error("{device} has no room for {bytes} bytes; reduce the collection, or read it in parts")]
    #[non_exhaustive]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// The size of the allocation that failed.
        bytes: u128,
    },

    /// An OpenCL driver failed.
    #[error("the OpenCL driver of {device} failed: {cause}")]
    #[non_exhaustive]
    Driver {
        /// The device's name.
        device: String,
        /// The call and its status.
        cause: String,
    },

    /// A driver's compiler rejected hand-written OpenCL C.
    #[error("the compiler of {device} rejected the program:{}", lines_of(.diagnostics, .log))]
    #[non_exhaustive]
    Build {
        /// The device's name.
        device: String,
        /// The log's entries that point at a line. There may be none.
        diagnostics: Vec<Diagnostic>,
        /// All that the driver said. Its line numbers count the included files too.
        log: String,
    },

    /// A file could not be read.
    #[error("cannot read {}: {cause}", .path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },

    /// An iterator of chunks gave an error.
    #[error("a chunk could not be had: {cause}")]
    #[non_exhaustive]
    Source {
        /// That error's message.
        cause: String,
    },

    /// Another rank of an MPI program failed or left, so this one stopped too.
    #[error("rank {rank} has stopped: {cause}")]
    #[non_exhaustive]
    Rank {
        /// The lowest such rank.
        rank: usize,
        /// Its error's message.
        cause: String,
    },

    /// The system would not start a thread.
    #[error("cannot start a thread: {cause}")]
    #[non_exhaustive]
    Thread {
        /// What it said.
        cause: String,
    },
}

/// The kinds of [`Error::Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index was past the end of an array or a collection.
    #[error("index out of range")]
    IndexOutOfRange,
    /// An integer was divided by zero.
    #[error("integer division by zero")]
    DivisionByZero,
    /// The smallest signed integer was divided by -1.
    #[error("integer division overflow")]
    DivisionOverflow,
    /// Integer arithmetic overflowed in a debug build, or a `strict_` method in any.
    #[error("integer overflow")]
    Overflow,
    /// `assert!` or one of its kin failed.
    #[error("failed assertion")]
    Assertion,
    /// `panic!` or one of its kin was reached.
    #[error("explicit panic")]
    Panic,
    /// `unwrap` or `expect` found no value.
    #[error("`unwrap` of a missing value")]
    Unwrap,
    /// The order that `sorted_by` was given contradicts itself, which can make std's sorts panic too.
    #[error("comparison that is not a total order")]
    Unordered,
    /// A method was given what makes it panic, as in `clamp(1, 0)` or `step_by(0)`.
    #[error("invalid argument")]
    InvalidArgument,
}

/// A line of Rust source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file, as `file!()` spells it.
    pub file: &'static str,
    /// The line, counted from 1.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

fn after(prefix: &str, part: &Option<impl fmt::Display>) -> String {
    part.as_ref().map(|part| format!("{prefix}{part}")).unwrap_or_default()
}

fn lines_of(diagnostics: &[Diagnostic], log: &str) -> String {
    match diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
        true => diagnostics.iter().map(|diagnostic| format!("\n{diagnostic}")).collect(),
        false if log.is_empty() => " it left no log".into(),
        false => format!("\n{log}"),
    }
}

/// What a compiler said about one place in hand-written OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}:{column}: {severity}: {message}")]
#[non_exhaustive]
pub struct Diagnostic {
    /// The source or the header.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// How bad it is.
    pub severity: Severity,
    /// In the compiler's words.
    pub message: String,
    /// The text of that line.
    pub source_line: String,
}

/// How bad a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It stops the build.
    Error,
    /// It does not.
    Warning,
    /// It adds to the one before.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        })
    }
}

impl Error {
    pub(crate) fn fault(kind: FaultKind, location: Option<Location>) -> Error {
        Error::Fault { kind, location, position: None, message: None }
    }

    pub(crate) fn wrong_length(from: &[usize], to: &[usize]) -> Error {
        let reason = format!(
            "the shape {from:?} cannot become {to:?}, which has another number of elements"
        );
        Error::InvalidArgument { reason }
    }
}
