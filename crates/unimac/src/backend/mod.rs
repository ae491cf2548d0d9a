//! CPU detection, vector types and kernels.
//!
//! Three things keep `unsafe` small:
//!
//! 1. A *CPU token* is a zero-sized proof that some instructions exist. Only detection makes one.
//! 2. A vector can be made only from a token, so its operations ([`vector`]) are safe. They are
//!    in `x86` and `aarch64`, and with the compiler barriers and the prefetch hint they
//!    are the only `unsafe` code here.
//! 3. A [`kernel`] is safe code, written once over those operations. [`dispatch!`] compiles it for
//!    each instruction set and runs the right copy.

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
mod aarch64;
#[allow(unsafe_code)]
mod barrier;
pub mod kernel;
mod portable;
#[allow(unsafe_code)]
mod prefetch;
mod select;
mod vector;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;

pub use barrier::mask;
use prefetch::prefetch;
pub use select::Backend;

/// Runs `body` with `cpu` bound to the best token that `backend` has for some kind of work:
///
/// - `aes(n)`: an [`AesCpu`](vector::AesCpu) whose vectors have at most `n` lanes.
/// - `ints(n)`: likewise an [`IntCpu`](vector::IntCpu).
/// - `ifma`: an `IntCpu` of [`WORDS`](vector::WORDS) words, with [`Madd52`](vector::Madd52) and
///   [`Affine`](vector::Affine). Most CPUs have none, so the result is an `Option`.
///
/// Whatever `body` calls must be `#[inline(always)]`, or it is compiled without the instructions
/// and runs many times slower.
macro_rules! dispatch {
    ($backend:expr, aes(1), $($kernel:tt)*) => {
        dispatch!(@x86 $backend, [Avx2, AesNi], $($kernel)*)
    };
    ($backend:expr, aes(2), $($kernel:tt)*) => {
        dispatch!(@x86 $backend, [Vaes256, Avx2, AesNi], $($kernel)*)
    };
    ($backend:expr, aes(4), $($kernel:tt)*) => {
        dispatch!(@x86 $backend, [Vaes512, Vaes256, Avx2, AesNi], $($kernel)*)
    };
    ($backend:expr, ints(2), $($kernel:tt)*) => {
        dispatch!(@x86 $backend, [Avx2, AesNi], $($kernel)*)
    };
    ($backend:expr, ints(4), $($kernel:tt)*) => {
        dispatch!(@x86 $backend, [Avx512, Avx2, AesNi], $($kernel)*)
    };
    ($backend:expr, ifma, |$cpu:ident| $body:expr) => {
        'run: {
            let backend: $crate::Backend = $backend;
            dispatch!(@try 'run, backend, "x86_64", x86::Ifma, |$cpu| Some($body));
            _ = backend;
            break 'run None;
        }
    };
    (@x86 $backend:expr, [$($token:ident),*], |$cpu:ident| $body:expr) => {
        'run: {
            let backend: $crate::Backend = $backend;
            $(dispatch!(@try 'run, backend, "x86_64", x86::$token, |$cpu| $body);)*
            dispatch!(@try 'run, backend, "aarch64", aarch64::Neon, |$cpu| $body);
            let ($cpu, _) = ($crate::backend::portable::Portable, backend);
            break 'run $cpu.enter(#[inline(always)] move || $body);
        }
    };
    (@try $run:lifetime, $backend:ident, $arch:literal, $module:ident::$token:ident, |$cpu:ident| $body:expr) => {
        #[cfg(target_arch = $arch)]
        if let Some($cpu) = $backend.token::<$crate::backend::$module::$token>() {
            break $run $cpu.enter(#[inline(always)] move || $body);
        }
    };
}
use dispatch;
