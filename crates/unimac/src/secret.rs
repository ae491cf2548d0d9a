//! Holding secrets, and the one place where something learnt from them becomes public.

use core::fmt;
use core::hint::black_box;
use core::ops::{Deref, DerefMut};

/// Plain data with a value that says nothing.
pub trait Blank: Copy {
    const BLANK: Self;
}

macro_rules! blank_integers {
    ($($integer:ty),*) => {$(
        impl Blank for $integer {
            const BLANK: Self = 0;
        }
    )*};
}
blank_integers!(u8, u32, u64, u128);

impl<T: Blank, const N: usize> Blank for [T; N] {
    const BLANK: Self = [T::BLANK; N];
}

/// A value that is wiped on drop and silent in `Debug`.
///
/// Copies that the compiler leaves in registers or on the stack are out of its reach. It is aligned
/// so that no block of a key or state straddles two cache lines.
#[repr(align(16))]
pub struct Secret<T: Blank>(pub T);

impl<T: Blank> Secret<T> {
    pub const fn blank() -> Self {
        Self(T::BLANK)
    }
}

impl<T: Blank> Clone for Secret<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T: Blank> Drop for Secret<T> {
    #[inline]
    fn drop(&mut self) {
        // A plain store and a barrier: `Zeroize` would write one volatile byte at a time.
        self.0 = T::BLANK;
        zeroize::optimization_barrier(&self.0);
    }
}

impl<T: Blank> Deref for Secret<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Blank> DerefMut for Secret<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Blank> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

/// Makes public one bit that was computed from secrets, so that the caller may branch on it.
///
/// The constant-time check allows a secret branch in this function and nowhere else.
#[inline(never)]
pub fn declassify(bit: bool) -> bool {
    let mut public = false;
    if bit {
        // The barrier keeps this a branch, whose result no longer carries the taint.
        *black_box(&mut public) = true;
    }
    public
}
