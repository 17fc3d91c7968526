//! Reading a producer's inputs and storing its items, one at a time and a run at a time.
//!
//! A run of a column of width `w` is `w` vectors of `RUN` scalars. A run's functions take how many
//! of its elements are `valid`, and go scalar by scalar if that is not all.

use super::item::streams;
use super::shape::widest_field;
use super::{Emitter, types};
use crate::ir::{ColumnType, Layout, Primitive, Ty};

/// The scalar at `place` of the element at `index`.
fn scalar(buffer: &str, column: ColumnType, index: &str, place: usize) -> String {
    match column.width {
        1 => format!("{buffer}[{index}]"),
        width => format!("{buffer}[({index}) * {width} + {place}]"),
    }
}

fn start_of_run(buffer: &str, column: ColumnType) -> String {
    match column.width {
        1 => format!("{buffer} + first"),
        width => format!("{buffer} + first * {width}"),
    }
}

impl Emitter<'_> {
    fn vector_type(&self, column: ColumnType) -> String {
        match self.shape.run {
            1 => types::in_memory(column.ty).into(),
            run => format!("{}{run}", types::in_memory(column.ty)),
        }
    }

    fn load_vector(&self, buffer: usize, number: usize) -> String {
        let column = self.kernel.buffers[buffer].column;
        self.vector_at(buffer, &start_of_run(&format!("b{buffer}"), column), number)
    }

    /// One of the vectors from `start`, which is a whole number of them into a buffer.
    pub(super) fn vector_at(&self, buffer: usize, start: &str, number: usize) -> String {
        let column = self.kernel.buffers[buffer].column;
        match self.shape.run {
            // Such a device reads the user's `Vec` in place, and that is not aligned for vectors.
            run @ 2.. if self.device.shares_host_memory => format!("vload{run}({number}, {start})"),
            _ => format!("((global const {} *)({start}))[{number}]", self.vector_type(column)),
        }
    }

    /// The vector that holds a scalar of one of a run's elements.
    fn vector_of(&self, element: usize, (buffer, place): (usize, usize)) -> (usize, usize) {
        (buffer, (element * self.kernel.buffers[buffer].column.width + place) / self.shape.run)
    }

    pub(super) fn component(
        &self,
        element: usize,
        stream @ (buffer, place): (usize, usize),
    ) -> String {
        let vector = format!("run.b{buffer}_{}", self.vector_of(element, stream).1);
        match self.shape.run {
            1 => vector,
            run => format!(
                "{vector}.s{:x}",
                (element * self.kernel.buffers[buffer].column.width + place) % run
            ),
        }
    }

    pub(super) fn stream_at(&self, index: &str, (buffer, place): (usize, usize)) -> String {
        scalar(&format!("b{buffer}"), self.kernel.buffers[buffer].column, index, place)
    }

    pub(super) fn readers(&mut self) {
        let streams = streams([&self.kernel.producer]);
        let scalars: String =
            streams.iter().map(|&stream| self.stream_at("i", stream) + ", ").collect();
        emit!(
            self.text,
            "{}Item produce_at(Index i, PARAMS)\n{{\n    return produce(i, {scalars}ARGS);\n}}\n",
            self.inline()
        );
        if self.guesses() {
            emit!(self.text, "INLINE Item guess_at(Index i, uint *strays, PARAMS)");
            emit!(self.text, "{{\n    return guess(i, {scalars}strays, ARGS);\n}}\n");
        }
        if self.is_chunked {
            return;
        }
        self.load_run(&streams);

        let calls = |produce: &str, indent: &str| {
            let call = |element| {
                let scalars: String =
                    streams.iter().map(|&stream| self.component(element, stream) + ", ").collect();
                format!(
                    "{indent}if (valid > {element}) items[{element}] = {produce}(first + {element}, {scalars}ARGS);\n"
                )
            };
            (0..self.shape.run).map(call).collect::<String>()
        };
        let narrow = match self.narrowing {
            Some(_) => format!(
                "    if (is_narrow) {{\n{}        return;\n    }}\n",
                calls("produce_narrow", "        ")
            ),
            None => String::new(),
        };
        emit!(
            self.text,
            "void produce_run(Item *items, Run run, Index first, int valid, PARAMS)\n{{\n{narrow}{}}}\n",
            calls("produce", "    ")
        );
    }

    pub(super) fn load_run(&mut self, streams: &[(usize, usize)]) {
        let scalars = |elements| {
            (0..elements).flat_map(|element| streams.iter().map(move |&stream| (element, stream)))
        };
        let mut vectors: Vec<_> = scalars(self.shape.run)
            .map(|(element, stream)| self.vector_of(element, stream))
            .collect();
        vectors.sort_unstable();
        vectors.dedup();
        let field = |&(buffer, vector): &(usize, usize)| {
            let ty = self.vector_type(self.kernel.buffers[buffer].column);
            format!("{ty} b{buffer}_{vector}")
        };
        self.define_struct("Run", &Vec::from_iter(vectors.iter().map(field)));

        emit!(
            self.text,
            "Run load_run(Index first, int valid, PARAMS)\n{{\n    Run run;\n    if (valid >= RUN) {{"
        );
        for &(buffer, vector) in &vectors {
            emit!(
                self.text,
                "        run.b{buffer}_{vector} = {};",
                self.load_vector(buffer, vector)
            );
        }
        emit!(self.text, "    }} else {{");
        for (buffer, vector) in vectors {
            emit!(self.text, "        run.b{buffer}_{vector} = 0;");
        }
        for (element, stream) in scalars(self.shape.run - 1) {
            let source = self.stream_at(&format!("first + {element}"), stream);
            emit!(
                self.text,
                "        if (valid > {element}) {} = {source};",
                self.component(element, stream)
            );
        }
        emit!(self.text, "    }}\n    return run;\n}}\n");
    }

    pub fn writers(&mut self, layout: &Layout) {
        let outputs = layout.columns.iter().enumerate();
        let params: String = outputs
            .map(|(n, column)| format!(", global {} *restrict out{n}", types::in_memory(column.ty)))
            .collect();
        let args: String = (0..layout.columns.len()).map(|n| format!(", out{n}")).collect();
        emit!(self.text, "#define OUTPUT_PARAMS {params}\n#define OUTPUT_ARGS {args}\n");

        // A reduce's own result is in the first columns, and is stored once.
        let totals = self.kernel.primitive.total_columns();
        let mut fields: Vec<_> =
            layout.columns.iter().map(|column| vec![0; column.width]).collect();
        let mut stores = [String::new(), String::new()];
        for (field, &(column, place)) in layout.scalars.iter().enumerate() {
            fields[column][place] = field;
            let target = scalar(&format!("out{column}"), layout.columns[column], "i", place);
            emit!(stores[usize::from(column < totals)], "    {target} = item.f{field};");
        }
        let is_reduce = matches!(self.kernel.primitive, Primitive::Reduce(..));
        for (name, stores) in
            ["store", "store_total"].iter().zip(stores).take(1 + usize::from(is_reduce))
        {
            emit!(
                self.text,
                "{}void {name}(Item item, Index i OUTPUT_PARAMS)\n{{\n{stores}}}\n",
                self.inline()
            );
        }
        if self.is_chunked {
            return;
        }

        emit!(
            self.text,
            "void store_run(const Item *items, Index first, int valid OUTPUT_PARAMS)\n{{\n    if (valid >= RUN) {{"
        );
        for (number, (&column, fields)) in
            layout.columns.iter().zip(&fields).enumerate().skip(totals)
        {
            let narrowing = if column.ty.size() < 4 {
                format!("({})", types::in_memory(column.ty))
            } else {
                String::new()
            };
            let scalars: Vec<_> = (0..self.shape.run * column.width)
                .map(|position| {
                    format!(
                        "{narrowing}items[{}].f{}",
                        position / column.width,
                        fields[position % column.width]
                    )
                })
                .collect();
            let (ty, start) =
                (self.vector_type(column), start_of_run(&format!("out{number}"), column));
            for (vector, scalars) in scalars.chunks(self.shape.run).enumerate() {
                emit!(
                    self.text,
                    "        ((global {ty} *)({start}))[{vector}] = ({ty})({});",
                    scalars.join(", ")
                );
            }
        }
        emit!(self.text, "    }} else {{");
        for element in 0..self.shape.run - 1 {
            emit!(
                self.text,
                "        if (valid > {element}) store(items[{element}], first + {element} OUTPUT_ARGS);"
            );
        }
        emit!(self.text, "    }}\n}}\n");
    }

    /// A macro that calls its argument with each field's name, its type, and where it is stored.
    pub fn field_list(&mut self, layout: &Layout) {
        let entry = |(field, &(column, place)): (usize, &(usize, usize))| {
            let ty = layout.columns[column];
            let target = scalar(&format!("out{column}"), ty, "(Index)position", place);
            format!(" VISIT(f{field}, {}, {target})", types::name(ty.ty.widened()))
        };
        let entries: String = layout.scalars.iter().enumerate().map(entry).collect();
        emit!(
            self.text,
            "#define FIELDS {}\n#define WIDEST_FIELD {}",
            layout.scalars.len(),
            widest_field(layout)
        );
        emit!(self.text, "#define FOR_EACH_FIELD(VISIT){entries}\n");
    }

    /// Moves an item's stored scalars through local memory, as words that lie `stride` apart.
    pub fn stagers(&mut self, layout: &Layout) {
        let (mut puts, mut gets, mut word) = (String::new(), String::new(), 0);
        for (field, ty) in layout.scalar_types().map(Ty::widened).enumerate() {
            let (name, low) = (types::name(ty), format!("words[{word} * stride]"));
            if ty.size() == 4 {
                emit!(puts, "    {low} = as_uint(item.f{field});");
                emit!(gets, "    item.f{field} = as_{name}({low});");
            } else {
                let high = format!("words[{} * stride]", word + 1);
                emit!(
                    puts,
                    "    {low} = as_uint2(item.f{field}).x;\n    {high} = as_uint2(item.f{field}).y;"
                );
                emit!(gets, "    item.f{field} = as_{name}((uint2)({low}, {high}));");
            }
            word += ty.size() / 4;
        }
        emit!(self.text, "#define STAGED_WORDS {}\n", word.max(1));
        emit!(
            self.text,
            "void stage_item(Item item, local uint *words, uint stride)\n{{\n{puts}}}\n"
        );
        emit!(
            self.text,
            "Item staged_item(local const uint *words, uint stride)\n{{\n    Item item = {{0}};\n{gets}    return item;\n}}\n"
        );
    }
}
