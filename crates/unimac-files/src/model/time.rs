//! Modification times, which file systems keep to different precisions.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::SystemTime;

const SECOND: i128 = 1_000_000_000;

/// The precisions of file systems in nanoseconds, from FAT's to that of NTFS. Each divides the last.
const STEPS: [i128; 9] =
    [2 * SECOND, SECOND, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1_000, 100];

/// A point in time, as a file system gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    /// Since 1970.
    pub seconds: i64,
    /// To be added. Less than a second.
    pub nanos: u32,
}

impl Time {
    /// From seconds with an optional sign and fraction, as pax and rclone write them.
    pub fn from_decimal(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = fraction.bytes().all(|byte| byte.is_ascii_digit()).then_some(fraction)?;
        let part: i128 = format!("{digits:0<9.9}").parse().ok()?;
        let part = if whole.starts_with('-') { -part } else { part };
        let nanos = i128::from(whole.parse::<i64>().ok()?) * SECOND + part;
        let seconds = nanos.div_euclid(SECOND).try_into().ok()?;
        Some(Self { seconds, nanos: nanos.rem_euclid(SECOND) as u32 })
    }

    /// Undoes its display.
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let (seconds, nanos) = str::from_utf8(text).ok()?.split_once('.')?;
        let is_plain = nanos.len() == 9 && nanos.as_bytes()[0].is_ascii_digit();
        Some(Self {
            seconds: seconds.parse().ok()?,
            nanos: nanos.parse().ok().filter(|_| is_plain)?,
        })
    }

    pub(crate) fn in_nanos(self) -> i128 {
        i128::from(self.seconds) * SECOND + i128::from(self.nanos)
    }

    /// The coarsest step that this time may have been rounded to.
    fn step(self) -> i128 {
        STEPS.into_iter().find(|step| self.in_nanos() % step == 0).unwrap_or(1)
    }

    /// Whether one of the two is the other, cut or rounded to a file system's step.
    pub(crate) fn matches(self, other: Self) -> bool {
        self == other || (self.in_nanos() - other.in_nanos()).abs() < self.step().max(other.step())
    }

    /// Whether it is so precise that two files are unlikely to share it by chance.
    pub(crate) fn is_precise(self) -> bool {
        !self.nanos.is_multiple_of(1_000_000)
    }

    /// All the times that [match](Self::matches) it, as ranges of nanoseconds. Its own comes first.
    pub(crate) fn matching(self) -> impl Iterator<Item = RangeInclusive<i128>> {
        let (time, own_step) = (self.in_nanos(), self.step());
        let coarser = STEPS.into_iter().filter(move |&step| step > own_step);
        let rounded = coarser.flat_map(move |step| {
            let down = time - time.rem_euclid(step);
            [down..=down, down + step..=down + step]
        });
        [time..=time, time - own_step + 1..=time + own_step - 1].into_iter().chain(rounded)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let nanos = match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        Self { seconds: nanos.div_euclid(SECOND) as i64, nanos: nanos.rem_euclid(SECOND) as u32 }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:09}", self.seconds, self.nanos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(nanos: i128) -> Time {
        Time { seconds: nanos.div_euclid(SECOND) as i64, nanos: nanos.rem_euclid(SECOND) as u32 }
    }

    #[test]
    fn a_time_matches_itself_as_other_file_systems_keep_it() {
        let exact = time(101_123_456_789);
        for kept in [101_123_456_700, 101_120_000_000, 101 * SECOND, 100 * SECOND, 102 * SECOND] {
            assert!(exact.matches(time(kept)) && time(kept).matches(exact), "{kept}");
        }
        for other in [101_123_456_788, 101_123_456_900, 101_140_000_000, 103 * SECOND] {
            assert!(!exact.matches(time(other)), "{other}");
        }
        assert!(time(-1).matches(time(-2 * SECOND)) && !time(0).matches(time(2 * SECOND)));
    }

    #[test]
    fn the_ranges_hold_exactly_the_times_that_match() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut random = || {
            let (nanos, step) = (rng.i128(-3 * SECOND..3 * SECOND), STEPS.get(rng.usize(..11)));
            time(nanos - nanos.rem_euclid(*step.unwrap_or(&1)))
        };
        for _ in 0..20_000 {
            let (a, b) = (random(), random());
            assert_eq!(a.matching().any(|range| range.contains(&b.in_nanos())), a.matches(b));
        }
    }
}
