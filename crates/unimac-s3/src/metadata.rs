//! A file's time and mode in an object's metadata, as rclone writes and reads them.

use std::borrow::Cow;

use object_store::Attribute;
use unimac_files::internal::{Attributes, Time};

/// Seconds since 1970, as a decimal fraction.
const TIME: Attribute = Attribute::Metadata(Cow::Borrowed("mtime"));
/// `st_mode` in octal.
const MODE: Attribute = Attribute::Metadata(Cow::Borrowed("mode"));

const REGULAR_FILE: u16 = 0o100_000;
const PERMISSIONS: u16 = 0o7777;
const SECOND: i128 = 1_000_000_000;

pub fn write(Attributes { time, mode }: Attributes) -> impl Iterator<Item = (Attribute, String)> {
    let time = time.map(|Time { seconds, nanos }| {
        let nanos = i128::from(seconds) * SECOND + i128::from(nanos);
        let sign = if nanos < 0 { "-" } else { "" };
        (TIME, format!("{sign}{}.{:09}", nanos.abs() / SECOND, nanos.abs() % SECOND))
    });
    time.into_iter().chain(mode.map(|mode| (MODE, format!("{:o}", REGULAR_FILE | mode))))
}

/// What other tools have written there in other forms is left out. Nothing vouches for metadata, so
/// it never gives set-user-id, set-group-id or the sticky bit.
pub fn read(metadata: &object_store::Attributes) -> Attributes {
    let mode = metadata.get(&MODE).and_then(|mode| u16::from_str_radix(mode, 8).ok());
    let mode = mode.filter(|mode| matches!(mode & !PERMISSIONS, 0 | REGULAR_FILE));
    Attributes {
        time: metadata.get(&TIME).and_then(|time| Time::from_decimal(time)),
        mode: mode.map(|mode| mode & 0o777),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..1000 {
            let seconds = rng.i64(..) >> rng.u32(..64);
            let time = Some(Time { seconds, nanos: rng.u32(..1_000_000_000) >> rng.u32(..32) });
            let mode = Some(rng.u16(..=0o777));
            let back = read(&write(Attributes { time, mode }).collect());
            assert_eq!((back.time, back.mode), (time, mode));
        }
    }

    #[test]
    fn other_forms_are_not_misread() {
        let both = |time, mode| {
            let Attributes { time, mode } =
                read(&[(TIME, time), (MODE, mode)].into_iter().collect());
            (time.map(|time| (time.seconds, time.nanos)), mode)
        };
        assert_eq!(both("-1.25", "0104755"), (Some((-2, 750_000_000)), Some(0o755)));
        assert_eq!(both("17", "644"), (Some((17, 0)), Some(0o644)));
        // s3fs writes the mode in decimal.
        assert_eq!(both("2017-09-24 19:53:52.000000000 +0000", "33261"), (None, None));
    }
}
