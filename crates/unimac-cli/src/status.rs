//! The exit status.

use std::fmt::Display;

use unimac_files::Verdict;

use crate::output::note;

/// Where several apply, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Success,
    /// The job could not be done.
    Trouble,
    /// Something does not verify.
    Inauthentic,
}

impl Status {
    pub fn of_output(is_written: bool) -> Self {
        if is_written { Self::Success } else { Self::Trouble }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Inauthentic => 1,
            Self::Trouble => 2,
        }
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Intact => Self::Success,
            Verdict::Differs => Self::Inauthentic,
            Verdict::Incomplete => Self::Trouble,
        }
    }
}

pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    pub fn trouble(message: impl Display) -> Self {
        Self { status: Status::Trouble, message: message.to_string() }
    }

    pub fn report(self) -> Status {
        note(self.message);
        self.status
    }
}

impl From<unimac::Error> for Failure {
    fn from(error: unimac::Error) -> Self {
        // A tag of the wrong length is a tag that does not verify.
        let inauthentic =
            matches!(error, unimac::Error::Mismatch | unimac::Error::TagLength { .. });
        Self {
            status: if inauthentic { Status::Inauthentic } else { Status::Trouble },
            message: error.to_string(),
        }
    }
}

impl From<unimac_files::Error> for Failure {
    fn from(error: unimac_files::Error) -> Self {
        let status =
            if error.kind().is_inauthentic() { Status::Inauthentic } else { Status::Trouble };
        Self { status, message: error.to_string() }
    }
}
