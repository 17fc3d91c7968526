//! Compiles each lane-wise loop once per instruction set, and picks one at run time.

/// An instruction set that this machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SimdLevel(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    /// What the program was built for: SSE2 or NEON, as a rule.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl SimdLevel {
    pub const BASELINE: SimdLevel = SimdLevel(Level::Baseline);

    /// From worst to best.
    pub fn available() -> Vec<SimdLevel> {
        #[cfg(target_arch = "x86_64")]
        let wider = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("lzcnt") && has!("popcnt");
            let avx512 =
                has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            [avx2.then_some(Level::Avx2), (avx2 && avx512).then_some(Level::Avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider: [Option<Level>; 0] = [];
        [Level::Baseline].into_iter().chain(wider.into_iter().flatten()).map(SimdLevel).collect()
    }

    pub fn best() -> SimdLevel {
        SimdLevel::available().pop().unwrap_or(SimdLevel::BASELINE)
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Baseline => "baseline SIMD",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "AVX-512",
        }
    }
}

/// One instruction's loop. It gives a count or a flag where its instruction has one.
pub trait Routine: Send + Sync {
    /// # Safety
    /// Each register that the routine uses holds `lanes` initialised lanes of the type that it was
    /// made for, and the first, which it writes, overlaps none of the others.
    unsafe fn run(&self, lanes: usize, registers: [*mut u8; 4]) -> bool;
}

/// A routine's body, which must be inlined to take on an instruction set.
pub trait Inlined: Routine + Sized + 'static {
    fn boxed(self, level: SimdLevel) -> Box<dyn Routine> {
        match level.0 {
            Level::Baseline => Box::new(self),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => Box::new(Avx2(self)),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => Box::new(Avx512(self)),
        }
    }
}

impl<R: Routine + 'static> Inlined for R {}

macro_rules! instruction_set {
    ($name:ident, $features:literal) => {
        #[cfg(target_arch = "x86_64")]
        struct $name<R>(R);

        #[cfg(target_arch = "x86_64")]
        impl<R: Routine> Routine for $name<R> {
            // A `SimdLevel` exists only if the machine has its features.
            #[target_feature(enable = $features)]
            unsafe fn run(&self, lanes: usize, registers: [*mut u8; 4]) -> bool {
                // SAFETY: the caller's promise is the same.
                unsafe { self.0.run(lanes, registers) }
            }
        }
    };
}
instruction_set!(Avx2, "avx2,fma,lzcnt,popcnt");
instruction_set!(Avx512, "avx2,fma,lzcnt,popcnt,avx512f,avx512bw,avx512dq,avx512vl");
