//! Standard output, and the forms of what is written there.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;

use crate::Result;

pub const BOLD: Style = Style::new().bold();

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Color {
    /// On a terminal, unless NO_COLOR is set
    Auto,
    Always,
    Never,
}

/// The target of `write!`. It drops styles where colour is off.
pub struct Output {
    stream: AutoStream<io::Stdout>,
    /// Whether a person reads it, rather than an editor or a script.
    pub is_for_people: bool,
}

impl Output {
    pub fn new(color: Color) -> Output {
        let choice = match color {
            Color::Auto => ColorChoice::Auto,
            Color::Always => ColorChoice::Always,
            Color::Never => ColorChoice::Never,
        };
        Output {
            stream: AutoStream::new(io::stdout(), choice),
            is_for_people: color == Color::Always || io::stdout().is_terminal(),
        }
    }

    /// A closed pipe is no error: the work goes on, so that the exit status still holds.
    pub fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> Result<()> {
        let written = self.stream.write_all(text.to_string().as_bytes());
        match written.and_then(|()| self.stream.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write the output: {error}").into())
            }
            _ => Ok(()),
        }
    }

    /// Writes indented labels, with their values in a column.
    pub fn table(&mut self, indent: usize, rows: &[(&str, String)]) -> Result<()> {
        let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        for (label, value) in rows {
            for (index, line) in value.lines().enumerate() {
                let label = if index == 0 { label } else { "" };
                writeln!(self, "{:indent$}{label:width$}  {line}", "")?;
            }
        }
        Ok(())
    }
}

pub fn complain(message: impl Display) {
    // `eprintln!` panics on a closed pipe.
    let _ = writeln!(io::stderr(), "clvec: {message}");
}

/// As in `1 kernel` and `2 kernels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As in `48 KiB` and `1.5 GiB`.
pub fn size(bytes: u64) -> String {
    let power = bytes.checked_ilog(1024).unwrap_or(0).min(4);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power as usize];
    let number = format!("{:.1}", bytes as f64 / 1024u64.pow(power) as f64);
    format!("{} {unit}", number.trim_end_matches(".0"))
}

/// As in `8 x 4 x 1`.
pub fn sides(sides: &[usize]) -> String {
    sides.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}
