//! Just enough of the preprocessor to follow includes.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

/// The line with its comments blanked out. `in_comment` carries over from line to line.
pub fn without_comments(line: &str, in_comment: &mut bool) -> String {
    let (mut code, mut quote, mut rest) = (String::new(), None, line.chars().peekable());
    while let Some(character) = rest.next() {
        match (character, quote) {
            ('*', _) if *in_comment => *in_comment = rest.next_if_eq(&'/').is_none(),
            _ if *in_comment => {}
            ('/', None) if rest.peek() == Some(&'/') => break,
            ('/', None) if rest.next_if_eq(&'*').is_some() => {
                *in_comment = true;
                code.push(' ');
            }
            ('\\', Some(_)) => code.extend([character].into_iter().chain(rest.next())),
            _ => {
                if matches!(character, '"' | '\'') && quote.is_none_or(|open| open == character) {
                    quote = quote.xor(Some(character));
                }
                code.push(character);
            }
        }
    }
    code
}

pub fn directive<'a>(code: &'a str, name: &str) -> Option<&'a str> {
    Some(code.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim())
}

/// The macro that keeps the whole text from being read twice, if there is one.
pub fn guard_of(text: &str) -> Option<String> {
    let mut in_comment = false;
    let lines = text.lines().map(|line| without_comments(line, &mut in_comment));
    let lines = Vec::from_iter(lines.filter(|code| !code.trim().is_empty()));
    let [first, second, inner @ .., last] = &lines[..] else { return None };
    let name = directive(first, "ifndef")?;
    let defines_it = directive(second, "define")?.split_whitespace().next() == Some(name);
    let mut depth = 0;
    let stays_inside = inner.iter().all(|code| {
        depth += nesting(code);
        depth > 0 || (depth == 0 && directive(code, "el").is_none())
    });
    (defines_it && stays_inside && nesting(last) < 0).then(|| name.into())
}

/// How a line changes the depth of conditions.
fn nesting(code: &str) -> isize {
    isize::from(directive(code, "if").is_some()) - isize::from(directive(code, "endif").is_some())
}

/// Knows which files are sure to have been read, without evaluating any condition. Pasting in every
/// include would take exponential time where headers include each other.
#[derive(Default)]
pub struct Guards {
    /// A number for each branch of an `#if` that the current line is in. Outside all of them is 0.
    branches: Vec<usize>,
    latest_branch: usize,
    /// The guard of each file, and the branch that it was last read in.
    files: FxHashMap<PathBuf, (String, usize)>,
    /// The macros that may be defined, other than by a guard.
    macros: FxHashSet<String>,
    /// The guard whose `#ifndef` and `#define` come next.
    entered: Option<String>,
}

impl Guards {
    pub fn leaves_nothing(&self, file: &Path) -> bool {
        self.files.get(file).is_some_and(|(_, read)| *read == 0 || self.branches.contains(read))
    }

    pub fn enter_guarded(&mut self, file: &Path, guard: String) {
        self.entered = Some(guard.clone());
        self.note_read(file, guard);
    }

    pub fn note_read(&mut self, file: &Path, guard: String) {
        self.files.insert(file.into(), (guard, self.branch()));
    }

    pub fn follow(&mut self, code: &str) {
        let (opens, switches) = (nesting(code) > 0, directive(code, "el").is_some());
        if switches || nesting(code) < 0 {
            self.branches.pop();
        }
        if opens && self.entered.as_ref().is_some_and(|guard| !self.macros.contains(guard)) {
            // If this is false, the file was read before, so what it includes is read either way.
            self.branches.push(self.branch());
        } else if opens || switches {
            self.latest_branch += 1;
            self.branches.push(self.latest_branch);
        } else if let Some(definition) = directive(code, "define") {
            let is_guard = self.entered.take().is_some();
            let name = definition.split_whitespace().next().filter(|_| !is_guard);
            self.macros.extend(name.map(String::from));
        } else if let Some(name) = directive(code, "undef") {
            self.files.retain(|_, (guard, _)| guard != name);
        }
    }

    /// Whether the current line is read whatever the conditions are.
    pub fn is_certain(&self) -> bool {
        self.branch() == 0
    }

    fn branch(&self) -> usize {
        self.branches.last().copied().unwrap_or(0)
    }
}
