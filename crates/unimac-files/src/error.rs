use std::fmt::Display;
use std::io;

use crate::model::finding::words_of;

/// Why a job stopped. Its message is for people, and names the path; programs go by its kind.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    flaw: Option<Flaw>,
}

/// Why a manifest was refused, where that changes what the user should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It is a manifest, and has been altered or damaged.
    Damaged,
    /// A later release may be able to read it.
    Newer,
    /// It is some other file.
    Foreign,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The manifest was made with another key.
    WrongKey,
    /// The manifest is altered, cut, too large or not understood.
    BadManifest,
    /// The manifest is authentic, but has another label than the one demanded.
    WrongLabel,
    /// No key was named, and there is none in the usual place.
    NoKey,
    /// What was given as a key is not one.
    BadKey,
    /// There is no manifest to verify against.
    NoManifest,
    /// A manifest cannot be written where it is to go.
    ManifestPlace,
    /// The data is a device or a pipe, which can be read only as a stream.
    SpecialFile,
    /// The options make no sense.
    Usage,
    /// Reading or writing failed.
    Io,
    /// The observer asked to stop.
    Cancelled,
    /// The manifest is authentic, but its place has gone back, or the latest was demanded and it is not.
    NotLatest,
    /// The tree is empty, as a disk that is not mounted would be, and its manifest is not.
    EmptyTree,
    /// The job needs a manifest of format 2.
    OldFormat,
    /// A checksum list is not understood.
    BadList,
    /// What was read through a [`Tree`](crate::Tree) is not what is recorded.
    Mismatch,
    /// The manifest has no file of that name, or the history no such generation.
    NotRecorded,
    /// The tree had a manifest, and has none now.
    LostManifest,
    /// A copy has changes that its source does not have.
    Forked,
}

impl ErrorKind {
    /// Whether something failed to verify (exit status 1), and not the job to run (status 2).
    pub fn is_inauthentic(self) -> bool {
        use ErrorKind::{
            BadList, BadManifest, EmptyTree, Mismatch, NotLatest, WrongKey, WrongLabel,
        };

        matches!(
            self,
            WrongKey | BadManifest | WrongLabel | NotLatest | EmptyTree | BadList | Mismatch
        )
    }

    /// An error of this kind. No part of the stable interface.
    #[doc(hidden)]
    pub fn because(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string(), flaw: None }
    }
}

impl Flaw {
    /// The flaw of the manifest that `error` refuses.
    pub fn of(error: &Error) -> Option<Self> {
        error.flaw
    }

    pub(crate) fn because(self, message: impl Display) -> Error {
        Error { flaw: Some(self), ..ErrorKind::BadManifest.because(message) }
    }
}

impl Error {
    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn with_line(self, line: impl Display) -> Self {
        Self { message: format!("{}\n{line}", self.message), ..self }
    }

    pub(crate) fn cancelled() -> Self {
        ErrorKind::Cancelled.because("cancelled")
    }
}

impl From<unimac::Error> for Error {
    fn from(error: unimac::Error) -> Self {
        (if error == unimac::Error::Random { ErrorKind::Io } else { ErrorKind::Usage })
            .because(error)
    }
}

pub(crate) trait Context<T> {
    /// Turns an I/O error into "cannot `verb` `object`: cause".
    fn cannot(self, verb: &str, object: impl Display) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn cannot(self, verb: &str, object: impl Display) -> Result<T, Error> {
        self.map_err(|error| cannot(verb, object, &error))
    }
}

pub(crate) fn cannot(verb: &str, object: impl Display, error: &io::Error) -> Error {
    ErrorKind::Io.because(format_args!("cannot {verb} {object}: {}", words_of(error)))
}
