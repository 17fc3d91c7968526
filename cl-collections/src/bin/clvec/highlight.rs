//! Colours OpenCL C by its tokens. Any text is accepted, and comes back whole.

use anstyle::{AnsiColor, Style};

const PLAIN: Style = Style::new();
const KEYWORD: Style = AnsiColor::Blue.on_default().bold();
const TYPE: Style = AnsiColor::Green.on_default();
const ADDRESS_SPACE: Style = AnsiColor::Yellow.on_default().bold();
const COMPONENT: Style = AnsiColor::Cyan.on_default();
const COMMENT: Style = AnsiColor::BrightBlack.on_default();
const STRING: Style = AnsiColor::Red.on_default();
const NUMBER: Style = AnsiColor::Magenta.on_default();
const DIRECTIVE: Style = AnsiColor::Magenta.on_default().bold();

const KEYWORDS: &str = "__attribute__ break case const continue default do else enum extern false \
    for goto if inline pipe restrict return sizeof static struct switch true typedef union \
    vec_step volatile while";
/// These and the address spaces can start with two underscores.
const QUALIFIERS: &str = "kernel read_only read_write write_only";
const ADDRESS_SPACES: &str = "constant generic global local private";
/// These can end with a vector's length.
const ELEMENT_TYPES: &str = "char double float half int long short uchar uint ulong ushort";
const OTHER_TYPES: &str = "atomic_double atomic_flag atomic_float atomic_int atomic_long \
    atomic_uint atomic_ulong bool clk_event_t event_t image1d_array_t image1d_buffer_t image1d_t \
    image2d_array_depth_t image2d_array_t image2d_depth_t image2d_t image3d_t intptr_t ndrange_t \
    ptrdiff_t queue_t reserve_id_t sampler_t signed size_t uintptr_t unsigned void";

pub fn highlight(text: &str) -> String {
    let mut colored = String::new();
    let (mut rest, mut previous) = (text, "\n");
    while let Some(first) = rest.chars().next() {
        let (length, style) = next_token(rest, first, previous);
        let token;
        (token, rest) = rest.split_at(length);
        // Pagers forget a style at the end of a line.
        let lines = token.split('\n').map(|line| format!("{style}{line}{style:#}"));
        colored += &lines.collect::<Vec<_>>().join("\n");
        if token == "\n" || (style != COMMENT && !first.is_whitespace()) {
            previous = token;
        }
    }
    colored
}

/// The length and style of the token at the start of `text`.
fn next_token(text: &str, first: char, previous: &str) -> (usize, Style) {
    let is_header = previous.starts_with('#') && previous.ends_with("include");
    match (first, text.as_bytes().get(1)) {
        ('/', Some(b'/')) => (line_comment_length(text), COMMENT),
        ('/', Some(b'*')) => (text[2..].find("*/").map_or(text.len(), |end| end + 4), COMMENT),
        ('"' | '\'', _) => (quoted_length(text, first), STRING),
        ('<', _) if is_header => (quoted_length(text, '>'), STRING),
        // The next line goes on from this one, so a `#` there starts no directive.
        ('\\', Some(b'\n')) => (2, PLAIN),
        ('#', _) if previous == "\n" => {
            let name = text[1..].trim_start_matches([' ', '\t']);
            (text.len() - name.len() + word_length(name), DIRECTIVE)
        }
        ('0'..='9', _) | ('.', Some(b'0'..=b'9')) => (number_length(text), NUMBER),
        _ => match &text[..word_length(text)] {
            "" => (first.len_utf8(), PLAIN),
            word if previous == "." && is_component(word) => (word.len(), COMPONENT),
            word => (word.len(), word_style(word)),
        },
    }
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

fn line_comment_length(text: &str) -> usize {
    let mut line_ends = text.match_indices('\n').map(|(at, _)| at);
    line_ends.find(|&at| !text[..at].ends_with('\\')).unwrap_or(text.len())
}

/// A quote that is left open ends with its line.
fn quoted_length(text: &str, closing: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' => return at,
            _ if character == closing => return at + 1,
            _ => {}
        }
    }
    text.len()
}

fn number_length(text: &str) -> usize {
    let goes_on = |pair: &[u8]| match pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] => true,
        _ => pair[1].is_ascii_alphanumeric() || pair[1] == b'.',
    };
    1 + text.as_bytes().windows(2).take_while(|pair| goes_on(pair)).count()
}

fn is_component(word: &str) -> bool {
    let selects = |letters: &str, among: &str| {
        matches!(letters.len(), 1..=4 | 8 | 16) && letters.chars().all(|c| among.contains(c))
    };
    matches!(word, "lo" | "hi" | "even" | "odd")
        || selects(word, "xyzw")
        || selects(word, "rgba")
        || word.strip_prefix(['s', 'S']).is_some_and(|at| selects(at, "0123456789abcdefABCDEF"))
}

fn word_style(word: &str) -> Style {
    let has = |list: &str, word: &str| list.split(' ').any(|entry| entry == word);
    let bare = word.strip_prefix("__").unwrap_or(word);
    let element = ["2", "3", "4", "8", "16"].iter().find_map(|length| word.strip_suffix(length));
    if has(KEYWORDS, word) || has(QUALIFIERS, bare) {
        KEYWORD
    } else if has(ADDRESS_SPACES, bare) {
        ADDRESS_SPACE
    } else if has(ELEMENT_TYPES, element.unwrap_or(word)) || has(OTHER_TYPES, word) {
        TYPE
    } else {
        PLAIN
    }
}
