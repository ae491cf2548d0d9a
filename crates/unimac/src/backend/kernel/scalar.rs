//! Loops that need no vectors, only the CPU's best 64-bit multiplication.

use crate::Backend;
use crate::backend::dispatch;

/// Runs `kernel`, which must be inlined, with BMI2's `mulx` where the back end has it.
#[inline(always)]
pub fn run<R>(backend: Backend, kernel: impl FnOnce() -> R) -> R {
    dispatch!(backend, ints(2), |_cpu| kernel())
}
