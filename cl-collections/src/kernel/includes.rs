//! Puts a source and its headers into one text, and remembers where each line came from.
//!
//! Conditions are left to the driver, so a header that cannot be had becomes an `#error`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxHashSet;

use super::Source;
use super::directives::{Guards, directive, guard_of, without_comments};
use super::macros::Macros;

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
    macros: Macros,
    /// The macros that an include needs and that have several definitions. Each of those sets a marker.
    marked: FxHashSet<String>,
}

fn marker(name: &str) -> String {
    format!("DEFINITION_OF_{name}")
}

impl Expanded {
    pub fn of(source: &Source) -> Expanded {
        let mut marked = FxHashSet::default();
        loop {
            let (count, expanded) = (marked.len(), Expanded::marking(source, marked));
            if expanded.marked.len() == count {
                return expanded;
            }
            marked = expanded.marked;
        }
    }

    fn marking(source: &Source, marked: FxHashSet<String>) -> Expanded {
        let mut expanded =
            Expanded { files: vec!["<command line>".into()], marked, ..Expanded::default() };
        for (number, (name, value)) in (1..).zip(&source.defines) {
            let text = format!("#define {name} {value}").replace(['\n', '\r'], " ");
            let line = || Line { file: 0, number, text: text.clone() };
            expanded.guards.follow(&text);
            expanded.push(&text, line());
            expanded.follow_macros(&text, &line, false);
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

    fn follow_macros(&mut self, code: &str, line: &dyn Fn() -> Line, in_comment: bool) {
        if let Some(name) = directive(code, "undef").filter(|_| self.guards.is_certain()) {
            self.macros.undefine(name);
        } else if let Some(definition) = directive(code, "define")
            && let (name, number) = self.macros.define(definition, self.guards.is_certain())
            && self.marked.contains(name)
        {
            let (marker, [close, open]) =
                (marker(name), if in_comment { ["*/", "/*"] } else { [""; 2] });
            for text in
                [close, &format!("#undef {marker}"), &format!("#define {marker} {number}"), open]
            {
                self.push(text, line());
            }
        }
    }

    /// Includes each file that a name or a macro can stand for, under the condition that it does.
    fn include_any(
        &mut self,
        written: &str,
        from: &Path,
        folders: &[PathBuf],
        line: &dyn Fn() -> Line,
    ) {
        let values = match written.starts_with(['"', '<']) {
            true => vec![(written.to_owned(), Vec::new())],
            false => self.macros.values(written),
        };
        if values.is_empty() {
            self.push(
                "#error the macro of this include has too many values, or too long a one",
                line(),
            );
        }
        for (value, choices) in values {
            let holds = Vec::from_iter(
                choices.iter().map(|(name, number)| format!("{} == {number}", marker(name))),
            );
            self.marked.extend(choices.into_iter().map(|it| it.0));
            let condition = |this: &mut Self, text: &str| {
                if !holds.is_empty() {
                    this.guards.follow(text);
                    this.push(text, line());
                }
            };
            condition(self, &format!("#if {}", holds.join(" && ")));
            if let Err(problem) = self.include(value.trim(), from, folders) {
                self.push(&format!("#error {}", problem.replace(['\'', '"'], "")), line());
            }
            condition(self, "#endif");
        }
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
        let (mut last, mut continued) = (0, String::new());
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
                self.include_any(name, path, folders, &line);
            } else {
                self.guards.follow(&code);
                self.push(text, line());
                continued += code.strip_suffix('\\').unwrap_or(&code);
                if !code.ends_with('\\') {
                    self.follow_macros(&std::mem::take(&mut continued), &line, in_comment);
                }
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
            return Err(format!(
                "{written} is not the name of a file, in quotes or angle brackets"
            ));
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
