//! x86-64: the CPU tokens.

/// Defines methods that are one expression of intrinsics on two registers.
macro_rules! binary {
    ($($method:ident($a:ident, $b:ident) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            let ($a, $b) = (self.0, other.0);
            // SAFETY: a token that proves the feature made `self`.
            Self(unsafe { $body })
        }
    )*};
}

mod aes;
mod int;

/// Defines a token that proves `features`, and gives up to the weaker tokens in `implies`.
macro_rules! token {
    ($name:ident, $probe:ident, [$($feature:tt),*], implies [$($weaker:ident),*]) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name(());

        cpufeatures::new!($probe, $($feature),*);

        impl $name {
            pub fn detect() -> Option<Self> {
                $probe::get().then_some(Self(()))
            }

            /// Runs `kernel` in a function that is compiled with this token's instructions.
            #[inline(always)]
            pub fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])*
                fn $probe<R>(kernel: impl FnOnce() -> R) -> R {
                    kernel()
                }
                // SAFETY: `self` exists, so `detect` has seen these features.
                unsafe { $probe(kernel) }
            }
        }

        $(impl From<$name> for $weaker {
            #[inline(always)]
            fn from(_: $name) -> Self {
                Self(())
            }
        })*
    };
}

token!(AesNi, aesni, ["aes", "pclmulqdq", "sse4.1"], implies []);
token!(Avx2, avx2, ["aes", "pclmulqdq", "avx2", "bmi2"], implies []);
token!(
    Avx512,
    avx512,
    ["aes", "pclmulqdq", "avx2", "bmi2", "avx512f", "avx512bw", "avx512vl"],
    implies[Avx2]
);
token!(Vaes256, vaes256, ["aes", "pclmulqdq", "avx2", "bmi2", "vaes", "vpclmulqdq"], implies[Avx2]);
token!(
    Vaes512,
    vaes512,
    ["aes", "pclmulqdq", "avx2", "bmi2", "avx512f", "avx512bw", "avx512vl", "vaes", "vpclmulqdq"],
    implies [Avx2, Avx512, Vaes256]
);
token!(
    Ifma,
    ifma,
    [
        "aes", "pclmulqdq", "avx2", "bmi2", "avx512f", "avx512bw", "avx512vl", "vaes", "vpclmulqdq",
        "avx512ifma", "gfni"
    ],
    implies [Avx2, Avx512, Vaes256, Vaes512]
);

/// What [`Vaes512`] proves, with vectors of `LANES` lanes. They keep its 32 registers, its three-way XOR
/// and its masks.
#[derive(Clone, Copy)]
pub struct Shortened<const LANES: usize>(());

impl<const LANES: usize> From<Vaes512> for Shortened<LANES> {
    #[inline(always)]
    fn from(_: Vaes512) -> Self {
        Self(())
    }
}

impl From<Shortened<2>> for Shortened<1> {
    #[inline(always)]
    fn from(_: Shortened<2>) -> Self {
        Self(())
    }
}
