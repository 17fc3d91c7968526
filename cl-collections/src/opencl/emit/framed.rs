//! The functions of a kernel that has several producers, or that knows their coordinates.

use super::Emitter;
use super::item::{field, streams};
use crate::ir::{Function, Inst};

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

impl Framed<'_> {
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

impl Emitter<'_> {
    /// Defines a function of no index.
    pub fn plain(&mut self, framed: Framed) {
        emit!(self.text, "{} {}({}PARAMS)", framed.result, framed.name, framed.given);
        self.function(framed.result, framed.function, &|number| framed.input(number));
    }

    fn of_streams(&mut self, framed: Framed) {
        let (Framed { function, name, result, .. }, params) = (framed, framed.params());
        emit!(
            self.text,
            "{result} {name}_of(Index i, {}{params}PARAMS)",
            self.stream_params(function)
        );
        self.rank = framed.rank;
        self.function(result, function, &|number| {
            number.checked_sub(1).map_or("i".into(), |it| framed.input(it))
        });
        self.rank = 0;
    }

    /// Defines the function for one index, where it loads what it reads.
    pub fn at_index(&mut self, framed: Framed) {
        self.of_streams(framed);
        let Framed { function, name, result, .. } = framed;
        let loads: String =
            streams([function]).into_iter().map(|it| self.stream_at("i", it) + ", ").collect();
        let arguments = framed.coordinates(|axis| format!("c{axis}, ")) + &framed.given_arguments();
        emit!(self.text, "{result} {name}(Index i, {}PARAMS)", framed.params());
        emit!(self.text, "{{\n    return {name}_of(i, {loads}{arguments}ARGS);\n}}\n");
    }

    /// From here on, a work-item that divides by a row's total finds its reciprocal once.
    pub fn share_reciprocals(&mut self) {
        self.divides_by_totals = self.device.is_gpu() && self.device.has_fma;
        if self.divides_by_totals {
            self.add(&[include_str!("../kernels/uniform_divide.cl")]);
        }
    }

    /// Defines `Run` and `load_run`, for all that these functions read at their index.
    pub fn runs_for<'a>(&mut self, functions: impl IntoIterator<Item = &'a Function>) {
        self.load_run(&streams(functions));
    }

    /// Defines the function for a whole run, in which one coordinate counts up.
    pub fn for_run(&mut self, framed: Framed, along: usize) {
        self.of_streams(framed);
        let Framed { function, name, result, .. } = framed;
        emit!(
            self.text,
            "void {name}({result} *items, Run run, Index first, {}PARAMS)\n{{",
            framed.params()
        );
        for element in 0..self.shape.run {
            let loaded: String = streams([function])
                .into_iter()
                .map(|it| self.component(element, it) + ", ")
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
