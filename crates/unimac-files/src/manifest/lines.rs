//! The canonical lines of a text, whatever an editor or a mail system did to it.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{MAX_LEN, MAX_LINE_LEN};

/// `input` as UTF-8 without a byte order mark, also if it is UTF-16.
pub fn decoded(mut input: impl Read) -> io::Result<impl BufRead> {
    let mut start = Vec::new();
    input.by_ref().take(2).read_to_end(&mut start)?;
    // A manifest begins with ASCII, which gives away UTF-16 that has no mark.
    let unmarked = match start[..] {
        [1..0x80, 0] => Some(UTF_16LE),
        [0, 1..0x80] => Some(UTF_16BE),
        _ => None,
    };
    let input = BufReader::with_capacity(64 << 10, io::Cursor::new(start).chain(input));
    let decoder = DecodeReaderBytesBuilder::new()
        .encoding(unmarked)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    Ok(BufReader::with_capacity(64 << 10, decoder))
}

pub enum LineError {
    Io(io::Error),
    LongLine,
    LongText,
}

/// Lines without their outer blanks, and without the empty ones. CR and LF both end a line.
pub struct Lines<R> {
    input: R,
    line: Vec<u8>,
    len: u64,
    line_feeds: u64,
    /// The number of the last line, as an editor would count it.
    pub number: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, line: Vec::new(), len: 0, line_feeds: 0, number: 0 }
    }

    /// Moves to the next line. At the end of the text, that is the empty one.
    pub fn advance(&mut self) -> Result<&[u8], LineError> {
        self.line.clear();
        let start = self.len;
        loop {
            self.number = self.line_feeds + 1;
            let available = self.input.fill_buf().map_err(LineError::Io)?;
            let end = memchr::memchr2(b'\n', b'\r', available);
            let (used, exhausted) =
                (end.map_or(available.len(), |end| end + 1), available.is_empty());
            self.line.extend(&available[..end.unwrap_or(used)]);
            self.line_feeds += u64::from(available[..used].ends_with(b"\n"));
            self.input.consume(used);
            self.len += used as u64;
            if self.len - start > MAX_LINE_LEN as u64 {
                return Err(LineError::LongLine);
            } else if self.len > MAX_LEN {
                return Err(LineError::LongText);
            } else if exhausted || end.is_some() && !self.line().is_empty() {
                return Ok(self.line());
            } else if end.is_some() {
                // Otherwise each blank line would be scanned again with every later one.
                self.line.clear();
            }
        }
    }

    /// Hands `take` up to `most` of the next lines, as far as they are at hand, have `N` bytes with
    /// their line feed, and `fit`. Says how many those were.
    pub fn take_run<const N: usize, E>(
        &mut self,
        most: u64,
        fit: impl Fn(&[u8; N]) -> bool,
        take: impl FnOnce(&[u8]) -> Result<(), E>,
    ) -> Result<u64, E> {
        // The next `advance` meets the same error.
        let Some(Ok(available)) = (most > 0).then(|| self.input.fill_buf()) else { return Ok(0) };
        let lines = available.as_chunks().0.iter().zip(0..most);
        let count = lines.take_while(|(line, _)| fit(line)).count();
        take(&available[..N * count])?;
        self.input.consume(N * count);
        self.len += (N * count) as u64;
        self.line_feeds += count as u64;
        Ok(count as u64)
    }

    /// With its outer blanks.
    pub fn whole_line(&self) -> &[u8] {
        &self.line
    }

    pub fn line(&self) -> &[u8] {
        let is_text = |byte: &u8| !matches!(byte, b' ' | b'\t');
        let end = self.line.iter().rposition(is_text).map_or(0, |last| last + 1);
        &self.line[self.line.iter().position(is_text).unwrap_or(0)..end]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_have_16_gib() {
        let mut lines = Lines { len: (16 << 30) - 4, ..Lines::new(&b"one\n\n"[..]) };
        assert!(matches!(lines.advance(), Ok(b"one")));
        assert!(matches!(lines.advance(), Err(LineError::LongText)));
    }
}
