//! Each name's least, mean and greatest value, from lines of text: slices, `intern` and groups.

mod common;

use std::io::Write;
use std::path::PathBuf;

use cl_collections::prelude::*;
use hashbrown::HashMap;
use rayon::prelude::*;

#[derive(clap::Parser)]
struct Args {
    /// Lines such as `Oslo;12.3`, with up to two decimals. A tab or a comma can stand for the semicolon
    /// [default: made-up lines]
    input: Option<PathBuf>,
    /// About how many bytes to make up
    #[arg(long, default_value_t = 1 << 26, value_parser = common::within(1..=1usize << 33))]
    size: usize,
}

/// Values are in hundredths.
#[derive(Clone, Copy, PartialEq, Element)]
struct Summary {
    least: i32,
    greatest: i32,
    total: i64,
    count: i64,
}

#[cl_fn]
impl Summary {
    fn of(value: i32) -> Summary {
        Summary { least: value, greatest: value, total: value as i64, count: 1 }
    }

    fn with(self, other: Summary) -> Summary {
        let (least, greatest) = (self.least.min(other.least), self.greatest.max(other.greatest));
        Summary {
            least,
            greatest,
            total: self.total + other.total,
            count: self.count + other.count,
        }
    }
}

#[cl_fn]
fn hundredths(number: &[u8]) -> Option<i32> {
    let (sign, digits) = if let [b'-', rest @ ..] = number { (-1, rest) } else { (1, number) };
    let (mut value, mut scale, mut is_fraction) = (0, 100, false);
    for &byte in digits {
        match byte {
            b'0'..=b'9' if scale > 1 && value < 1_000_000 => {
                value = value * 10 + (byte - b'0') as i32;
                scale = if is_fraction { scale / 10 } else { scale };
            }
            b'.' | b',' if !is_fraction => is_fraction = true,
            _ => return None,
        }
    }
    (digits.len() > is_fraction as usize).then_some(sign * value * scale)
}

/// The length of a line's name, and its value.
#[cl_fn]
fn parse(line: &[u8], separator: u8) -> Option<(usize, i32)> {
    let at = line.iter().rposition(|&byte| byte == separator)?;
    Some((at, hundredths(line[at + 1..].trim_ascii())?))
}

/// A spreadsheet leaves its separators in an empty row.
#[cl_fn]
fn is_blank(line: &[u8], separator: u8) -> bool {
    line.iter().all(|&byte| byte == separator || byte.is_ascii_whitespace())
}

/// Where each name first stands, and its summary; or else where the first malformed line starts.
type Outcome = Result<Vec<((usize, usize), Summary)>, usize>;

fn summarise(text: &CLVec<u8>, separator: u8) -> cl_collections::Result<Outcome> {
    let starts = text.positions(cl!(|byte| byte == b'\n' || byte == b'\r')).map(|at| at + 1);
    let starts = CLVec::from([0]).chain(&starts).chain(&CLVec::from([text.len()? + 1]));
    let rows = starts
        .map_windows(|[start, next]| (start, next - 1))
        .filter(cl!(|(start, end)| !is_blank(&text[start..end], separator)))
        .map(cl!(|(start, end)| (start, parse(&text[start..end], separator))))
        .eval()?;
    if let Some((start, _)) = rows.find(cl!(|(_, row)| row.is_none()))? {
        return Ok(Err(start));
    }
    let names = rows.map(cl!(|(start, row)| (start, start + row.unwrap().0)));
    let values = rows.map(cl!(|(_, row)| Summary::of(row.unwrap().1)));
    let summaries = text.intern(&names).zip(&values).reduce_by_key(cl!(Summary::with));
    Ok(Ok(summaries.map(cl!(|(first, summary)| (names[first], summary))).to_vec()?))
}

/// Each thread takes whole lines into a table of its own.
fn summarise_with_rayon(text: &[u8], separator: u8) -> HashMap<&[u8], Summary> {
    const SHARE: usize = 1 << 22;
    let line_from = |at: usize| match at {
        0 => 0,
        _ => text
            .get(at..)
            .and_then(|rest| memchr::memchr2(b'\n', b'\r', rest))
            .map_or(text.len(), |it| at + it),
    };
    let add = |table: &mut HashMap<_, Summary>, name, summary| {
        table.entry(name).and_modify(|known| *known = known.with(summary)).or_insert(summary);
    };
    let tables =
        (0..text.len().div_ceil(SHARE)).into_par_iter().fold(HashMap::new, |mut table, share| {
            let (lines, mut start) =
                (&text[line_from(share * SHARE)..line_from((share + 1) * SHARE)], 0);
            for end in memchr::memchr2_iter(b'\n', b'\r', lines).chain([lines.len()]) {
                if let Some((len, value)) = parse(&lines[start..end], separator) {
                    add(&mut table, &lines[start..start + len], Summary::of(value));
                }
                start = end + 1;
            }
            table
        });
    tables.reduce(HashMap::new, |mut all, table| {
        table.into_iter().for_each(|(name, summary)| add(&mut all, name, summary));
        all
    })
}

fn make_up_lines(size: usize) -> std::io::Result<Vec<u8>> {
    let (mut random, mut text) = (fastrand::Rng::with_seed(1), Vec::new());
    let name = |_| String::from_iter((0..random.usize(3..14)).map(|_| random.lowercase()));
    let names = Vec::from_iter((0..400).map(name));
    while text.len() < size {
        let (name, tenths) = (&names[random.usize(..names.len())], random.i32(-300..500));
        writeln!(
            text,
            "{name};{}{}.{}",
            if tenths < 0 { "-" } else { "" },
            tenths.abs() / 10,
            tenths.abs() % 10
        )?;
    }
    Ok(text)
}

fn malformed(text: &[u8], start: usize, source: &str) -> String {
    let ends_line =
        |at: usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'));
    let number = 1 + (0..start).filter(|&at| ends_line(at)).count();
    let line = text[start..].split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let line = String::from_utf8_lossy(&line[..line.len().min(60)]);
    format!("line {number} of {source} is {line:?}, not a name and a number such as `Oslo;12.3`")
}

fn run(Args { input, size }: Args) -> common::Result {
    let source =
        input.as_ref().map_or("the made-up lines".into(), |path| path.display().to_string());
    let bytes = input.map_or_else(|| make_up_lines(size), std::fs::read);
    let bytes = bytes.map_err(|error| format!("cannot read {source}: {error}"))?;
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes[..] {
        return Err(format!("{source} is UTF-16; save it as UTF-8").into());
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let first_line =
        text.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let separator = *b";\t,".iter().find(|it| first_line.contains(it)).unwrap_or(&b';');

    let on_device = common::upload(text)?;
    let (found, expected) = common::race(
        "least, mean and greatest by name",
        || summarise(&on_device, separator),
        || summarise_with_rayon(text, separator),
    )?;
    let found = found.map_err(|start| malformed(text, start, &source))?;
    let mut found = Vec::from_iter(
        found.into_iter().map(|((start, end), summary)| (&text[start..end], summary)),
    );
    let agrees = found.len() == expected.len()
        && found.iter().all(|(name, it)| expected.get(name) == Some(it));
    common::check(agrees, format!("all {} summaries equal rayon's", found.len()))?;
    found.sort_unstable_by_key(|&(name, _)| name);
    let mut out = std::io::BufWriter::new(std::io::stdout());
    for (name, Summary { least, greatest, total, count }) in found {
        let [least, mean, greatest] =
            [least as f64, total as f64 / count as f64, greatest as f64].map(|it| it / 100.0);
        writeln!(out, "{};{least:.2};{mean:.2};{greatest:.2}", String::from_utf8_lossy(name))?;
    }
    Ok(out.flush()?)
}

fn main() -> std::process::ExitCode {
    common::main(run)
}
