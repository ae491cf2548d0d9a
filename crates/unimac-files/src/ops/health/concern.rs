//! What is wrong with an archive, and the command that deals with it.

use std::fmt::{self, Display};

use crate::engine::report::Verdict;
use crate::model::name::Name;

pub const MOST_NAMED: usize = 5;

/// Something that needs its keeper's attention.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Concern {
    /// What it is.
    pub kind: ConcernKind,
    /// What it makes of the run's verdict. With [`Intact`](Verdict::Intact) it is only a remark.
    pub verdict: Verdict,
    /// The id of the place that it is about, if it is about one that is known.
    pub place: Option<String>,
    /// For people to read, and safe to print.
    pub message: String,
    /// The first few files that it is about.
    pub names: Vec<Name>,
    /// The ways on, the most usual first.
    pub remedies: Vec<Remedy>,
}

/// The kinds of [`Concern`], the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ConcernKind {
    /// So much was edited or is gone that `keep` accepted none of it.
    Suspicious,
    /// A place has damaged files, or a manifest that cannot be used.
    Damaged,
    /// A place lacks files that it had.
    Missing,
    /// A place has an older generation than it is known to have had.
    GoneBack,
    /// Some files have too few good copies.
    FewCopies,
    /// A place has changes of its own.
    Forked,
    /// A place has a later generation than the one that was named.
    Ahead,
    /// A step of `keep` could not be done.
    Failed,
    /// The tree has changes that `keep` did not accept, or a copy has files that are not recorded.
    Unrecorded,
    /// A place has not been read in time.
    Overdue,
    /// A copy has not got all that was chosen for it.
    Lacking,
    /// A place has parity that does not fully protect all of it.
    WeakParity,
    /// A kept SHA256SUMS is out of date, or lacks its signature.
    StaleList,
    /// Two places would be lost together.
    SharedDisk,
    /// No other place is known.
    NoCopy,
}

/// A command, and when it is the right one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remedy {
    /// Such as "if the changes are yours".
    pub when: &'static str,
    /// The words after `unimac`. The remedy displays as the command, quoted for a POSIX shell.
    pub arguments: Vec<String>,
}

impl Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = shlex::try_join(self.arguments.iter().map(String::as_str));
        write!(f, "unimac {}", line.expect("printable text has no NUL"))
    }
}

impl Display for ConcernKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Suspicious => "suspicious",
            Self::Damaged => "damaged",
            Self::Missing => "missing",
            Self::GoneBack => "gone back",
            Self::FewCopies => "few copies",
            Self::Forked => "forked",
            Self::Ahead => "ahead",
            Self::Failed => "failed",
            Self::Unrecorded => "unrecorded",
            Self::Overdue => "overdue",
            Self::Lacking => "lacking",
            Self::WeakParity => "weak parity",
            Self::StaleList => "stale list",
            Self::SharedDisk => "one disk",
            Self::NoCopy => "no copy",
        })
    }
}

impl Concern {
    pub(crate) fn new(kind: ConcernKind, place: Option<String>, message: impl Display) -> Self {
        use ConcernKind::*;
        let verdict = match kind {
            Forked | Ahead | Lacking | WeakParity | StaleList | SharedDisk | NoCopy => {
                Verdict::Intact
            }
            Failed => Verdict::Incomplete,
            _ => Verdict::Differs,
        };
        let (names, remedies) = Default::default();
        Self { kind, verdict, place, message: message.to_string(), names, remedies }
    }

    pub(crate) fn naming<'a>(self, names: impl IntoIterator<Item = &'a Name>) -> Self {
        Self { names: names.into_iter().take(MOST_NAMED).cloned().collect(), ..self }
    }

    pub(crate) fn remedy(mut self, when: &'static str, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&word| word.into()).collect();
        self.remedies.push(Remedy { when, arguments });
        self
    }
}

/// Such as "1 file" and "2 files".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
