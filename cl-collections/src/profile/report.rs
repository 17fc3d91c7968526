//! A profile as a table, and as a trace.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use json_writer::JSONObjectWriter;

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

impl Profile {
    /// The profile as JSON in the Trace Event format, which Perfetto opens. Each device's name
    /// is a process there, with a track for each thread that used it.
    pub fn to_trace(&self) -> String {
        let (mut devices, mut json) = (Vec::new(), String::new());
        let mut trace = JSONObjectWriter::new(&mut json);
        let mut events = trace.array("traceEvents");
        for span in &self.spans {
            let known = devices.iter().position(|known| *known == &span.device);
            let process = 1 + known.unwrap_or(devices.len()) as u32;
            if known.is_none() {
                devices.push(&span.device);
                let mut event = events.object();
                event.value("ph", "M");
                event.value("name", "process_name");
                event.value("pid", process);
                event.object("args").value("name", &span.device);
            }
            let mut event = events.object();
            event.value("ph", "X");
            event.value("name", &span.title());
            event.value("pid", process);
            event.value("tid", span.thread as f64);
            event.value("ts", span.start.as_nanos() as f64 / 1e3);
            event.value("dur", span.duration.as_nanos() as f64 / 1e3);
            event.object("args").value("bytes", span.bytes as f64);
        }
        events.end();
        trace.end();
        json + "\n"
    }
}
