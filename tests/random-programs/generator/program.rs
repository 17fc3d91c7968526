//! A whole program, and what is in scope while it is written.
//!
//! A program folds the branches that it takes and most values that it computes into `hash`, which
//! it returns. It can read its `input` and the captures in `given`; see `src/inputs.rs`.

use fastrand::Rng;

use crate::ty::{F32, F64, INTEGERS, Scalar, Ty, U64, cast, pick};

/// A program is this many runs of statements, so that it is not all inside one rare branch.
const RUNS: u8 = 3;
/// About how many operations and statements a run has.
const RUN_SIZE: i32 = 9;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    pub is_mutable: bool,
}

/// A loop or a labelled block.
#[derive(Clone)]
pub struct Target {
    pub label: String,
    pub is_loop: bool,
    pub result: Option<Ty>,
}

pub struct Generator {
    pub rng: Rng,
    /// A few numeric types, so that values often meet without a cast. The first is an integer.
    palette: Vec<Scalar>,
    pub variables: Vec<Variable>,
    pub targets: Vec<Target>,
    names: u32,
    /// The names that also stand, with a `$`, for something of the macro's caller.
    twins: Vec<String>,
    /// Whether overflow panics, so that most arithmetic has to say that it wraps.
    is_debug: bool,
    /// Once this is spent, every construct takes its smallest form.
    pub budget: i32,
    /// How deep the expression is that a statement stores.
    pub value_depth: u8,
    /// Whether some operations may go without their guards.
    pub may_fault: bool,
    /// Rust allows no assignment or jump here: in a guard, a closure, or under a borrow.
    pub is_pure: bool,
}

/// The program, and the names that its caller has to pass to the macro around it.
pub fn generate(seed: u64, is_debug: bool) -> (String, Vec<String>) {
    let mut rng = Rng::with_seed(seed);
    let mut palette = vec![pick(&mut rng, &INTEGERS), pick(&mut rng, &INTEGERS)];
    palette.push(pick(&mut rng, &[F32, F32, F64, palette[0]]));
    palette.push(pick(&mut rng, &[&INTEGERS[..], &[F32, F64]].concat()));
    let mut generator = Generator {
        may_fault: rng.u8(..4) <= u8::from(is_debug),
        rng,
        palette,
        variables: Vec::new(),
        targets: Vec::new(),
        names: 0,
        twins: Vec::new(),
        is_debug,
        budget: RUN_SIZE,
        value_depth: 1,
        is_pure: false,
    };
    let body = generator.body();
    (indented(&format!("|input: Input| -> Option<u64> {{\n{body}Some(hash)\n}}")), generator.twins)
}

fn indented(source: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let line = "    ".repeat(depth) + line;
        depth += usize::from(line.ends_with('{'));
        line
    };
    source.lines().map(indent).collect::<Vec<_>>().join("\n")
}

impl Generator {
    fn body(&mut self) -> String {
        let mut body = "let mut hash = 1u64;\n".to_owned();
        for (position, scalar) in self.palette.clone().into_iter().enumerate() {
            let value = match scalar {
                F32 => "input.2.0".to_owned(),
                F64 => "input.2.1".to_owned(),
                _ => cast(format!("input.{}.{}", position / 2, position % 2), U64, scalar),
            };
            body += &format!("let mut {} = {value};\n", self.declare(scalar.into(), true));
        }
        if self.chance(70) {
            let item = self.ty(1);
            let array = Ty::Array(Box::new(item), self.rng.u8(2..6));
            let value = self.expression(&array, 1);
            body += &format!("let mut {} = {value};\n", self.declare(array, true));
        }
        for _ in 0..RUNS {
            // A small depth spends the budget on control flow, a large one on arithmetic.
            (self.budget, self.value_depth) = (RUN_SIZE, self.rng.u8(1..4));
            while self.budget > 0 {
                body += &self.statement(3);
            }
        }
        body + &self.observe_since(0)
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    /// Whether to leave out a guard.
    pub fn dares(&mut self) -> bool {
        self.may_fault && self.chance(30)
    }

    /// Whether to write an operation that may overflow.
    pub fn may_overflow(&mut self) -> bool {
        !self.is_debug || self.dares()
    }

    pub fn number(&mut self) -> Scalar {
        pick(&mut self.rng, &self.palette)
    }

    pub fn integer(&mut self) -> Scalar {
        Some(self.number()).filter(|scalar| scalar.is_integer()).unwrap_or(self.palette[0])
    }

    pub fn ty(&mut self, depth: u8) -> Ty {
        match self.rng.u8(..12) {
            0 => Scalar::Bool.into(),
            1 => Ty::Option(self.number()),
            2 if depth > 0 => Ty::Pair(Box::new([self.ty(depth - 1), self.ty(depth - 1)])),
            3 if depth > 0 => Ty::Array(Box::new(self.ty(depth - 1)), self.rng.u8(1..4)),
            _ => self.number().into(),
        }
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A new name: now and then the caller's twin of one that is `in_scope`.
    pub fn name_or_twin(&mut self, prefix: &str, mut in_scope: Vec<String>) -> String {
        in_scope.retain(|name| name.starts_with(prefix) && !self.twins.contains(name));
        if in_scope.is_empty() || self.chance(70) {
            return self.name(prefix);
        }
        let original = self.pick(&in_scope);
        let twin = format!("${}", original.trim_start_matches('\''));
        self.twins.push(original);
        twin
    }

    pub fn declare(&mut self, ty: Ty, is_mutable: bool) -> String {
        let in_scope = self.variables.iter().map(|variable| variable.name.clone()).collect();
        let name = self.name_or_twin("v", in_scope);
        self.variables.push(Variable { name: name.clone(), ty, is_mutable });
        name
    }

    /// The variables that are not shadowed.
    pub fn visible(&self) -> Vec<Variable> {
        let is_last = |&(at, variable): &(usize, &Variable)| {
            self.variables[at + 1..].iter().all(|later| later.name != variable.name)
        };
        self.variables.iter().enumerate().filter(is_last).map(|(_, last)| last.clone()).collect()
    }

    pub fn scoped<R>(&mut self, inside: impl FnOnce(&mut Self) -> R) -> R {
        let (variables, targets, is_pure) =
            (self.variables.len(), self.targets.len(), self.is_pure);
        let result = inside(self);
        self.variables.truncate(variables);
        self.targets.truncate(targets);
        self.is_pure = is_pure;
        result
    }

    pub fn pure<R>(&mut self, inside: impl FnOnce(&mut Self) -> R) -> R {
        self.scoped(|this| {
            this.is_pure = true;
            inside(this)
        })
    }
}
