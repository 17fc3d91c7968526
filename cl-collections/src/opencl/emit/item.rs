//! `Item`, the struct of an element's scalars, and the functions that make and combine it.

use super::{Emitter, types};
use crate::ir::{Function, Inst, Math, Monoid, Op, Primitive, Ty};

/// Where OpenCL C puts the fields of `Item`: each is aligned to its size.
pub struct ItemLayout {
    fields: Vec<(usize, Ty)>,
    pub size: usize,
}

impl ItemLayout {
    pub fn of(function: &Function) -> ItemLayout {
        let (mut end, mut alignment) = (0usize, size_of::<u32>());
        let place = |ty: Ty| {
            let size = ty.widened().size();
            (end, alignment) = (end.next_multiple_of(size) + size, alignment.max(size));
            (end - size, ty)
        };
        let fields = function.output_types().map(place).collect();
        ItemLayout { fields, size: end.max(1).next_multiple_of(alignment) }
    }

    pub fn scalars(&self, item: &[u8]) -> Vec<u64> {
        let read = |&(offset, ty): &(usize, Ty)| ty.widened().read(&item[offset..]) & ty.mask();
        self.fields.iter().map(read).collect()
    }
}

/// The scalars that producers read at their own index: each one's buffer and place.
pub(super) fn streams<'a>(
    functions: impl IntoIterator<Item = &'a Function>,
) -> Vec<(usize, usize)> {
    let stream = |inst: &Inst| match *inst {
        Inst::Stream { buffer, place } => Some((buffer as usize, place as usize)),
        _ => None,
    };
    let mut streams =
        Vec::from_iter(functions.into_iter().flat_map(Function::insts).filter_map(stream));
    streams.sort_unstable();
    streams.dedup();
    streams
}

impl Emitter<'_> {
    /// Defines a struct from its fields' declarations. C allows no empty one.
    pub fn define_struct(&mut self, name: &str, fields: &[String]) {
        let qualified = |field| format!("{}{field}; ", self.field_qualifier());
        let fields: String = fields.iter().map(qualified).collect();
        let fields = if fields.is_empty() { "uint nothing; " } else { &fields };
        emit!(self.text, "typedef struct {{ {fields}}} {name};\n");
    }

    /// Defines the struct of a function's outputs.
    pub fn struct_of(&mut self, name: &str, function: &Function) {
        let types = function.output_types().map(|ty| types::name(ty.widened()));
        let fields = types.enumerate().map(|(number, ty)| format!("{ty} f{number}"));
        self.define_struct(name, &Vec::from_iter(fields));
    }

    /// The parameters that give a function its streams.
    pub(super) fn stream_params(&self, function: &Function) -> String {
        let declare = |(buffer, place): (usize, usize)| {
            format!("{} x{buffer}_{place}, ", types::name(self.kernel.buffers[buffer].column.ty))
        };
        streams([function]).into_iter().map(declare).collect()
    }

    /// Whether `cpu/sine.cl` applies. Its quick sine is wrong for large angles, and the tile is then
    /// computed again, so the producer must have no effect and no loop that a wrong value could prolong.
    pub(super) fn guesses(&self) -> bool {
        let producer = &self.kernel.producer;
        let is_sine = |&(ty, inst): &(Ty, Inst)| {
            ty == Ty::F32 && matches!(inst, Inst::Apply(Op::Math(Math::Sin | Math::Cos), _))
        };
        let is_risky = |inst: &Inst| {
            matches!(inst, Inst::Loop | Inst::Fault(_) | Inst::Store { .. } | Inst::Atomic { .. })
        };
        self.device.is_cpu()
            && self.device.has_fma
            && producer.body.iter().any(is_sine)
            && !producer.insts().any(is_risky)
    }

    pub(super) fn producer(&mut self) {
        let streams = self.stream_params(&self.kernel.producer);
        emit!(self.text, "{}Item produce(Index i, {streams}PARAMS)", self.inline());
        self.function("Item", &self.kernel.producer, &|_| "i".into());
        if self.guesses() {
            emit!(self.text, "{}", include_str!("../kernels/cpu/sine.cl"));
            emit!(self.text, "INLINE Item guess(Index i, {streams}uint *strays, PARAMS)");
            self.function("Item", &self.kernel.producer, &|_| "i".into());
            emit!(self.text, "#undef quick_sin\n#undef quick_cos\n");
        }
        if let Some(narrowed) =
            self.narrowing.as_ref().map(|narrowing| narrowing.apply(&self.kernel.producer))
        {
            emit!(self.text, "// The same, for arguments that let offsets be computed in 32 bits.");
            emit!(self.text, "Item produce_narrow(Index i, {streams}PARAMS)");
            self.function("Item", &narrowed, &|_| "i".into());
        }
    }

    pub fn monoid(&mut self, monoid: &Monoid) {
        let Monoid { operator, identity, commutes, nests_carries, .. } = monoid;
        // llvmpipe has given zeros for a CPU's reduce that keeps a total for each row of a tile.
        let is_reduce = matches!(self.kernel.primitive, Primitive::Reduce(..));
        let keeps_order = self.device.cuts_loops && self.device.is_cpu() && is_reduce;
        emit!(self.text, "#define COMMUTES {}", u8::from(*commutes && !keeps_order));
        emit!(self.text, "#define NESTS_CARRIES {}\n", u8::from(*nests_carries));
        let scalars: Vec<_> = operator
            .output_types()
            .zip(identity)
            .map(|(ty, &bits)| types::constant(ty, bits))
            .collect();
        let scalars = if scalars.is_empty() { "0".into() } else { scalars.join(", ") };
        emit!(
            self.text,
            "Item identity(void)\n{{\n    const Item item = {{{scalars}}};\n    return item;\n}}\n"
        );

        emit!(self.text, "Item combine(Item left, Item right, PARAMS)");
        self.function("Item", operator, &|input| {
            let (side, number) =
                (["left", "right"][input / identity.len()], input % identity.len());
            field(side, number, operator.ty(operator.outputs[number]))
        });
    }

    pub fn digit(&mut self, digit: &Function) {
        let types: Vec<_> = self.kernel.producer.output_types().collect();
        let key = types::name(digit.ty(digit.outputs[0]));
        emit!(self.text, "typedef {key} Key;");
        self.define_struct("Digit", &["Key f0".into()]);
        emit!(self.text, "Digit compute_digit(Item of, PARAMS)");
        self.function("Digit", digit, &|number| field("of", number, types[number]));
        emit!(self.text, "#define key_of(item, arguments) compute_digit(item, ARGS).f0");
        emit!(
            self.text,
            "#define digit_of(item, arguments) (compute_digit(item, ARGS).f0 & 255u)\n"
        );
    }
}

pub(super) fn field(item: &str, number: usize, ty: Ty) -> String {
    match ty == ty.widened() {
        true => format!("{item}.f{number}"),
        false => format!("(({}){item}.f{number})", types::name(ty)),
    }
}
