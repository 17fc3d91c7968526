//! Just enough of the preprocessor to follow includes.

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
pub fn nesting(code: &str) -> isize {
    isize::from(directive(code, "if").is_some()) - isize::from(directive(code, "endif").is_some())
}
