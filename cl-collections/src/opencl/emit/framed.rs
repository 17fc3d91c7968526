//! The functions of a kernel that has several producers, or that knows their coordinates.

use super::item::{field, streams};
use super::{Emitter, types};
use crate::ir::{Function, Inst, Nesting, Op, Value};

/// A function, and what its caller gives it: an index, so many coordinates, and then these structs,
/// which hold its further inputs.
#[derive(Clone, Copy)]
pub struct Framed<'a> {
    pub function: &'a Function,
    pub name: &'a str,
    /// The struct that it returns.
    pub result: &'a str,
    pub rank: usize,
    /// The parameters' declarations, with a comma after each.
    pub given: &'a str,
    /// Where each struct is, with the function whose outputs it has.
    pub inputs: &'a [(String, &'a Function)],
}

impl<'a> Framed<'a> {
    /// It is given nothing further.
    pub fn alone(function: &'a Function, name: &'a str, result: &'a str) -> Self {
        Framed { function, name, result, rank: 0, given: "", inputs: &[] }
    }

    fn coordinates(&self, each: impl Fn(usize) -> String) -> String {
        (0..self.rank).map(each).collect()
    }

    fn params(&self) -> String {
        self.coordinates(|axis| format!("Index c{axis}, ")) + self.given
    }

    fn given_arguments(&self) -> String {
        self.given
            .split(',')
            .filter_map(|it| it.split_whitespace().last())
            .map(|name| format!("{name}, "))
            .collect()
    }

    fn input(&self, number: usize) -> String {
        let fields = self
            .inputs
            .iter()
            .flat_map(|(item, of)| of.output_types().enumerate().map(move |it| (item, it)));
        { fields }
            .nth(number)
            .map_or_else(String::new, |(item, (number, ty))| field(item, number, ty))
    }
}

/// The views' loads whose offset is one coordinate, as a broadcast row's is, each with its buffer.
fn loads_along(function: &Function, axis: usize) -> Vec<(Value, usize)> {
    let is_coordinate = |offset: Value| {
        let source = |&inst: &Inst| match inst {
            Inst::Apply(Op::Walked(_) | Op::Cast, [value, ..]) => Some(function.inst(value)),
            _ => None,
        };
        let Inst::Apply(Op::Walked(_), _) = function.inst(offset) else { return false };
        let first = std::iter::successors(Some(function.inst(offset)), source).last();
        matches!(first, Some(Inst::Apply(Op::Coordinate(own), _)) if usize::from(own) == axis)
    };
    // A closure's own load can be behind a check.
    let nesting = Nesting::of(function);
    let unchecked =
        function.insts().enumerate().take_while(|(_, inst)| !matches!(inst, Inst::Fault(_)));
    let load = |(at, inst): (usize, &Inst)| match *inst {
        Inst::Load { buffer, offset } if nesting.parent(at).is_none() && is_coordinate(offset) => {
            Some((Value(at as u32), buffer as usize))
        }
        _ => None,
    };
    unchecked.filter_map(load).collect()
}

impl Emitter<'_> {
    /// Defines a function of no index.
    pub fn plain(&mut self, framed: Framed) {
        emit!(self.text, "{} {}({}PARAMS)", framed.result, framed.name, framed.given);
        self.function(framed.result, framed.function, &|number| framed.input(number));
    }

    fn of_streams(&mut self, framed: Framed, preloaded: Vec<Value>) {
        let (Framed { function, name, result, .. }, params) = (framed, framed.params());
        let declare = |&load: &Value| format!("{} {load}, ", types::name(function.ty(load)));
        let loaded =
            self.stream_params(function) + &preloaded.iter().map(declare).collect::<String>();
        emit!(self.text, "{result} {name}_of(Index i, {loaded}{params}PARAMS)");
        (self.rank, self.preloaded) = (framed.rank, preloaded);
        self.function(result, function, &|number| {
            number.checked_sub(1).map_or("i".into(), |it| framed.input(it))
        });
        (self.rank, self.preloaded) = (0, Vec::new());
    }

    /// Defines the function for one index, where it loads what it reads.
    pub fn at_index(&mut self, framed: Framed) {
        self.of_streams(framed, Vec::new());
        let Framed { function, name, result, .. } = framed;
        let loads: String =
            streams([function]).into_iter().map(|it| self.stream_at("i", it) + ", ").collect();
        let arguments = framed.coordinates(|axis| format!("c{axis}, ")) + &framed.given_arguments();
        emit!(self.text, "{result} {name}(Index i, {}PARAMS)", framed.params());
        emit!(self.text, "{{\n    return {name}_of(i, {loads}{arguments}ARGS);\n}}\n");
    }

    /// Defines `Run` and `load_run`, for all that these functions read at their index.
    pub fn runs_for<'a>(&mut self, functions: impl IntoIterator<Item = &'a Function>) {
        self.load_run(&streams(functions));
    }

    /// Defines the function for a whole run, in which one coordinate counts up.
    pub fn for_run(&mut self, framed: Framed, along: usize) {
        let (Framed { function, name, result, .. }, run) = (framed, self.shape.run);
        let loads = if run > 1 { loads_along(function, along) } else { Vec::new() };
        self.of_streams(framed, loads.iter().map(|&(load, _)| load).collect());
        emit!(
            self.text,
            "void {name}({result} *items, Run run, Index first, {}PARAMS)\n{{",
            framed.params()
        );
        for &(load, buffer) in &loads {
            let vector = self.vector_at(buffer, &format!("b{buffer} + c{along}"), 0);
            emit!(
                self.text,
                "    const {}{run} {load} = {vector};",
                types::in_memory(function.ty(load))
            );
        }
        for element in 0..run {
            let streamed =
                streams([function]).into_iter().map(|it| self.component(element, it) + ", ");
            let loaded: String = streamed
                .chain(loads.iter().map(|(load, _)| format!("{load}.s{element}, ")))
                .collect();
            let moved = |axis| {
                if axis == along { format!("c{axis} + {element}, ") } else { format!("c{axis}, ") }
            };
            let arguments = framed.coordinates(moved) + &framed.given_arguments();
            emit!(
                self.text,
                "    items[{element}] = {name}_of(first + {element}, {loaded}{arguments}ARGS);"
            );
        }
        emit!(self.text, "}}\n");
    }

    /// What `emit` adds has these names with a suffix, so that it can be added again.
    pub fn with_suffix(&mut self, names: &[&str], suffix: usize, emit: impl FnOnce(&mut Self)) {
        names.iter().for_each(|name| self.define(name, format_args!("{name}{suffix}")));
        emit(self);
        names.iter().for_each(|name| emit!(self.text, "#undef {name}"));
    }

    /// The bytes that these functions read at their index.
    pub fn streamed_bytes<'a>(functions: impl IntoIterator<Item = &'a Function>) -> usize {
        let insts = functions.into_iter().flat_map(|function| &function.body);
        let streams = insts.filter_map(|&(ty, inst)| {
            matches!(inst, Inst::Stream { .. }).then_some((inst, ty.size()))
        });
        rustc_hash::FxHashMap::from_iter(streams).values().sum()
    }
}
