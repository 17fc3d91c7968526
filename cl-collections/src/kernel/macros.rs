//! Expands the macros that name an included file.
//!
//! Conditions are the driver's to evaluate. So a macro with several definitions has several values,
//! each with the definitions that it assumes.

use rustc_hash::FxHashMap;

const MAX_VALUES: usize = 64;
const MAX_TOKENS: usize = 1 << 12;

struct Definition {
    number: usize,
    parameters: Option<Vec<String>>,
    body: Vec<String>,
}

/// For each macro, the number of its definition.
pub type Choices = Vec<(String, usize)>;

#[derive(Default)]
pub struct Macros {
    /// The text after each name, with the definition's number.
    definitions: FxHashMap<String, Vec<(usize, String)>>,
    count: usize,
}

enum Stop {
    /// This macro has several definitions, and none is chosen.
    Undecided(String),
    TooLong,
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Names, strings, `##`, single characters, and one space for any blanks.
fn tokens(text: &str) -> Vec<String> {
    let (mut all, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let len = match first {
            '"' => rest[1..].find('"').map(|at| at + 2),
            '#' if rest.starts_with("##") => Some(2),
            _ if is_in_name(first) => rest.find(|it| !is_in_name(it)),
            _ if first.is_whitespace() => rest.find(|it: char| !it.is_whitespace()),
            _ => Some(first.len_utf8()),
        };
        let token;
        (token, rest) = rest.split_at(len.unwrap_or(rest.len()));
        all.push(if first.is_whitespace() { " " } else { token }.into());
    }
    all
}

/// The arguments of a call that starts here, and how many tokens it takes.
fn arguments(after_name: &[String]) -> Option<(Vec<String>, usize)> {
    let open = after_name.iter().position(|it| it != " ").filter(|&at| after_name[at] == "(")?;
    let (mut all, mut depth) = (vec![String::new()], 0);
    for (at, token) in after_name.iter().enumerate().skip(open + 1) {
        match (token.as_str(), depth) {
            (")", 0) => return Some((all, at + 1)),
            (",", 0) => all.push(String::new()),
            (token, _) => {
                depth += isize::from(token == "(") - isize::from(token == ")");
                all.last_mut()?.push_str(token);
            }
        }
    }
    None
}

impl Definition {
    fn parse(&(number, ref text): &(usize, String)) -> Definition {
        let (parameters, body) = match text.strip_prefix('(').and_then(|it| it.split_once(')')) {
            Some((names, body)) => {
                (Some(names.split(',').map(|it| it.trim().into()).collect()), body)
            }
            None => (None, text.as_str()),
        };
        Definition { number, parameters, body: tokens(body) }
    }
}

impl Macros {
    /// Takes what follows `#define`, and gives the macro's name and the definition's number. One that
    /// `is_certain` to be read replaces the others.
    pub fn define<'a>(&mut self, text: &'a str, is_certain: bool) -> (&'a str, usize) {
        let (name, rest) = text.split_at(text.find(|it| !is_in_name(it)).unwrap_or(text.len()));
        let known = self.definitions.entry(name.into()).or_default();
        known.retain(|_| !is_certain);
        self.count += 1;
        known.push((self.count, rest.into()));
        (name, self.count)
    }

    pub fn undefine(&mut self, name: &str) {
        self.definitions.remove(name);
    }

    /// Each value that the text can have. There are none if they are too many, or too long.
    pub fn values(&self, text: &str) -> Vec<(String, Choices)> {
        let (mut values, mut open) = (Vec::new(), vec![Choices::new()]);
        while let Some(choices) = open.pop() {
            match self.expanded(text, &choices, &mut Vec::new(), &mut 0) {
                Ok(value) => values.push((value, choices)),
                Err(Stop::Undecided(name)) if values.len() + open.len() < MAX_VALUES => {
                    let with =
                        |it: &(usize, String)| [&choices[..], &[(name.clone(), it.0)]].concat();
                    open.extend(self.definitions[&name].iter().map(with));
                }
                Err(_) => return Vec::new(),
            }
        }
        values
    }

    fn definition(&self, name: &str, choices: &Choices) -> Result<Option<Definition>, Stop> {
        let all = self.definitions.get(name).map_or(&[][..], Vec::as_slice);
        let mut all = all.iter().map(Definition::parse);
        match choices.iter().find(|it| it.0 == name) {
            Some(&(_, number)) => Ok(all.find(|it| it.number == number)),
            None if all.len() > 1 => Err(Stop::Undecided(name.into())),
            None => Ok(all.next()),
        }
    }

    /// A macro that is `open` is not expanded inside itself.
    fn expanded(
        &self,
        text: &str,
        choices: &Choices,
        open: &mut Vec<String>,
        work: &mut usize,
    ) -> Result<String, Stop> {
        let (tokens, mut out, mut at) = (tokens(text), String::new(), 0);
        while let Some(token) = tokens.get(at) {
            (at, *work) = (at + 1, *work + 1);
            if *work > MAX_TOKENS || open.len() > MAX_VALUES {
                return Err(Stop::TooLong);
            }
            let definition =
                if open.contains(token) { None } else { self.definition(token, choices)? };
            let call = definition.as_ref().and_then(|it| match it.parameters {
                Some(_) => arguments(&tokens[at..]),
                None => Some(Default::default()),
            });
            let Some((Definition { parameters, body, .. }, (arguments, len))) =
                definition.zip(call)
            else {
                out += token;
                continue;
            };
            at += len;
            let mut replaced = String::new();
            for (place, part) in body.iter().enumerate() {
                let is_solid = |it: &&String| *it != " ";
                let beside =
                    [body[..place].iter().rfind(is_solid), body[place + 1..].iter().find(is_solid)];
                let beside = beside.map(|it| it.map(String::as_str));
                let number = parameters.iter().flatten().position(|it| it == part);
                match (number.and_then(|it| arguments.get(it)).map(|it| it.trim()), beside) {
                    (Some(argument), [Some("#"), _]) => replaced += &format!("\"{argument}\""),
                    (Some(argument), _) if beside.contains(&Some("##")) => replaced += argument,
                    (Some(argument), _) => {
                        replaced += &self.expanded(argument, choices, open, work)?
                    }
                    _ if part.starts_with('#') || (part == " " && beside.contains(&Some("##"))) => {
                    }
                    _ => replaced += part,
                }
            }
            open.push(token.clone());
            out += &self.expanded(&replaced, choices, open, work)?;
            open.pop();
        }
        Ok(out)
    }
}
