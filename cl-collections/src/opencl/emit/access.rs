//! Reading a producer's inputs and storing its items, one at a time and a run at a time.
//!
//! A run of a column of width `w` is `w` vectors of `RUN` scalars. Buffers are aligned, and runs
//! start at multiples of `RUN`, so the vectors are too.

use super::{Emitter, types};
use crate::ir::{ColumnType, Layout};

/// The scalar at `place` of element `i`.
fn scalar(buffer: &str, column: ColumnType, place: usize) -> String {
    match column.width {
        1 => format!("{buffer}[i]"),
        width => format!("{buffer}[i * {width} + {place}]"),
    }
}

impl Emitter<'_> {
    fn vector_type(&self, column: ColumnType) -> String {
        match self.shape.run {
            1 => types::in_memory(column.ty).into(),
            run => format!("{}{run}", types::in_memory(column.ty)),
        }
    }

    /// One of the vectors of the run that starts at `first`.
    fn vector(&self, buffer: &str, qualifier: &str, column: ColumnType, number: usize) -> String {
        let start =
            if column.width == 1 { "first".into() } else { format!("first * {}", column.width) };
        format!(
            "((global {qualifier}{} *)({buffer} + {start}))[{number}]",
            self.vector_type(column)
        )
    }

    pub(super) fn readers(&mut self) {
        let (streams, run, buffers) = (self.streams(), self.shape.run, &self.kernel.buffers);
        let scalars: String = (streams.iter())
            .map(|&(buffer, place)| {
                scalar(&format!("b{buffer}"), buffers[buffer].column, place) + ", "
            })
            .collect();
        emit!(
            self.text,
            "Item produce_at(Index i, PARAMS)\n{{\n    return produce(i, {scalars}ARGS);\n}}\n"
        );

        let position = |element: usize, (buffer, place): (usize, usize)| {
            let position = element * buffers[buffer].column.width + place;
            (buffer, position / run, position % run)
        };
        let positions = (0..run)
            .flat_map(|element| streams.iter().map(move |&stream| position(element, stream)));
        let mut vectors: Vec<_> = positions.map(|(buffer, vector, _)| (buffer, vector)).collect();
        vectors.sort_unstable();
        vectors.dedup();

        let fields: String = (vectors.iter())
            .map(|&(buffer, vector)| {
                format!("{} b{buffer}_{vector}; ", self.vector_type(buffers[buffer].column))
            })
            .collect();
        emit!(
            self.text,
            "typedef struct {{ {}}} Run;\n",
            if fields.is_empty() { "uint nothing; " } else { &fields }
        );
        emit!(
            self.text,
            "Run load_run(Index first, PARAMS)\n{{\n    Run run{};",
            if fields.is_empty() { " = {0}" } else { "" }
        );
        for (buffer, vector) in vectors {
            let source =
                self.vector(&format!("b{buffer}"), "const ", buffers[buffer].column, vector);
            emit!(self.text, "    run.b{buffer}_{vector} = {source};");
        }
        emit!(self.text, "    return run;\n}}\n");

        emit!(self.text, "void produce_run(Item *items, Run run, Index first, PARAMS)\n{{");
        let calls = |produce: &str| {
            let call = |element| {
                let component = |&stream: &(usize, usize)| match position(element, stream) {
                    (buffer, vector, _) if run == 1 => format!("run.b{buffer}_{vector}, "),
                    (buffer, vector, lane) => format!("run.b{buffer}_{vector}.s{lane:x}, "),
                };
                let scalars: String = streams.iter().map(component).collect();
                format!("    items[{element}] = {produce}(first + {element}, {scalars}ARGS);\n")
            };
            (0..run).map(call).collect::<String>()
        };
        if self.narrowing.is_some() {
            let narrow = calls("produce_narrow").replace("    items", "        items");
            emit!(self.text, "    if (is_narrow) {{\n{narrow}        return;\n    }}");
        }
        emit!(self.text, "{}}}\n", calls("produce"));
    }

    pub(super) fn writers(&mut self, layout: &Layout) {
        let outputs = layout.columns.iter().enumerate();
        let params: String = outputs
            .map(|(n, column)| format!(", global {} *restrict out{n}", types::in_memory(column.ty)))
            .collect();
        let args: String = (0..layout.columns.len()).map(|n| format!(", out{n}")).collect();
        emit!(self.text, "#define OUTPUT_PARAMS {params}\n#define OUTPUT_ARGS {args}\n");

        let mut fields: Vec<_> =
            layout.columns.iter().map(|column| vec![0; column.width]).collect();
        emit!(self.text, "void store(Item item, Index i OUTPUT_PARAMS)\n{{");
        for (field, &(column, place)) in layout.scalars.iter().enumerate() {
            fields[column][place] = field;
            emit!(
                self.text,
                "    {} = item.f{field};",
                scalar(&format!("out{column}"), layout.columns[column], place)
            );
        }
        emit!(self.text, "}}\n");

        emit!(self.text, "void store_run(const Item *items, Index first OUTPUT_PARAMS)\n{{");
        for (number, (&column, fields)) in layout.columns.iter().zip(&fields).enumerate() {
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
            for (vector, scalars) in scalars.chunks(self.shape.run).enumerate() {
                let target = self.vector(&format!("out{number}"), "", column, vector);
                emit!(
                    self.text,
                    "    {target} = ({})({});",
                    self.vector_type(column),
                    scalars.join(", ")
                );
            }
        }
        emit!(self.text, "}}\n");
    }
}
