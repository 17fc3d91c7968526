//! OpenCL's vector types, under Rust's names.
//!
//! The components of a vector of up to four are `x`, `y`, `z` and `w`; those of a wider one are
//! `s0` to `sf`. Operators work by component, between vectors or with a number, and so do the methods of floats. A collection of
//! vectors is one buffer, with no padding.
//!
//! ```
//! use cl_collections::{prelude::*, vector::F32x3};
//!
//! let up = F32x3::new(0.0, 0.0, 1.0);
//! let edges = CLVec::from([F32x3::new(3.0, 4.0, 0.0)]);
//! let areas = edges.map(cl!(|edge| (edge * 2.0).cross(up).length()));
//! assert_eq!(areas.to_vec()?, [10.0]);
//! # Ok::<(), cl_collections::Error>(())
//! ```

use half::f16;

pub use crate::stage::vector::{Vector2, Vector3, Vector4, Vector8, Vector16};

macro_rules! aliases {
    ($($number:ty: $($name:ident $vector:ident $opencl:literal),*;)*) => {$($(
        #[doc = concat!("OpenCL's `", $opencl, "`.")]
        #[doc(alias = $opencl)]
        pub type $name = $vector<$number>;
    )*)*};
}

aliases! {
    i8: I8x2 Vector2 "char2", I8x3 Vector3 "char3", I8x4 Vector4 "char4",
        I8x8 Vector8 "char8", I8x16 Vector16 "char16";
    u8: U8x2 Vector2 "uchar2", U8x3 Vector3 "uchar3", U8x4 Vector4 "uchar4",
        U8x8 Vector8 "uchar8", U8x16 Vector16 "uchar16";
    i16: I16x2 Vector2 "short2", I16x3 Vector3 "short3", I16x4 Vector4 "short4",
        I16x8 Vector8 "short8", I16x16 Vector16 "short16";
    u16: U16x2 Vector2 "ushort2", U16x3 Vector3 "ushort3", U16x4 Vector4 "ushort4",
        U16x8 Vector8 "ushort8", U16x16 Vector16 "ushort16";
    i32: I32x2 Vector2 "int2", I32x3 Vector3 "int3", I32x4 Vector4 "int4",
        I32x8 Vector8 "int8", I32x16 Vector16 "int16";
    u32: U32x2 Vector2 "uint2", U32x3 Vector3 "uint3", U32x4 Vector4 "uint4",
        U32x8 Vector8 "uint8", U32x16 Vector16 "uint16";
    i64: I64x2 Vector2 "long2", I64x3 Vector3 "long3", I64x4 Vector4 "long4",
        I64x8 Vector8 "long8", I64x16 Vector16 "long16";
    u64: U64x2 Vector2 "ulong2", U64x3 Vector3 "ulong3", U64x4 Vector4 "ulong4",
        U64x8 Vector8 "ulong8", U64x16 Vector16 "ulong16";
    f16: F16x2 Vector2 "half2", F16x3 Vector3 "half3", F16x4 Vector4 "half4",
        F16x8 Vector8 "half8", F16x16 Vector16 "half16";
    f32: F32x2 Vector2 "float2", F32x3 Vector3 "float3", F32x4 Vector4 "float4",
        F32x8 Vector8 "float8", F32x16 Vector16 "float16";
    f64: F64x2 Vector2 "double2", F64x3 Vector3 "double3", F64x4 Vector4 "double4",
        F64x8 Vector8 "double8", F64x16 Vector16 "double16";
}
