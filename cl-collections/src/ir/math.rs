//! The functions whose results are bounded in ULP rather than exact.

/// Hands `$then!` the table. A row has the variant, Rust's method and its further operand,
/// OpenCL's function and its fast form, and the host's `f64` function.
macro_rules! math_table {
    ($then:ident) => {
        $then! {
            Sin: sin(), "sin", Some("native_sin"), f64::sin;
            Cos: cos(), "cos", Some("native_cos"), f64::cos;
            Tan: tan(), "tan", Some("native_tan"), f64::tan;
            Asin: asin(), "asin", None, f64::asin;
            Acos: acos(), "acos", None, f64::acos;
            Atan: atan(), "atan", None, f64::atan;
            Atan2: atan2(other), "atan2", None, f64::atan2;
            Sinh: sinh(), "sinh", None, f64::sinh;
            Cosh: cosh(), "cosh", None, f64::cosh;
            Tanh: tanh(), "tanh", None, f64::tanh;
            // std's own formulas for these three overflow or lose digits at the ends of the range.
            Asinh: asinh(), "asinh", None, libm::asinh;
            Acosh: acosh(), "acosh", None, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
            Atanh: atanh(), "atanh", None, libm::atanh;
            Exp: exp(), "exp", Some("native_exp"), f64::exp;
            Exp2: exp2(), "exp2", Some("native_exp2"), f64::exp2;
            ExpM1: exp_m1(), "expm1", None, f64::exp_m1;
            Ln: ln(), "log", Some("native_log"), f64::ln;
            Ln1p: ln_1p(), "log1p", None, f64::ln_1p;
            Log2: log2(), "log2", Some("native_log2"), f64::log2;
            Log10: log10(), "log10", Some("native_log10"), f64::log10;
            Cbrt: cbrt(), "cbrt", None, f64::cbrt;
            Erf: erf(), "erf", None, libm::erf;
            Erfc: erfc(), "erfc", None, libm::erfc;
            Hypot: hypot(other), "hypot", None, f64::hypot;
            Pow: powf(other), "pow", None, f64::powf;
        }
    };
}
pub(crate) use math_table;

macro_rules! define {
    ($($name:ident: $_method:ident($($other:ident)?), $exact:literal, $fast:expr, $host:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Math {
            $($name),*
        }

        impl Math {
            pub fn arity(self) -> usize {
                match self {
                    $(Math::$name => ["self", $(stringify!($other))?].len()),*
                }
            }

            pub fn opencl_name(self) -> &'static str {
                match self {
                    $(Math::$name => $exact),*
                }
            }

            pub fn fast_opencl_name(self) -> Option<&'static str> {
                match self {
                    $(Math::$name => $fast),*
                }
            }

            /// A function of one operand ignores the second.
            pub fn host_function(self) -> fn(f64, f64) -> f64 {
                match self {
                    $(Math::$name => |x, _second| {
                        $(let $other = _second;)?
                        let function = $host;
                        function(x $(, $other)?)
                    }),*
                }
            }
        }
    };
}
math_table!(define);
