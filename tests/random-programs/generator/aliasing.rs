//! References, calls, and closures with effects: where a kernel could read or write at the wrong
//! time or place. The functions and types are those of `src/items.rs`.

use crate::program::{Generator, Variable};
use crate::ty::{Scalar, Ty, U8, U32, U64, USIZE, cast};

impl Generator {
    fn one_of(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let mut variables = self.visible();
        variables.retain(is_wanted);
        (!variables.is_empty()).then(|| self.pick(&variables))
    }

    fn mutable_array(&mut self) -> Option<(String, Ty, u8)> {
        match self.one_of(|variable| variable.is_mutable && matches!(variable.ty, Ty::Array(..)))? {
            Variable { name, ty: Ty::Array(item, len), .. } => Some((name, *item, len)),
            _ => None,
        }
    }

    /// A loop whose body can write through a `&mut` to each item of an array.
    pub fn loop_over_places(&mut self, depth: u8) -> Option<String> {
        let (array, item, _) = self.mutable_array().filter(|(name, ..)| !name.starts_with('('))?;
        let (place, keyword) = (self.name("r"), self.pick(&["mut ", ""]));
        let head = match self.rng.u8(..4) {
            0 => format!("for {keyword}{place} in &mut {array} {{"),
            1 => {
                let index = self.declare(USIZE.into(), true);
                format!("for (mut {index}, {keyword}{place}) in {array}.iter_mut().enumerate() {{")
            }
            2 => format!("for it in {array}.iter_mut().rev() {{\nlet {keyword}{place} = it;"),
            _ => format!(
                "for pair in (0..2).zip({array}.iter_mut()) {{\nlet (_, {keyword}{place}) = pair;"
            ),
        };
        // The array is borrowed, so something else takes its name.
        self.variables.push(Variable { name: array.clone(), ty: U8.into(), is_mutable: false });
        let value = self.expression(&item, 1);
        self.variables.push(Variable { name: format!("(*{place})"), ty: item, is_mutable: true });
        let (label, body) = (self.target(true, None), self.block(None, depth, false));
        let store = if self.chance(60) { format!("*{place} = {value};\n") } else { String::new() };
        Some(format!("{label}: {head}\nlet {array} = 1u8;\n{store}{body}\n}}"))
    }

    /// A scalar that comes by way of a reference, a call, or a closure with an effect.
    pub fn aliased(&mut self, scalar: Scalar, depth: u8) -> String {
        let value = match self.rng.u8(..if self.is_pure { 3 } else { 9 }) {
            0 => self.through_a_shared_reference(scalar),
            1 | 2 => Some(cast(self.of_the_users_types(depth), U32, scalar)),
            3 if scalar != Scalar::Bool => self.replaced(scalar),
            4 | 5 => self.of_an_array_argument(scalar),
            _ => None,
        };
        match value {
            Some(value) => value,
            None if self.is_pure => self.scalar(scalar, depth),
            None => cast(self.chain_with_effects(), U64, scalar),
        }
    }

    fn through_a_shared_reference(&mut self, scalar: Scalar) -> Option<String> {
        let [first, second] = [(); 2].map(|()| self.one_of(|it| it.ty == scalar.into()));
        let (first, second, condition) =
            (first?.name, second?.name, self.pure(|this| this.condition(0)));
        Some(format!("({{ let mut r = &{first}; if {condition} {{ r = &{second}; }} *r }})"))
    }

    fn replaced(&mut self, scalar: Scalar) -> Option<String> {
        let name = self.one_of(|it| it.is_mutable && it.ty == scalar.into())?.name;
        let new = self.scalar(scalar, 1);
        Some(format!("{name}.midpoint({{ let new = {new}; replace(&mut {name}, new) }})"))
    }

    /// The array changes after it has been passed.
    fn of_an_array_argument(&mut self, scalar: Scalar) -> Option<String> {
        let (array, item, len) = self.mutable_array()?;
        let change = format!("{array}[0] = {}", self.expression(&item, 1));
        let value = match self.rng.u8(..3) {
            0 => format!("item_of({array}, {{ {change}; {} }})", self.index(len)),
            1 => format!("(first_of(&{array}), {change}).0"),
            _ => format!("(last_as_first({array}), {change}).0[0]"),
        };
        Some(cast(format!("({{ let got = {value}; {} }})", self.bits("got", &item)), U64, scalar))
    }

    fn of_the_users_types(&mut self, depth: u8) -> String {
        let [a, b] = [self.scalar(U32, depth), self.operand(U32, 0)];
        let body = self.pick(&[
            "let mut big = Big([a; 17]); big.first_plus(big.advance(b)) ^ big.0[0]",
            "let mut big = Big([a; 17]); big.copy().advance(b); (big.copy(), big.advance(b)).0.0[0]",
            "(Odd(a) + -Odd(b)).max(Odd(a)).abs()",
            "Odd(a).expect(b) ^ (Odd(a) == Odd(b)) as u32 ^ ((Odd(b), 1) != (Odd(a), 1)) as u32",
            "let (mut odds, mut i) = ([Odd(a), Odd(b)], 0); odds[i] += { i = 1; Odd(7) }; (odds[0] + odds[i]).0",
            "let [x, y] = [a, b].map(|n| [Level::None, Level::Low, Level::Minor][n as usize % 3]); \
             (x == y) as u32 + 2 * matches!(x, Level::Low) as u32 + 4 * (y != Level::None) as u32",
        ]);
        format!("({{ let (a, b) = ({a}, {b}); {body} }})")
    }

    /// A `u64` from an iterator whose `map` changes the hash, and perhaps a variable.
    fn chain_with_effects(&mut self) -> String {
        let [len, n] = [7, 4].map(|end| self.below(end, USIZE));
        // `move` would take a `&mut` away from the code that follows.
        let can_move = self.one_of(|variable| variable.name.starts_with('(')).is_none();
        let keyword = if can_move && self.chance(25) { "move " } else { "" };
        let closure = self.pure(|this| {
            let item = this.declare(USIZE.into(), false);
            let variable = this.one_of(|it| it.is_mutable && matches!(it.ty, Ty::Scalar(_)));
            let change =
                variable.map(|it| format!("{} = {}; ", it.name, this.expression(&it.ty, 1)));
            let (change, value) = (change.unwrap_or_default(), this.scalar(U64, 1));
            format!(
                "{keyword}|{item}| {{ hash = mixed(hash, {item} as u64); {change}hash ^ {value} }}"
            )
        });
        let [before, after] = [(); 2].map(|()| self.pick(&["", ".rev()"]));
        let adaptor = self.pick(&["", ".skip(n)", ".skip(n)", ".step_by(n + 1)", ".take(n)"]);
        let consumer = self.pick(&[
            ".fold(1u64, mixed)",
            ".count() as u64",
            ".max().unwrap_or(1)",
            ".find(|x| x % 3 == 0).unwrap_or(1)",
            ".position(|x| x % 2 == 0).unwrap_or(9) as u64",
            ".enumerate().filter(|(i, _)| i % 2 == 0).fold(0u64, |sum, (_, x)| sum ^ x)",
        ]);
        format!(
            "({{ let (len, n) = ({len}, {n}); (0..len).map({closure}){before}{adaptor}{after}{consumer} }})"
        )
    }
}
