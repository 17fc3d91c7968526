//! A profile as a table, and as a trace.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::time::Duration;

use super::{Profile, Span};

impl Span {
    fn title(&self) -> String {
        self.location.map_or_else(|| self.name.clone(), |at| format!("{} at {at}", self.name))
    }
}

/// One row for each name, line and device, with the costliest first.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut totals = BTreeMap::<_, (Duration, usize, u64)>::new();
        for span in &self.spans {
            let (time, runs, bytes) = totals.entry((span.title(), &span.device)).or_default();
            (*time, *runs, *bytes) =
                (*time + span.duration, *runs + 1, bytes.saturating_add(span.bytes));
        }
        let mut rows = Vec::from_iter(totals);
        rows.sort_by_key(|(_, (time, ..))| std::cmp::Reverse(*time));

        let width = rows.iter().map(|((title, _), _)| title.chars().count()).fold(4, usize::max);
        write!(f, "{:>10} {:>6} {:>8}  {:width$}  device", "ms", "runs", "GB/s", "what")?;
        for ((title, device), (time, runs, bytes)) in rows {
            let speed =
                (bytes > 0).then(|| format!("{:.1}", bytes as f64 / time.as_nanos().max(1) as f64));
            let (milliseconds, speed) = (time.as_secs_f64() * 1e3, speed.unwrap_or_default());
            write!(f, "\n{milliseconds:10.3} {runs:6} {speed:>8}  {title:width$}  {device}")?;
        }
        Ok(())
    }
}

fn quoted(text: &str) -> String {
    let mut json = String::from('"');
    for character in text.chars() {
        let _ = match character {
            '"' | '\\' | ..' ' => write!(json, "\\u{:04x}", character as u32),
            _ => write!(json, "{character}"),
        };
    }
    json + "\""
}

impl Profile {
    /// The profile as JSON in the Trace Event format, which Perfetto opens. Each device's name
    /// is a process there, with a track for each thread that used it.
    pub fn to_trace(&self) -> String {
        let (mut devices, mut events) = (Vec::new(), Vec::new());
        for span in &self.spans {
            let process = 1 + devices
                .iter()
                .position(|known| *known == &span.device)
                .unwrap_or(devices.len());
            if process > devices.len() {
                devices.push(&span.device);
                let name = quoted(&span.device);
                events.push(format!(
                    r#"{{"ph":"M","name":"process_name","pid":{process},"args":{{"name":{name}}}}}"#
                ));
            }
            let [start, duration] =
                [span.start, span.duration].map(|time| time.as_nanos() as f64 / 1e3);
            let (name, Span { thread, bytes, .. }) = (quoted(&span.title()), span);
            events.push(format!(
                r#"{{"ph":"X","name":{name},"pid":{process},"tid":{thread},"ts":{start},"dur":{duration},"args":{{"bytes":{bytes}}}}}"#
            ));
        }
        format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }
}
