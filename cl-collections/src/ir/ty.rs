//! Scalar types, and how an element's scalars spread over columns.

use smallvec::SmallVec;

/// A scalar's type. As bits, a scalar is zero-extended to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

impl Ty {
    pub const USIZE: Ty = if usize::BITS == 64 { Ty::U64 } else { Ty::U32 };
    pub const ISIZE: Ty = if usize::BITS == 64 { Ty::I64 } else { Ty::I32 };

    /// Bytes in storage.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Ty::Bool | Ty::U8 | Ty::I8 => 1,
            Ty::U16 | Ty::I16 => 2,
            Ty::U32 | Ty::I32 | Ty::F32 => 4,
            Ty::U64 | Ty::I64 | Ty::F64 => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }

    pub const fn is_signed_int(self) -> bool {
        matches!(self, Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Ty {
        match self.size() {
            1 => Ty::U8,
            2 => Ty::U16,
            4 => Ty::U32,
            _ => Ty::U64,
        }
    }

    /// The type of at least 32 bits that holds it: in a lane of the host, or in a struct or a private
    /// array on a device, where OpenCL 1.0 cannot store less.
    #[inline]
    pub const fn widened(self) -> Ty {
        match self {
            Ty::Bool | Ty::U8 | Ty::U16 => Ty::U32,
            Ty::I8 | Ty::I16 => Ty::I32,
            _ => self,
        }
    }

    /// Every bit that a value of this type has.
    pub const fn mask(self) -> u64 {
        match self {
            Ty::Bool => 1,
            _ => u64::MAX >> (64 - self.bits()),
        }
    }

    /// The bits of an integer type's smallest value.
    pub const fn min_bits(self) -> u64 {
        (self.is_signed_int() as u64) << (self.bits() - 1)
    }

    /// The bits of an integer type's largest value.
    pub const fn max_bits(self) -> u64 {
        self.mask() ^ self.min_bits()
    }

    /// Where a scalar's bytes are among the native bytes of its 64 bits.
    #[inline]
    const fn significant_bytes(self) -> std::ops::Range<usize> {
        let start = if cfg!(target_endian = "big") { 8 - self.size() } else { 0 };
        start..start + self.size()
    }

    /// The bits of the scalar that `bytes` start with.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> u64 {
        let mut bits = [0; 8];
        bits[self.significant_bytes()].copy_from_slice(&bytes[..self.size()]);
        u64::from_ne_bytes(bits)
    }

    /// Puts a scalar at the start of `bytes`.
    #[inline]
    pub fn write(self, bits: u64, bytes: &mut [u8]) {
        bytes[..self.size()].copy_from_slice(&bits.to_ne_bytes()[self.significant_bytes()]);
    }

    /// The value of a float type's bits.
    pub fn float(self, bits: u64) -> f64 {
        if self == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// The value of an integer type's bits.
    pub const fn integer(self, bits: u64) -> i128 {
        bits as i128 - 2 * (bits & self.min_bits()) as i128
    }
}

/// A column holds `width` scalars of each element, side by side. Only arrays make it wider than 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnType {
    pub ty: Ty,
    pub width: usize,
}

impl ColumnType {
    /// Bytes per element.
    pub const fn stride(self) -> usize {
        self.ty.size() * self.width
    }
}

/// Where each scalar of an element is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    pub columns: SmallVec<[ColumnType; 2]>,
    /// The column of each scalar, in field order, and its place among the element's there.
    pub scalars: SmallVec<[(usize, usize); 2]>,
}

impl Layout {
    /// A column for each scalar, but one for a long run of one type, which spares kernel arguments.
    pub fn of(types: impl IntoIterator<Item = Ty>) -> Layout {
        const MAX_SEPARATE: usize = 4;
        let (mut layout, types) = (Layout::default(), SmallVec::<[Ty; 4]>::from_iter(types));
        for run in types.chunk_by(Ty::eq) {
            match run.len() {
                ..=MAX_SEPARATE => run.iter().for_each(|&ty| layout.push_scalar(ty)),
                len => layout.push_array(&Layout::of([run[0]]), len),
            }
        }
        layout
    }

    /// The layout of a tuple of these.
    pub fn joined<'a>(parts: impl IntoIterator<Item = &'a Layout>) -> Layout {
        let mut layout = Layout::default();
        parts.into_iter().for_each(|part| layout.push_array(part, 1));
        layout
    }

    /// The layouts of a pair's halves, of which the first has so many scalars.
    pub fn split_at(&self, scalars: usize) -> [Layout; 2] {
        let (left, right) = self.scalars.split_at(scalars);
        let first = right.first().map_or(self.columns.len(), |&(column, _)| column);
        let right = right.iter().map(|&(column, place)| (column - first, place)).collect();
        [
            Layout { columns: self.columns[..first].into(), scalars: left.into() },
            Layout { columns: self.columns[first..].into(), scalars: right },
        ]
    }

    /// Whether it is one array, of more scalars than a kernel should repeat its code for.
    pub fn is_long_array(&self) -> bool {
        const MAX_UNROLLED_WIDTH: usize = 64;
        matches!(self.columns[..], [column] if column.width > MAX_UNROLLED_WIDTH)
    }

    pub fn push_scalar(&mut self, ty: Ty) {
        self.scalars.push((self.columns.len(), 0));
        self.columns.push(ColumnType { ty, width: 1 });
    }

    pub fn push_array(&mut self, item: &Layout, len: usize) {
        if len == 0 {
            return;
        }
        let first = self.columns.len();
        for index in 0..len {
            self.scalars.extend(item.scalars.iter().map(|&(column, place)| {
                (first + column, index * item.columns[column].width + place)
            }));
        }
        self.columns.extend(
            item.columns
                .iter()
                .map(|column| ColumnType { ty: column.ty, width: column.width * len }),
        );
    }

    pub fn scalar_types(&self) -> impl Iterator<Item = Ty> + '_ {
        self.scalars.iter().map(|&(column, _)| self.columns[column].ty)
    }

    /// A bound on the bytes of an element in a kernel, where each scalar may be padded to the widest.
    pub fn item_bytes(&self) -> usize {
        let widest = self.columns.iter().map(|column| column.ty.size()).fold(4, usize::max);
        (self.scalars.len() * widest).next_multiple_of(8)
    }

    /// Bytes per element, over all columns.
    pub fn stride(&self) -> usize {
        self.columns.iter().map(|column| column.stride()).sum()
    }
}
