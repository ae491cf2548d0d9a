use std::fmt::Display;
use std::io;

/// Why a job stopped. Its message is for people, and names the path; programs go by its kind.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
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
}

impl ErrorKind {
    /// Whether something failed to verify (exit status 1), and not the job to run (status 2).
    pub fn is_inauthentic(self) -> bool {
        matches!(self, Self::WrongKey | Self::BadManifest | Self::WrongLabel)
    }

    pub(crate) fn because(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string() }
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
    ErrorKind::Io.because(format_args!("cannot {verb} {object}: {}", cause(error)))
}

/// The operating system's words, without its number.
pub(crate) fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}
