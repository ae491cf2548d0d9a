//! Which counters have been taken: a ring of bits, as in RFC 6479. Nothing here is secret.

use core::fmt;

use crate::Error;

/// A counter this far below the highest, or further, is stale.
const WIDTH: u64 = 2048;

/// Words are cleared whole, so the ring needs one more than the window fills. A power of two spares
/// a division.
const WORDS: u64 = (WIDTH / 64 + 1).next_power_of_two();

pub struct Window {
    /// The highest counter taken, or 0 before the first.
    highest: u64,
    /// Counter n is bit n mod 64 of word ⌊n / 64⌋ mod `WORDS`.
    ring: [u64; WORDS as usize],
}

impl Window {
    pub const fn new() -> Self {
        Self { highest: 0, ring: [0; _] }
    }

    /// Records a counter, or else changes nothing.
    #[inline]
    pub fn take(&mut self, counter: u64) -> Result<(), Error> {
        if counter > self.highest {
            let (from, to) = (self.highest / 64, counter / 64);
            for word in from..to.min(from + WORDS) {
                *self.word(word + 1) = 0;
            }
            self.highest = counter;
        } else if self.highest - counter >= WIDTH {
            return Err(Error::Stale);
        }
        let (word, bit) = (self.word(counter / 64), 1 << (counter % 64));
        if *word & bit != 0 {
            return Err(Error::Replayed);
        }
        *word |= bit;
        Ok(())
    }

    #[inline]
    fn word(&mut self, number: u64) -> &mut u64 {
        &mut self.ring[(number % WORDS) as usize]
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Window").field("highest", &self.highest).finish_non_exhaustive()
    }
}
