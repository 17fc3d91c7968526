//! Statements and blocks.

use crate::program::{Generator, Variable};
use crate::ty::{Scalar, Ty, U32};

impl Generator {
    pub fn statement(&mut self, depth: u8) -> String {
        self.budget -= 1;
        let is_nested = depth < 3;
        match self.rng.u8(..20) {
            0..10 if depth > 0 && self.budget > 0 => self.control(None, depth - 1) + ";\n",
            10..13 if is_nested => {
                let condition = self.condition(1);
                format!("if {condition} {{\n{};\n}}\n", self.jump())
            }
            13 if self.dares() => {
                let name = self.pick(&["assert", "debug_assert"]);
                format!("{name}!({} || {});\n", self.condition(1), self.condition(1))
            }
            choice if choice % 3 == 0 => self.binding(),
            _ => self.assignment(),
        }
    }

    /// A block that gives `result`. One that `may_jump` can end in a jump instead.
    pub fn block(&mut self, result: Option<&Ty>, depth: u8, may_jump: bool) -> String {
        self.scoped(|this| {
            let (outer, mut text) = (this.variables.len(), String::new());
            if this.chance(60) {
                text += &format!("hash = mixed(hash, {});\n", this.rng.u8(1..));
            }
            for _ in 0..this.rng.u8(u8::from(result.is_none())..4) {
                if this.budget > 0 {
                    text += &this.statement(depth);
                }
            }
            text += &this.observe_since(outer);
            match result {
                _ if may_jump && this.chance(20) => text += &(this.jump() + "\n"),
                Some(ty) => text += &(this.expression(ty, 1) + "\n"),
                None => {}
            }
            format!("{{\n{text}}}")
        })
    }

    /// Folds the newest variables into the hash, but for a few that are left to be pruned.
    pub fn observe_since(&mut self, first: usize) -> String {
        let (mut text, mut newest) = (String::new(), self.visible());
        newest.retain(|new| self.variables[first..].iter().any(|own| own.name == new.name));
        for Variable { name, ty, .. } in newest {
            if self.chance(85) {
                text += &format!("hash = mixed(hash, {});\n", self.bits(&name, &ty));
            }
        }
        text
    }

    fn binding(&mut self) -> String {
        let (ty, is_mutable) = (self.ty(2), self.chance(65));
        let (value, keyword) =
            (self.expression(&ty, self.value_depth), if is_mutable { "mut " } else { "" });
        match ty {
            Ty::Pair(parts) if self.chance(40) => {
                let [first, second] = parts.map(|part| self.declare(part, is_mutable));
                format!("let ({keyword}{first}, {keyword}{second}) = {value};\n")
            }
            Ty::Option(scalar) if self.chance(30) => {
                let jump = self.jump();
                let name = self.declare(scalar.into(), is_mutable);
                format!("let Some({keyword}{name}) = {value} else {{\n{jump};\n}};\n")
            }
            _ if self.chance(25) => {
                let mut variables = self.visible();
                variables.retain(|variable| !variable.name.starts_with('('));
                let name = self.pick(&variables).name;
                let text = format!("let {keyword}{name}: {ty} = {value};\n");
                self.variables.push(Variable { name, ty, is_mutable });
                text
            }
            _ => format!("let {keyword}{} = {value};\n", self.declare(ty, is_mutable)),
        }
    }

    fn assignment(&mut self) -> String {
        let mut variables = self.visible();
        variables.retain(|variable| variable.is_mutable);
        if variables.is_empty() {
            return self.binding();
        }
        let Variable { name, ty, .. } = self.pick(&variables);
        let twin = variables.iter().find(|other| other.ty == ty && other.name != name);
        if let Some(Variable { name: other, .. }) = twin.filter(|_| self.chance(15)) {
            let (open, close) = self.pick(&[('(', ')'), ('[', ']')]);
            return format!("{open}{name}, {other}{close} = {open}{other}, {name}{close};\n");
        }
        let whole = self.chance(15).then(|| ty.clone());
        let (place, ty) = self.part(name, ty, whole.as_ref());
        let operator = match ty {
            Ty::Option(_) if self.chance(20) => return format!("{place} = None;\n"),
            _ if self.chance(35) => "",
            Ty::Scalar(Scalar::Bool) => self.pick(&["^", "|", "&"]),
            Ty::Scalar(Scalar::Float(_)) => self.pick(&["+", "-", "*", "/"]),
            Ty::Scalar(_) if self.chance(10) && self.may_overflow() => {
                let shift = self.pick(&["<<", ">>"]);
                return format!("{place} {shift}= {};\n", self.operand(U32, 1));
            }
            Ty::Scalar(_) if self.dares() => self.pick(&["/", "%"]),
            Ty::Scalar(_) if self.may_overflow() => self.pick(&["+", "+", "-", "*", "^", "|"]),
            Ty::Scalar(_) => self.pick(&["^", "^", "|"]),
            _ => "",
        };
        format!("{place} {operator}= {};\n", self.expression(&ty, self.value_depth))
    }

    fn jump(&mut self) -> String {
        if self.targets.is_empty() || self.chance(15) {
            return match self.dares() {
                true => "panic!()".to_owned(),
                false => format!("return Some(hash ^ {})", self.rng.u16(..)),
            };
        }
        let target = self.pick(&self.targets.clone());
        let is_innermost = self.targets.last().is_some_and(|last| last.label == target.label);
        let is_bare = is_innermost && target.is_loop && self.chance(70);
        let label = if is_bare { String::new() } else { format!(" {}", target.label) };
        match &target.result {
            _ if target.is_loop && self.chance(40) => format!("continue{label}"),
            Some(ty) => format!("break{label} {}", self.expression(ty, 1)),
            None => format!("break{label}"),
        }
    }
}
