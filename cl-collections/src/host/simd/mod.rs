//! The loops over lanes. Each is compiled once per instruction set, and all give the same bits.

mod arithmetic;
mod casts;
mod loops;
mod masks;
mod math;
pub mod plain;
mod prefixes;
mod shuffles;

#[cfg(target_arch = "x86_64")]
use fearless_simd::{Avx2, Avx512};

pub use self::arithmetic::{Operation, Pair, routine};
pub use self::loops::{Call, Lanes, Routine};
pub use self::masks::{MaskUpdate, count_set, mask_routine};
pub use self::prefixes::{add_last_sum, prefix_sums};
pub use self::shuffles::{
    compress, count_from, gather, read_column, spread_lower_ends, unzip, write_column, zip,
};

#[cfg(not(any(
    target_feature = "sse2",
    all(target_arch = "aarch64", target_feature = "neon")
)))]
use fearless_simd::Fallback as Baseline;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
use fearless_simd::Neon as Baseline;
#[cfg(target_feature = "sse2")]
use fearless_simd::Sse2 as Baseline;

/// An instruction set that this machine has.
#[derive(Clone, Copy)]
pub enum SimdLevel {
    /// What the program was built for: SSE2, NEON, or plain scalar code.
    Baseline(Baseline),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

/// Runs `$body` with `$simd` as the level's token.
macro_rules! with_simd {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            SimdLevel::Baseline($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512($simd) => $body,
        }
    };
}
use with_simd;

fn baseline() -> Baseline {
    #[cfg(any(target_feature = "sse2", all(target_arch = "aarch64", target_feature = "neon")))]
    // SAFETY: the whole program is built for this instruction set.
    return unsafe { Baseline::assume_supported() };
    #[cfg(not(any(
        target_feature = "sse2",
        all(target_arch = "aarch64", target_feature = "neon")
    )))]
    return Baseline::new();
}

impl SimdLevel {
    /// From worst to best.
    pub fn available() -> Vec<SimdLevel> {
        #[cfg(target_arch = "x86_64")]
        let wider = {
            let best = fearless_simd::Level::new();
            [best.as_avx2().map(SimdLevel::Avx2), best.as_avx512().map(SimdLevel::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider: [Option<SimdLevel>; 0] = [];
        [SimdLevel::Baseline(baseline())].into_iter().chain(wider.into_iter().flatten()).collect()
    }

    pub fn best() -> SimdLevel {
        SimdLevel::available().pop().unwrap_or(SimdLevel::Baseline(baseline()))
    }

    /// Whether `native` has code for it.
    pub fn assembles(self) -> bool {
        !matches!(self, SimdLevel::Baseline(_))
    }

    pub fn name(self) -> &'static str {
        match self {
            SimdLevel::Baseline(_) if cfg!(target_feature = "sse2") => "SSE2",
            SimdLevel::Baseline(_) if cfg!(target_arch = "aarch64") => "NEON",
            SimdLevel::Baseline(_) => "no SIMD",
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512(_) => "AVX-512",
        }
    }
}
