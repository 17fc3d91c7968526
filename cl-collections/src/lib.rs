//! Data-parallel collections that run Rust closures on a GPU through OpenCL, or on the CPU where
//! there is none, with Rust's results.
//!
//! ```
//! use cl_collections::prelude::*;
//!
//! let clvec = CLVec::from(vec![0.0f32, 100.0, 200.0]);
//! let energy = clvec
//!     .map(|x| (x / 100.0).cos()) // no macro, no annotation
//!     .filter(cl!(|x| x > 0.0))   // cl! for comparisons and control flow
//!     .map(|x| x * x)
//!     .sum()?;                    // one fused pass over clvec
//! assert!((energy - 1.2919).abs() < 1e-4);
//! # Ok::<(), cl_collections::Error>(())
//! ```
//!
//! Start at [the guide](manual::guide), and then [the manual](manual). [`CLVec`] and [`CLArray`] have the
//! methods, [`cl!`] what a closure can do, and [`Device`] where it runs.
//!
//! | Feature | Gives |
//! |---|---|
//! | `ndarray-017`, `arrow-60`, `image-025` | [Conversions](manual::other_crates) to and from those crates' arrays |
//! | `num-complex-04`, `glam-034` | Their types as elements, and with the first a Fourier transform |
//! | `mpi` | [Sharded collections](manual::scaling) over several machines |
//! | `cli` | [The `clvec` command](manual::tools) |
//! | `link-opencl` | [Linking](manual::devices#linking) to OpenCL, in place of loading it |
#![warn(missing_docs)]
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

// So that the macros' expansions work in this crate too.
extern crate self as cl_collections;
// So that `ocl::ffi` is the stand-in.
#[cfg(target_family = "wasm")]
extern crate self as ocl;

mod algorithms;
mod clock;
mod device;
mod eager;
mod error;
mod exec;
#[cfg(target_family = "wasm")]
mod ffi;
mod fork;
mod graph;
mod host;
pub mod kernel;
mod kernel_cache;
mod plan;
pub mod profile;
pub mod random;
pub mod rank;
pub mod shard;
mod site;
mod storage;
mod sync;
mod threads;
mod vec;
pub mod vector;

// The lint takes what `__private` exports from these for API.
#[allow(missing_docs)]
mod counters;
#[allow(missing_docs)]
mod element;
#[allow(missing_docs)]
mod ir;
#[allow(missing_docs)]
mod opencl;
#[allow(missing_docs)]
mod stage;

pub use crate::device::{Counters, Device, DeviceQuery, Fallback, Platform};
pub use crate::error::{Error, FaultKind, Location, Result};
pub use crate::opencl::{
    DeviceInfo, DeviceKind, FloatSupport, VectorWidths, Version, set_cache_dir,
};
pub use crate::stage::{Element, Equal, Float, GroupKey, Int, Num, Ordered, SortKey, Staged, Val};
pub use crate::vec::{Border, CLArray, CLFn, CLMap, CLScalar, CLVec, multizip};

/// Lets [`cl!`] capture a struct of elements, slices, `Vec`s and collections, call its
/// [`#[cl_fn]`](cl_fn) methods, and pass it to functions.
///
/// ```
/// use cl_collections::prelude::*;
///
/// #[derive(Capture)]
/// struct Graph<'a> {
///     offsets: &'a [usize],
///     edges: &'a [u32],
/// }
///
/// #[cl_fn]
/// impl Graph<'_> {
///     fn neighbours(&self, node: usize) -> &[u32] {
///         &self.edges[self.offsets[node]..self.offsets[node + 1]]
///     }
/// }
///
/// let graph = Graph { offsets: &[0, 2, 3], edges: &[0, 1, 1] };
/// let has_loop = CLVec::range(0..2usize).map(cl!(|node| graph.neighbours(node).contains(&0)));
/// assert_eq!(has_loop.to_vec()?, [true, false]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
pub use cl_collections_macros::Capture;
/// Lets a [`CLVec`] hold a struct or an enum, which must be `Copy`. It is stored as one column per
/// field, and a kernel reads only the fields that it uses.
///
/// With `#[element(eq)]` a kernel can compare it with `==`, field by field, as std's derive does. With
/// `#[element(ord)]` it also has `<`, `cmp`, `min` and `max`, and is a key to sort and group by.
///
/// ```
/// use cl_collections::prelude::*;
///
/// #[derive(Clone, Copy, Element)]
/// struct Particle {
///     position: f32,
///     speed: f32,
/// }
///
/// let particles = CLVec::from([Particle { position: 1.0, speed: 2.0 }]);
/// let moved = particles.map(cl!(|p| Particle { position: p.position + p.speed, ..p }));
/// assert_eq!(moved.map(|p| p.position).to_vec()?, [3.0]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
pub use cl_collections_macros::Element;
/// Turns a closure of restricted, ordinary Rust into one that a [`CLVec`] can run as a kernel.
///
/// It can branch, loop, match, build structs, call [`#[cl_fn]`](cl_fn) functions, and index
/// captured collections. What it cannot do is a compile error. [The manual](manual::closures) lists both.
///
/// ```
/// use cl_collections::prelude::*;
///
/// let steps = CLVec::range(1..=6u32).map(cl!(|mut n| {
///     let mut steps = 0;
///     while n != 1 {
///         n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
///         steps += 1;
///     }
///     steps
/// }));
/// assert_eq!(steps.to_vec()?, [0, 1, 7, 2, 5, 8]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
///
/// What it captures is read when the method is called. A captured `Vec` or slice is copied at each
/// call; a captured `CLVec` is computed and uploaded once.
pub use cl_collections_macros::cl;
/// Makes a function, or the methods of an `impl` block or a trait, callable from [`cl!`]. It stays
/// callable as plain Rust, unless it is `#[cl_fn(kernel_only)]`, which lets it index collections.
///
/// ```
/// use cl_collections::prelude::*;
///
/// #[cl_fn]
/// fn lerp<T: Float>(from: T, to: T, t: T) -> T {
///     from + (to - from) * t
/// }
///
/// let halfway = CLVec::from([2.0f32, 4.0]).map(cl!(|x| lerp(x, 10.0, 0.5)));
/// assert_eq!(halfway.to_vec()?, [lerp(2.0, 10.0, 0.5), 7.0]);
/// # Ok::<(), cl_collections::Error>(())
/// ```
pub use cl_collections_macros::cl_fn;

/// The version of `ocl` whose queues and buffers [`Device::from_ocl_queue`] and its kin take.
#[cfg(not(target_family = "wasm"))]
pub use ocl;

/// The manual, a page in each module.
#[cfg(all(doc, not(doctest)))]
pub mod manual {
    macro_rules! pages {
        ($($page:ident)*) => {$(
            #[cl_collections_macros::manual_page]
            pub mod $page {}
        )*};
    }
    pages!(guide equivalents collections arrays closures other_crates devices scaling tools errors performance);
}

/// What nearly every program needs.
pub mod prelude {
    pub use crate::{
        Border, CLArray, CLFn, CLMap, CLScalar, CLVec, Capture, Device, Element, Float, Int, Num,
        cl, cl_fn, multizip,
    };
}

/// What the macros expand into. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::device::{testing, tools};
    pub use crate::element::Plain;
    pub use crate::ir::{Layout, Ty};
    pub use crate::stage::expansion::*;
    pub use crate::stage::{Element, Staged, Val};

    /// For the tests, which try bare closures and totals as each profile has them.
    pub fn check_overflow(checks: bool) {
        crate::stage::LIBRARY_CHECKS_OVERFLOW.store(checks, std::sync::atomic::Ordering::SeqCst);
    }

    /// For the tests, which make small messages take several rounds.
    pub fn limit_messages(bytes: usize) {
        crate::shard::LARGEST_ROUND.store(bytes, std::sync::atomic::Ordering::SeqCst);
    }
}
