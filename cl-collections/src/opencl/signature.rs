//! The parameters of a hand-written kernel, and which arguments fit them.

use std::fmt;

use ocl::ffi;

use super::driver::KernelObject;
use super::emit::type_in_memory;
use crate::ir::{ColumnType, Ty};

const SPACES: [(u32, &str); 4] = [
    (ffi::CL_KERNEL_ARG_ADDRESS_GLOBAL, "global"),
    (ffi::CL_KERNEL_ARG_ADDRESS_CONSTANT, "constant"),
    (ffi::CL_KERNEL_ARG_ADDRESS_LOCAL, "local"),
    (ffi::CL_KERNEL_ARG_ADDRESS_PRIVATE, "private"),
];
const SCALARS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];

pub struct Parameter {
    space: &'static str,
    is_const: bool,
    type_name: String,
    name: String,
}

/// How an argument is passed.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Read,
    Written,
    Value,
    Local,
}

/// As it is declared, which is also how the cache keeps it.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parameter { space, is_const, type_name, name } = self;
        write!(f, "{space} {}{type_name} {name}", if *is_const { "const " } else { "" })
    }
}

impl Parameter {
    pub(super) fn of(kernel: &KernelObject, position: u32) -> Option<Parameter> {
        let (space, qualifiers, type_name, name) = kernel.parameter(position).ok()?;
        Some(Parameter {
            space: SPACES.iter().find(|(code, _)| *code == space)?.1,
            is_const: qualifiers & ffi::CL_KERNEL_ARG_TYPE_CONST != 0,
            type_name: type_name.replace("unsigned ", "u"),
            name,
        })
    }

    pub(super) fn parse(declaration: &str) -> Option<Parameter> {
        let (space, rest) = declaration.split_once(' ')?;
        let (ty, name) = rest.rsplit_once(' ')?;
        let without_const = ty.strip_prefix("const ");
        Some(Parameter {
            space: SPACES.iter().find(|(_, known)| *known == space)?.1,
            is_const: without_const.is_some(),
            type_name: without_const.unwrap_or(ty).into(),
            name: name.into(),
        })
    }

    /// The scalar type and the vector's width, unless it is a struct, an alias or `void`.
    fn built_in_type(&self) -> Option<(&str, usize)> {
        let whole = self.type_name.trim_end_matches(['*', ' ']);
        let scalar = whole.trim_end_matches(|c: char| c.is_ascii_digit());
        SCALARS.contains(&scalar).then(|| (scalar, whole[scalar.len()..].parse().unwrap_or(1)))
    }

    /// Whether it is sure to need no more alignment than a scalar has.
    pub fn takes_scalars(&self) -> bool {
        matches!(self.built_in_type(), Some((_, 1)))
    }

    /// Why a column or a value of this type does not fit, if it does not.
    pub fn misfit(&self, passing: Passing, column: ColumnType) -> Option<String> {
        let is_pointer = self.type_name.ends_with('*');
        let wanted = match (self.space, is_pointer) {
            ("local", _) => (passing != Passing::Local).then_some("local memory, given by `local`"),
            ("private", _) if self.type_name != "sampler_t" => {
                (passing != Passing::Value).then_some("a value, given by `value`")
            }
            (_, false) => Some("an image, a sampler or a pipe, which cannot be given"),
            _ if matches!(passing, Passing::Value | Passing::Local) => {
                Some("a collection, given by `read` or `write`")
            }
            ("global", _) if passing == Passing::Read && !self.is_const => {
                Some("a collection that it may change: declare it `const`, or give it by `write`")
            }
            _ => None,
        };
        if let Some(wanted) = wanted {
            return Some(format!("takes {wanted}"));
        }

        let ((scalar, width), given) = (self.built_in_type()?, type_in_memory(column.ty));
        let is_same_scalar = scalar == given || (scalar == "half" && column.ty == Ty::U16);
        let is_same_width = match passing {
            Passing::Value => width == column.width || (width, column.width) == (3, 4),
            // A vector of three takes the room of four.
            _ => width != 3 || column.width == 4,
        };
        let given =
            if column.width == 1 { given.into() } else { format!("{} of {given}", column.width) };
        (!is_same_scalar || !is_same_width).then(|| format!("is given {given}"))
    }
}
