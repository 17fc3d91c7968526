//! Branches and loops. Every loop counts its rounds in a variable that its body cannot assign.

use crate::program::{Generator, Target};
use crate::ty::{Scalar, Ty, U8};

impl Generator {
    /// A construct that gives `result`, or else `()`.
    pub fn control(&mut self, result: Option<&Ty>, depth: u8) -> String {
        self.scoped(|this| match this.rng.u8(..if result.is_some() { 9 } else { 18 }) {
            0..4 => this.branch(result, depth),
            4..6 => this.choice(result, depth),
            6 => format!("{}: {}", this.target(false, result), this.block(result, depth, false)),
            7..9 => this.endless_loop(result, depth),
            9..11 => this.while_loop(depth),
            11..15 => this.for_loop(depth),
            _ => this.loop_over_places(depth).unwrap_or_else(|| this.for_loop(depth)),
        })
    }

    pub fn target(&mut self, is_loop: bool, result: Option<&Ty>) -> String {
        let in_scope = self.targets.iter().map(|target| target.label.clone()).collect();
        let label = self.name_or_twin("'l", in_scope);
        self.targets.push(Target { label: label.clone(), is_loop, result: result.cloned() });
        label
    }

    fn branch(&mut self, result: Option<&Ty>, depth: u8) -> String {
        let then = self.scoped(|this| {
            let mut condition = match this.chance(25) {
                true => {
                    let scalar = this.number();
                    let option = this.expression(&Ty::Option(scalar), 2);
                    format!("let Some({}) = {option}", this.declare(scalar.into(), false))
                }
                false => this.condition(1),
            };
            if this.chance(10) {
                condition += &format!(" && {}", this.condition(0));
            }
            format!("if {condition} {}", this.block(result, depth, true))
        });
        match self.rng.u8(..6) {
            0..2 if result.is_none() => then,
            2 if self.budget > 0 => format!("{then} else {}", self.branch(result, depth)),
            _ => format!("{then} else {}", self.block(result, depth, false)),
        }
    }

    fn choice(&mut self, result: Option<&Ty>, depth: u8) -> String {
        let integer = self.integer();
        let (ty, value) = match self.rng.u8(..4) {
            0 => (Ty::Option(integer), self.expression(&Ty::Option(integer), 2)),
            1 => {
                let value = format!("({}, {})", self.below(6, integer), self.condition(0));
                (Ty::Pair(Box::new([integer.into(), Scalar::Bool.into()])), value)
            }
            _ => (integer.into(), self.below(8, integer)),
        };
        let mut arms = String::new();
        for _ in 0..self.rng.u8(1..4) {
            arms += &self.scoped(|this| {
                let outer = this.variables.len();
                let mut pattern = this.pattern(&ty);
                if this.chance(if this.variables.len() > outer { 70 } else { 15 }) {
                    pattern += &format!(" if {}", this.pure(|this| this.condition(0)));
                }
                format!("{pattern} => {}\n", this.block(result, depth, true))
            });
        }
        format!("match {value} {{\n{arms}_ => {}\n}}", self.block(result, depth, false))
    }

    fn pattern(&mut self, ty: &Ty) -> String {
        let low = self.rng.u8(..5);
        let high = low + self.rng.u8(1..4);
        match (ty, self.rng.u8(..6)) {
            (Ty::Pair(parts), _) => {
                format!("({}, {})", self.pattern(&parts[0]), self.pattern(&parts[1]))
            }
            (Ty::Option(_), 0) => "None".to_owned(),
            (&Ty::Option(scalar), 1..4) => format!("Some({})", self.declare(scalar.into(), false)),
            (&Ty::Option(scalar), _) => format!("Some({})", self.pattern(&scalar.into())),
            (Ty::Scalar(Scalar::Bool), _) => self.pick(&["true", "false", "_"]).to_owned(),
            (_, 0) => format!("{low} | {high}"),
            (_, 1) => format!("{low}..{high}"),
            (_, 2) => format!("{} @ {low}..={high}", self.declare(ty.clone(), false)),
            (_, 3) => format!("{high}.."),
            _ => low.to_string(),
        }
    }

    fn endless_loop(&mut self, result: Option<&Ty>, depth: u8) -> String {
        let (left, rounds) = (self.name("n"), self.below(6, U8));
        let label = self.target(true, result);
        // A jump in here could skip the count.
        let last = self.pure(|this| result.map(|ty| this.expression(ty, 1))).unwrap_or_default();
        let body = self.block(None, depth, true);
        let count = format!("if {left} == 0 {{\nbreak {last};\n}}\n{left} -= 1;");
        format!("{{\nlet mut {left} = {rounds};\n{label}: loop {{\n{count}\n{body}\n}}\n}}")
    }

    fn while_loop(&mut self, depth: u8) -> String {
        let (left, rounds) = (self.name("n"), self.below(6, U8));
        let condition = match self.rng.u8(..3) {
            0 => format!("let Some({}) = {left}.checked_sub(1)", self.declare(U8.into(), false)),
            1 => format!("{left} > 0 && {}", self.pure(|this| this.condition(1))),
            _ => format!("{left} != 0"),
        };
        let (label, body) = (self.target(true, None), self.block(None, depth, true));
        let repeated = format!("{label}: while {condition} {{\n{left} -= 1;\n{body}\n}}");
        format!("{{\nlet mut {left} = {rounds};\n{repeated}\n}}")
    }

    fn for_loop(&mut self, depth: u8) -> String {
        let mut arrays = self.visible();
        arrays.retain(|variable| matches!(variable.ty, Ty::Array(..)));
        let (item, items) = match arrays.pop().map(|array| (array.ty, array.name)) {
            Some((Ty::Array(item, _), name)) if self.chance(30) => (*item, name),
            _ => {
                let (item, range) = self.range();
                (item.into(), range)
            }
        };
        let (name, label) = (self.declare(item.clone(), false), self.target(true, None));
        let (bits, body) = (self.bits(&name, &item), self.block(None, depth, true));
        format!("{label}: for {name} in {items} {{\nhash = mixed(hash, {bits});\n{body}\n}}")
    }

    /// A short range, which may be empty or touch an end of its type.
    pub fn range(&mut self) -> (Scalar, String) {
        let (item, dots) = (self.integer(), self.pick(&["..", "..="]));
        let len = self.below(6, item);
        let range = match self.rng.u8(..6) {
            0 => format!("({item}::MAX - {len}{dots}{item}::MAX)"),
            1 => format!("({item}::MIN{dots}{item}::MIN + {len})"),
            2 => format!("(0{item}{dots}3)"),
            _ => format!("({}{item}{dots}{len})", self.rng.u8(..3) / 2),
        };
        let adaptors = [".rev()", ".step_by(2)", ".rev().step_by(3)", ".skip(1)", ".take(3)"];
        (item, if self.chance(40) { range + self.pick(&adaptors) } else { range })
    }
}
