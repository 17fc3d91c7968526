//! Prints a compiler's messages as editors read them.

use std::fmt::Display;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use cl_collections::kernel::{Diagnostic, Severity};
use unicode_width::UnicodeWidthChar;

use crate::Result;
use crate::highlight::highlight;
use crate::output::{BOLD, Output};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// file:line:column: error: message
    Gcc,
    /// file(line,column): error: message
    #[value(alias = "visual-studio")]
    Msvc,
}

impl Format {
    fn place(self, file: impl Display, line: u32, column: u32) -> String {
        match self {
            Format::Gcc => format!("{file}:{line}:{column}"),
            Format::Msvc => format!("{file}({line},{column})"),
        }
    }
}

pub fn print(diagnostics: &[Diagnostic], format: Format, out: &mut Output) -> Result<()> {
    for diagnostic in diagnostics {
        let place = format.place(&diagnostic.file, diagnostic.line, diagnostic.column);
        print_heading(&place, diagnostic.severity, &diagnostic.message, out)?;
        if out.is_for_people && !diagnostic.source_line.trim().is_empty() {
            print_source_line(diagnostic, out)?;
        }
    }
    Ok(())
}

/// Puts an error of a whole file at its start, since editors skip one that has no line.
pub fn print_unplaced(file: &Path, message: &str, format: Format, out: &mut Output) -> Result<()> {
    print_heading(&format.place(file.display(), 1, 1), Severity::Error, message, out)
}

fn print_heading(place: &str, severity: Severity, message: &str, out: &mut Output) -> Result<()> {
    let style = style(severity);
    writeln!(out, "{BOLD}{place}:{BOLD:#} {style}{severity}:{style:#} {message}")
}

fn print_source_line(diagnostic: &Diagnostic, out: &mut Output) -> Result<()> {
    let Diagnostic { line, column, severity, source_line, .. } = diagnostic;
    let (number, style) = (format!("{line:5}"), style(*severity));
    // Tabs stay tabs, so that the caret lines up at any tab width.
    let indent: String = source_line
        .chars()
        .take(column.saturating_sub(1) as usize)
        .map(|c| if c == '\t' { c.into() } else { " ".repeat(c.width().unwrap_or(0)) })
        .collect();
    writeln!(out, "{number} | {}", highlight(source_line))?;
    writeln!(out, "{} | {indent}{style}^{style:#}", " ".repeat(number.len()))
}

fn style(severity: Severity) -> Style {
    let color = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        _ => AnsiColor::Cyan,
    };
    color.on_default().bold()
}
