//! Printing that cannot panic.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};

/// Says something on standard error. If that fails there is nobody left to tell.
pub fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "unimac: {message}");
}

/// Where results go. After a failed write the job goes on, so that its verdict is not lost.
pub struct Output {
    stream: Box<dyn Write + Send>,
    failure: Option<io::Error>,
    /// It is a terminal, and the user has not turned colour off.
    pub has_colour: bool,
}

impl Output {
    pub fn standard() -> Self {
        Self::to(io::stdout())
    }

    /// Leaves standard output free for a manifest or a list.
    pub fn standard_error() -> Self {
        Self::to(io::stderr())
    }

    fn to(stream: impl RawStream + Send + 'static) -> Self {
        let has_colour = AutoStream::choice(&stream) != ColorChoice::Never;
        Self { stream: Box::new(stream), failure: None, has_colour }
    }

    pub fn text(&mut self, text: impl Display) {
        if self.failure.is_none() {
            // Flushed, since a finding in JSON ends with no line feed and must be seen at once.
            let written = self.stream.write_all(text.to_string().as_bytes());
            self.failure = written.and_then(|()| self.stream.flush()).err();
        }
    }

    pub fn line(&mut self, line: impl Display) {
        self.text(format_args!("{line}\n"));
    }

    /// Prints rows in aligned columns. The first `left` are aligned left, and the rest right.
    pub fn table(&mut self, rows: &[Vec<String>], left: usize) {
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for row in rows {
            let cells = row.iter().enumerate().map(|(i, cell)| match width(i) {
                width if i < left => format!("{cell:width$}  "),
                width => format!("{cell:>width$}  "),
            });
            self.line(cells.collect::<String>().trim_end());
        }
    }

    /// Says whether all was written.
    pub fn close(&mut self) -> bool {
        let Some(error) = self.failure.take() else { return true };
        if error.kind() != io::ErrorKind::BrokenPipe {
            note(format_args!("cannot write the output: {error}"));
        }
        false
    }
}
