//! From a kernel and a device's capabilities to OpenCL C, or to the capability that is missing.
//!
//! A primitive's skeleton is a file in `kernels/`. It calls the functions that are generated here,
//! on `Item`, the struct of an element's scalars.
//!
//! No function may change a struct that it was passed by value: in Mesa 22.3 its caller sees that.

/// `writeln!` to a `String`, which cannot fail.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $text.extend([line.as_str(), "\n"]);
    }};
}

mod access;
mod expression;
mod framed;
mod function;
mod item;
mod mesa;
mod needs;
mod nulls;
mod shape;
mod substitutes;
mod teams;
mod types;

pub use self::framed::Framed;
pub use self::item::ItemLayout;
use self::needs::Needs;
pub use self::nulls::FIRST_STATUS_BIT;
pub use self::shape::{Form, Room, Shape, staged_bytes, widest_field};
pub use self::types::in_memory as type_in_memory;
use super::{Capabilities, Teams};
use crate::ir::{Cost, Kernel, Narrowing, Primitive, Value};

/// How many pending inputs a launch can check by itself.
pub const UPSTREAM_STATUSES: usize = 2;
/// A primitive's own, the statuses with their tickets, the first site, `is_narrow`, and spilled
/// parameters.
pub const MAX_FIXED_ARGUMENTS: usize = 8 + 2 * (1 + UPSTREAM_STATUSES) + 3;

/// A CPU runs a cheaper producer where its item is used.
const MAX_CHEAP_OPERATIONS: usize = 8;

pub struct Source {
    pub text: String,
    pub options: String,
    pub name: &'static str,
    pub shape: Shape,
    /// The parameters are too many for arguments, and come in a buffer.
    pub spills_params: bool,
    pub narrowing: Option<Narrowing>,
}

/// A primitive's part in its kernel's source.
pub trait Skeleton {
    /// On any device but a CPU, where all have one shape.
    fn shape(&self, room: &Room) -> Result<Shape, String>;

    /// Adds the skeleton after the generated functions that it calls, and names the kernel function.
    fn source(&self, emitter: &mut Emitter) -> &'static str;

    /// Whether it emits its own producers, which take coordinates. It then has no form for CPUs, and
    /// runs there in groups of one.
    fn is_framed(&self, _device: &Capabilities) -> bool {
        false
    }

    /// How many registers a work-item may have, where a few more would halve the groups that run at once.
    fn max_registers(&self, _shape: Shape) -> Option<usize> {
        None
    }

    /// Whether it takes atomic additions.
    fn counts(&self) -> bool {
        false
    }
}

pub struct Emitter<'a> {
    pub kernel: &'a Kernel,
    pub device: &'a Capabilities,
    pub shape: Shape,
    spills_params: bool,
    narrowing: Option<Narrowing>,
    /// Whether it has a CPU's form, which takes no runs.
    pub is_chunked: bool,
    /// How many coordinates the function at hand is given.
    rank: usize,
    /// The loads of the function at hand that its caller has made, a run at a time.
    preloaded: Vec<Value>,
    pub text: String,
}

pub fn source(
    kernel: &Kernel,
    skeleton: &dyn Skeleton,
    device: &Capabilities,
    largest_group: usize,
) -> Result<Source, String> {
    let needs = Needs::of(kernel, skeleton.counts(), device)?;
    kernel.functions().filter(|_| device.cuts_loops).try_for_each(mesa::check_nesting)?;
    let columns = kernel.buffers.len() + kernel.primitive.output_columns().len();
    let Some(spare_arguments) = device.column_arguments().checked_sub(columns) else {
        return Err(format!(
            "the step uses {columns} columns, and its kernels can take {}",
            device.column_arguments()
        ));
    };
    let is_framed = skeleton.is_framed(device);
    let is_chunked = device.is_cpu() && !is_framed;
    let shape = match is_chunked {
        true => Shape::on_cpu(kernel, device)?,
        false => skeleton.shape(&Room::of(
            kernel,
            device,
            if device.is_cpu() { 1 } else { largest_group },
        ))?,
    };
    let spills_params = kernel.params.len() > spare_arguments;
    let narrows = device.is_gpu() && device.has_int64 && !is_framed;
    let narrowing = narrows.then(|| Narrowing::of(&kernel.producer)).flatten();
    let mut emitter = Emitter {
        kernel,
        device,
        shape,
        spills_params,
        narrowing,
        is_chunked,
        rank: 0,
        preloaded: Vec::new(),
        text: String::new(),
    };

    emitter.preamble(&needs);
    if !is_framed {
        emitter.struct_of("Item", &kernel.producer);
        emitter.producer();
        emitter.readers();
    }
    if is_chunked {
        let is_map = matches!(kernel.primitive, Primitive::Map(_) | Primitive::Tiled(_));
        let is_costly = !Cost::of([&kernel.producer]).is_within(MAX_CHEAP_OPERATIONS);
        emitter.define("FILLS_TILES", u8::from(emitter.guesses() || (is_costly && !is_map)));
        emitter.add(&[include_str!("../kernels/cpu/chunk.cl")]);
    }
    if skeleton.counts() {
        emitter
            .define("ATOMIC_ADD", if device.version >= (1, 1) { "atomic_add" } else { "atom_add" });
    }
    let name = skeleton.source(&mut emitter);
    if device.refuses_null {
        emitter.take_absent_buffers(name);
    }
    if device.cuts_loops {
        emitter.report_cut_loops();
    }
    // Without `-w`, PoCL prints a count of its compiler's warnings to standard error.
    let mut options = String::from("-w");
    if device.rounds_division_correctly {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if let (Form::Teams, Some(Teams::Khronos { version, .. })) = (shape.form, device.teams) {
        options += &format!(" -cl-std=CL{version}.0");
    }
    if let Some(most) =
        skeleton.max_registers(shape).filter(|_| device.has("cl_nv_compiler_options"))
    {
        options += &format!(" -cl-nv-maxrregcount={most}");
    }
    Ok(Source {
        text: emitter.text,
        options,
        name,
        shape,
        spills_params,
        narrowing: emitter.narrowing,
    })
}

impl Emitter<'_> {
    pub fn define(&mut self, name: &str, value: impl std::fmt::Display) {
        emit!(self.text, "#define {name} {value}");
    }

    pub fn add(&mut self, files: &[&str]) {
        files.iter().for_each(|file| emit!(self.text, "\n{}", file.trim_end()));
    }

    /// A CPU's loop is only vectorised with all that it calls inlined.
    fn inline(&self) -> &'static str {
        if self.device.is_cpu() { "INLINE " } else { "" }
    }

    fn preamble(&mut self, needs: &Needs) {
        emit!(self.text, "#pragma OPENCL FP_CONTRACT OFF");
        if self.device.reorders_sums {
            self.define("for", "_Pragma(\"clang loop vectorize(disable)\") for");
        }
        for extension in &needs.extensions {
            emit!(self.text, "#pragma OPENCL EXTENSION {extension} : enable");
        }
        let Shape { group, run, runs, rows, .. } = self.shape;
        emit!(
            self.text,
            "#define GROUP {group}\n#define RUN {run}\n#define RUNS {runs}\n#define ROWS {rows}"
        );
        emit!(
            self.text,
            "typedef {} Index;\n",
            if self.device.has_int64 { "ulong" } else { "uint" }
        );
        self.define("SYNC", if group > 1 { "barrier(CLK_LOCAL_MEM_FENCE);" } else { "" });
        emit!(self.text, "#define INLINE __attribute__((always_inline))");
        for helper in [include_str!("../kernels/status.cl")].iter().chain(&needs.helpers) {
            emit!(self.text, "{helper}");
        }

        let mut declared = Vec::from(
            ["first_site", "is_narrow"].map(|name| ("uint ".to_owned(), name.to_owned())),
        );
        for (number, buffer) in self.kernel.buffers.iter().enumerate() {
            let ty = types::in_memory(buffer.column.ty);
            let pointer = if buffer.writable {
                format!("global {ty} *")
            } else {
                format!("global const {ty} *restrict ")
            };
            declared.push((pointer, format!("b{number}")));
        }
        if self.spills_params {
            declared.push(("global const uint *restrict ".to_owned(), "params".to_owned()));
        } else {
            let params = self.kernel.params.iter().enumerate();
            declared.extend(
                params.map(|(number, &ty)| {
                    (format!("{} ", types::in_memory(ty)), format!("p{number}"))
                }),
            );
        }
        let params: String = declared.iter().map(|(ty, name)| format!(", {ty}{name}")).collect();
        let args: String = declared.iter().map(|(_, name)| format!(", {name}")).collect();
        emit!(self.text, "#define PARAMS STATUS_PARAMS{params}\n#define ARGS STATUS_ARGS{args}\n");
    }
}
