//! What a hash offers so that threads can share one message.

/// Threads take a message in parts of this size, which fit a core's second-level cache.
pub const PART_LEN: usize = 128 << 10;

pub type Part = [u8; PART_LEN];

/// A hash that can do nearly all the work on a part without having seen what comes before it.
///
/// Summaries are as secret as the key, and never leave this crate.
#[cfg_attr(not(feature = "rayon"), allow(dead_code))]
pub trait Split<State: ?Sized>: Sync {
    /// The number of bytes in a summary.
    fn summary_len(&self) -> usize;

    fn summarize(&self, part: &Part, summary: &mut [u8]);

    /// Does to `state`, which has absorbed a whole number of parts, what the part itself would.
    fn join(&self, state: &mut State, summary: &[u8]);
}

/// An argument that no other crate can name or make. It keeps a method of a public trait private.
#[derive(Clone, Copy)]
pub struct Internal;
