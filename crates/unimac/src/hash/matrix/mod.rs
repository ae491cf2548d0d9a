//! The matrix hash of Li and Sovio, *A Fast Hash Family for Memory Integrity*, under any key.
//!
//! The key K is an invertible binary matrix. The state begins at s₀, and each word m of `N` bytes
//! (4, 8 or 16; little-endian) makes it K·(s ⊕ m).
//!
//! **The paper's collision bound does not hold for a [uniform](Matrix::uniform) key**: one fixed pair
//! of messages collides under some 4% of such keys at N = 4. Use [`Matrix::repaired`], for which ε is
//! r / (2^(8N) − 2^(4N)) among messages of the same length of r words. There is no padding here, so
//! messages of different lengths need the length hashed too; [`Matrix64`](crate::Matrix64) does all that.
//!
//! ```
//! use unimac::hash::matrix::{Hasher, Matrix};
//!
//! let key = Matrix::<8>::repaired(|bytes| getrandom::fill(bytes).unwrap())?;
//! let hasher = Hasher::new(key)?;
//! let mut words = [[1; 8]; 100];
//! let digest = hasher.hash([0; 8], &words);
//!
//! // Follow a change of one word without reading the others.
//! let updated = hasher.replace(digest, 100 - 1 - 7, words[7], [2; 8]);
//! words[7] = [2; 8];
//! assert_eq!(updated, hasher.hash([0; 8], &words));
//! # Ok::<(), unimac::Error>(())
//! ```

mod algebra;
mod hasher;
#[cfg(feature = "rayon")]
mod parallel;
mod repaired;
mod sliced;
#[cfg(feature = "alloc")]
mod tables;

pub use algebra::Matrix;
pub use hasher::Hasher;
pub(crate) use repaired::MatrixHash;
use sliced::Sliced;
#[cfg(feature = "alloc")]
pub use tables::NotConstantTimeTables;
