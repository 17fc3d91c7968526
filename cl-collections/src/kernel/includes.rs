//! Puts a source and its headers into one text, and remembers where each line came from.
//!
//! Conditions are left to the driver, so a header that cannot be had becomes an `#error`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Source;
use super::directives::{Guards, directive, guard_of, without_comments};

const MAX_BYTES: usize = 64 << 20;
const MAX_INCLUDES: usize = 20_000;
const MAX_DEPTH: usize = 200;
/// A file with no guard can include itself under a condition, as a template does.
const MAX_SELF_DEPTH: usize = 3;

pub fn with_plain_lines(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    match text.contains('\0') {
        true => Err(io::Error::other("it is not text; save it as UTF-8")),
        false => Ok(with_plain_lines(&text)),
    }
}

pub struct Line {
    /// An index into the files.
    pub file: usize,
    pub number: u32,
    /// As the user wrote it.
    pub text: String,
}

/// The same for every path to one file.
fn identity_of(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}

#[derive(Default)]
pub struct Expanded {
    pub text: String,
    pub files: Vec<String>,
    pub lines: Vec<Line>,
    /// The files that are being included.
    open: Vec<PathBuf>,
    guards: Guards,
}

impl Expanded {
    pub fn of(source: &Source) -> Expanded {
        let mut expanded = Expanded { files: vec!["<command line>".into()], ..Expanded::default() };
        for (number, (name, value)) in (1..).zip(&source.defines) {
            let text = format!("#define {name} {value}").replace(['\n', '\r'], " ");
            expanded.guards.follow(&text);
            expanded.push(&text.clone(), Line { file: 0, number, text });
        }
        expanded.add_file(
            &source.path,
            &identity_of(&source.path),
            &source.text,
            &source.include_dirs,
        );
        expanded
    }

    fn push(&mut self, text: &str, line: Line) {
        self.text.extend([text, "\n"]);
        self.lines.push(line);
    }

    fn add_file(&mut self, path: &Path, identity: &Path, text: &str, folders: &[PathBuf]) {
        let (file, mut in_comment) = (self.files.len(), false);
        self.files.push(path.display().to_string());
        if let Some(guard) = guard_of(text) {
            self.guards.enter_guarded(identity, guard);
        }
        self.open.push(identity.into());
        // The driver sees one file, in which `#pragma once` means nothing, so it becomes a guard.
        let mut has_guard = false;
        let mut last = 0;
        for (number, text) in (1..).zip(text.lines()) {
            let line = || Line { file, number, text: text.into() };
            let was_in_comment = in_comment;
            let code = without_comments(text, &mut in_comment);
            let replace = |this: &mut Self, with: &str| {
                this.push(&format!("{}{with}", if was_in_comment { "*/ " } else { "" }), line());
            };
            if directive(&code, "pragma") == Some("once")
                && !std::mem::replace(&mut has_guard, true)
            {
                let guard = format!(
                    "INCLUDED_{:x}",
                    twox_hash::XxHash3_128::oneshot(identity.as_os_str().as_encoded_bytes())
                );
                replace(self, &format!("#ifndef {guard}"));
                self.push(&format!("#define {guard}"), line());
                self.guards.note_read(identity, guard);
            } else if directive(&code, "line").is_some() {
                // The driver's line numbers are how its messages are traced.
                replace(self, "");
            } else if let Some(name) = directive(&code, "include") {
                replace(self, "");
                if let Err(problem) = self.include(name, path, folders) {
                    self.push(&format!("#error {}", problem.replace(['\'', '"'], "")), line());
                }
            } else {
                self.guards.follow(&code);
                self.push(text, line());
                last = number;
                continue;
            }
            if in_comment {
                self.push("/*", line());
            }
        }
        if has_guard {
            self.push("#endif", Line { file, number: last, text: String::new() });
        }
        self.open.pop();
    }

    fn include(&mut self, written: &str, from: &Path, folders: &[PathBuf]) -> Result<(), String> {
        let between = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let Some(name) = between('"', '"').or_else(|| between('<', '>')) else {
            return Err("an include must name its file, and not a macro".into());
        };
        let beside = from.parent().filter(|_| written.starts_with('"'));
        let mut candidates = beside
            .into_iter()
            .chain(folders.iter().map(PathBuf::as_path))
            .map(|folder| folder.join(name));
        let path = candidates
            .find(|path| path.is_file())
            .ok_or(format!("cannot find the included file {name}"))?;
        let identity = identity_of(&path);
        if self.guards.leaves_nothing(&identity) {
            return Ok(());
        }
        if self.open.iter().filter(|open| **open == identity).count() >= MAX_SELF_DEPTH {
            return Err(format!("{name} keeps including itself"));
        }
        if self.open.len() > MAX_DEPTH
            || self.files.len() > MAX_INCLUDES
            || self.text.len() > MAX_BYTES
        {
            return Err(format!("including {name} makes the program too large"));
        }
        let text = read_text(&path).map_err(|cause| format!("cannot read {name}: {cause}"))?;
        self.add_file(&path, &identity, &text, folders);
        Ok(())
    }
}
