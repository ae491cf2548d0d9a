//! Printing that cannot panic.

use std::fmt::Display;
use std::io::{self, Write};

use crate::status::Status;

/// Says something on standard error. If that fails there is nobody left to tell.
pub fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "unimac: {message}");
}

/// Where results go. After a failed write the job goes on, so that its verdict is not lost.
pub struct Output {
    stream: Box<dyn Write + Send>,
    failure: Option<io::Error>,
}

impl Output {
    pub fn standard() -> Self {
        Self { stream: Box::new(io::stdout()), failure: None }
    }

    /// Leaves standard output free for a manifest.
    pub fn move_to_stderr(&mut self) {
        self.stream = Box::new(io::stderr());
    }

    pub fn text(&mut self, text: impl Display) {
        if self.failure.is_none() {
            self.failure = self.stream.write_all(text.to_string().as_bytes()).err();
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

    pub fn close(mut self) -> Status {
        let Some(error) = self.failure.or_else(|| self.stream.flush().err()) else {
            return Status::Success;
        };
        if error.kind() != io::ErrorKind::BrokenPipe {
            note(format_args!("cannot write the output: {error}"));
        }
        Status::Trouble
    }
}
