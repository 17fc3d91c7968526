//! Expressions of a given type. Each is written so that it can be an operand or a receiver.

use crate::program::Generator;
use crate::ty::{F32, F64, I16, I32, Scalar, Ty, U8, U64, USIZE, cast};

impl Generator {
    pub fn scalar(&mut self, scalar: Scalar, depth: u8) -> String {
        self.expression(&scalar.into(), depth)
    }

    pub fn expression(&mut self, ty: &Ty, depth: u8) -> String {
        if depth == 0 || self.budget <= 0 || self.chance(15) {
            return self.leaf(ty);
        }
        self.budget -= 1;
        let depth = depth - 1;
        if !self.is_pure && self.chance(18) {
            return format!("({})", self.control(Some(ty), depth));
        }
        match *ty {
            Ty::Scalar(scalar) if self.chance(6) => self.of_sequences(scalar, depth),
            Ty::Scalar(scalar) if self.chance(20) => self.aliased(scalar, depth),
            Ty::Scalar(scalar) if self.chance(15) => self.unwrapped(scalar, depth),
            Ty::Scalar(scalar) => self.operation(scalar, depth),
            Ty::Option(scalar) => self.option(scalar, depth),
            _ => self.compound(ty, depth),
        }
    }

    /// A right operand, which unlike a left one is often the same in every lane.
    pub fn operand(&mut self, scalar: Scalar, depth: u8) -> String {
        match self.rng.u8(..10) {
            0..3 => scalar.literal(&mut self.rng),
            3 => {
                let captures = [("byte", U8), ("int", I32), ("single", F32), ("double", F64)];
                let (field, from) = self.pick(&captures);
                cast(format!("{}.{field}", self.pick(&["given", "$given"])), from, scalar)
            }
            _ => self.scalar(scalar, depth),
        }
    }

    /// A condition on which lanes are likely to part.
    pub fn condition(&mut self, depth: u8) -> String {
        if self.chance(60) {
            return self.operation(Scalar::Bool, depth);
        }
        let integer = self.integer();
        format!("({} % {} == 1)", self.scalar(integer, depth), self.rng.u8(2..5))
    }

    /// An integer from 0 up to, but not including, `end`.
    pub fn below(&mut self, end: u8, scalar: Scalar) -> String {
        let from = self.integer();
        let byte = cast(self.scalar(from, 1), from, U8);
        cast(format!("({byte} % {end})"), U8, scalar)
    }

    pub fn index(&mut self, len: u8) -> String {
        if self.chance(30) {
            return self.rng.u8(..len).to_string();
        }
        let end = len + u8::from(self.dares());
        self.below(end, USIZE)
    }

    /// A variable or a part of one. It is of the `wanted` type, or else a scalar or an option.
    pub fn part(&mut self, mut path: String, mut ty: Ty, wanted: Option<&Ty>) -> (String, Ty) {
        while Some(&ty) != wanted {
            (path, ty) = match ty {
                Ty::Pair(parts) => {
                    let side = usize::from(self.rng.bool());
                    (format!("{path}.{side}"), parts[side].clone())
                }
                Ty::Array(item, len) => (format!("{path}[{}]", self.index(len)), *item),
                _ => break,
            };
        }
        (path, ty)
    }

    fn leaf(&mut self, ty: &Ty) -> String {
        let mut variables = self.visible();
        let has_match = variables.iter().any(|variable| variable.ty == *ty);
        if has_match && self.chance(65) {
            variables.retain(|variable| variable.ty == *ty);
        } else if self.budget <= 0 {
            // An index is a leaf too, so this must end.
            variables.retain(|variable| matches!(variable.ty, Ty::Scalar(_)));
        }
        match *ty {
            Ty::Scalar(scalar) if variables.is_empty() => scalar.literal(&mut self.rng),
            Ty::Scalar(scalar) => {
                let variable = self.pick(&variables);
                self.budget -= i32::from(matches!(variable.ty, Ty::Array(..) | Ty::Pair(_)));
                match self.part(variable.name, variable.ty, None) {
                    (path, Ty::Scalar(from)) => cast(path, from, scalar),
                    (path, _) => cast(format!("{path}.is_some()"), Scalar::Bool, scalar),
                }
            }
            _ if has_match && variables.iter().all(|variable| variable.ty == *ty) => {
                self.pick(&variables).name
            }
            Ty::Option(scalar) => self.option(scalar, 0),
            _ => self.compound(ty, 0),
        }
    }

    fn compound(&mut self, ty: &Ty, depth: u8) -> String {
        match ty {
            Ty::Pair(parts) => {
                let [first, second] = parts.each_ref().map(|part| self.expression(part, depth));
                format!("({first}, {second})")
            }
            Ty::Array(item, len) if self.chance(40) => {
                format!("[{}; {len}]", self.expression(item, depth))
            }
            Ty::Array(item, len) => {
                let items: Vec<_> = (0..*len).map(|_| self.expression(item, 0)).collect();
                format!("[{}]", items.join(", "))
            }
            _ => self.leaf(ty),
        }
    }

    /// A closure from `from` to `to`.
    pub fn closure(&mut self, from: &[Scalar], to: Scalar, depth: u8) -> String {
        self.pure(|this| {
            let names: Vec<_> = from.iter().map(|&from| this.declare(from.into(), false)).collect();
            format!("|{}| {}", names.join(", "), this.scalar(to, depth.max(1)))
        })
    }

    fn option(&mut self, scalar: Scalar, depth: u8) -> String {
        match self.rng.u8(..8) {
            0..4 if scalar.is_integer() => {
                let method = self.pick(&["add", "sub", "mul", "div", "rem", "rem_euclid"]);
                let (a, b) = (self.scalar(scalar, depth), self.operand(scalar, depth));
                format!("{a}.checked_{method}({b})")
            }
            4 => {
                let index = self.pure(|this| this.below(20, USIZE));
                let item = cast("item".to_owned(), I16, scalar);
                format!("given.table.get({index}).copied().map(|item| {item})")
            }
            5 if depth > 0 => {
                let from = self.number();
                let option = self.expression(&Ty::Option(from), depth);
                format!("{option}.map({})", self.closure(&[from], scalar, depth))
            }
            6 => format!("Some({})", self.scalar(scalar, depth)),
            _ => format!("{}.then_some({})", self.condition(depth), self.scalar(scalar, depth)),
        }
    }

    /// A scalar from an option, the table or an iterator.
    fn unwrapped(&mut self, scalar: Scalar, depth: u8) -> String {
        match self.rng.u8(..6) {
            0 => {
                let (name, index) = (self.name("i"), self.below(20, USIZE));
                let guard = if self.dares() { "!= 19" } else { "< given.table.len()" };
                let item = format!("if {name} {guard} {{ given.table[{name}] }} else {{ 7 }}");
                cast(format!("({{ let {name} = {index}; {item} }})"), I16, scalar)
            }
            1 => {
                let (item, range) = self.pure(Self::range);
                let start = self.pure(|this| this.scalar(scalar, 0));
                format!("{range}.fold({start}, {})", self.closure(&[scalar, item], scalar, depth))
            }
            2 => {
                let (item, range) = self.pure(Self::range);
                let method = self.pick(&["any", "all"]);
                let test = self.closure(&[item], Scalar::Bool, depth);
                cast(format!("{range}.{method}({test})"), Scalar::Bool, scalar)
            }
            choice => {
                let option = self.expression(&Ty::Option(scalar), depth);
                match choice {
                    3 if !self.is_pure => format!("{option}?"),
                    _ if self.dares() => format!("{option}.unwrap()"),
                    _ => format!("{option}.unwrap_or({})", self.operand(scalar, depth)),
                }
            }
        }
    }

    /// The bits of a value as a `u64`, without those of a NaN, which Rust leaves open.
    pub fn bits(&mut self, path: &str, ty: &Ty) -> String {
        match *ty {
            Ty::Scalar(Scalar::Float(_)) => {
                format!("(if {path} == {path} {{ {path}.to_bits() as u64 }} else {{ 1 }})")
            }
            Ty::Scalar(scalar) => cast(path.to_owned(), scalar, U64),
            Ty::Option(scalar) => {
                format!("{path}.map_or(3, |some| {})", self.bits("some", &scalar.into()))
            }
            Ty::Pair(ref parts) => {
                let [first, second] =
                    [0, 1].map(|side| self.bits(&format!("{path}.{side}"), &parts[side]));
                format!("mixed({first}, {second})")
            }
            Ty::Array(ref item, _) => {
                let bits = self.bits("item", item);
                format!("{path}.into_iter().fold(0u64, |sum, item| mixed(sum, {bits}))")
            }
        }
    }
}
