//! The back end for any CPU: the vector operations in plain integer arithmetic.

/// The array of `$element` for each listed `$i`. A build for small code would keep a loop, and the AES
/// round would then take five times as long.
macro_rules! each {
    ($i:ident in $($value:literal)* => $element:expr) => {
        [$({
            let $i: usize = $value;
            $element
        }),*]
    };
}

mod aes;
mod clmul;
mod int;
mod sbox;

/// The token that proves nothing.
#[derive(Clone, Copy)]
pub struct Portable;

impl Portable {
    /// Runs `kernel` out of line, to keep it out of the way of the fast paths.
    #[inline(never)]
    pub fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }
}
