//! Reads a driver's build log, and points it back at the user's files.
//!
//! Clang writes `file:line:column: error: text`, with a file name that each driver makes up. PoCL
//! puts `error: ` first instead.

use super::includes::Expanded;
use crate::error::{Diagnostic, Severity};

const SEVERITIES: [(&str, Severity); 4] = [
    ("fatal error: ", Severity::Error),
    ("error: ", Severity::Error),
    ("warning: ", Severity::Warning),
    ("note: ", Severity::Note),
];

fn severity(text: &str) -> Option<(Severity, &str)> {
    SEVERITIES.iter().find_map(|&(label, severity)| Some((severity, text.strip_prefix(label)?)))
}

/// The severity, file, line, column and message.
fn parse(entry: &str) -> Option<(Severity, &str, usize, usize, &str)> {
    let leading = severity(entry);
    let (place, rest) = leading.map_or(entry, |(_, rest)| rest).split_once(": ")?;
    let (severity, message) = severity(rest)
        .filter(|_| leading.is_none())
        .or(leading.map(|(severity, _)| (severity, rest)))?;
    // Inside a macro, PoCL adds where its text is.
    let mut parts = place.split(" <Spelling=").next()?.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((severity, parts.next()?, line, column, message))
}

pub fn diagnostics(log: &str, source: &Expanded) -> Vec<Diagnostic> {
    let diagnostic = |entry| {
        let (severity, file, line, column, message) = parse(entry)?;
        let is_drivers_own = file.ends_with(".h")
            || ["<built-in>", "<command line>", "<scratch space>"].contains(&file);
        let line = source.lines.get(line.checked_sub(1)?).filter(|_| !is_drivers_own)?;
        let column =
            line.text.char_indices().take_while(|&(byte, _)| byte + 1 < column).count() as u32 + 1;
        Some(Diagnostic {
            file: source.files[line.file].clone(),
            line: line.number,
            column,
            severity,
            message: message.into(),
            source_line: line.text.clone(),
        })
    };
    log.lines().filter_map(diagnostic).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_drivers_form_is_read() {
        let said = |severity, file| Some((severity, file, 3, 14, "expected ';': here"));
        let forms = [
            ("<kernel>:3:14: error: expected ';': here", said(Severity::Error, "<kernel>")),
            ("input.cl:3:14: fatal error: expected ';': here", said(Severity::Error, "input.cl")),
            (r"C:\a b\1.cl:3:14: note: expected ';': here", said(Severity::Note, r"C:\a b\1.cl")),
            ("warning: /t/x.cl:3:14: expected ';': here", said(Severity::Warning, "/t/x.cl")),
            (
                "error: /t/x.cl:3:14 <Spelling=/t/x.cl:1:9>: expected ';': here",
                said(Severity::Error, "/t/x.cl"),
            ),
            ("    x = a ? b : c;", None),
            ("error: unknown target", None),
        ];
        for (entry, expected) in forms {
            assert_eq!(parse(entry), expected, "{entry}");
        }
    }
}
