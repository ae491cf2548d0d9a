//! What can be wrong with a path, and why.

use std::fmt;
use std::io;
use std::ops::Range;

use super::escape::printable;
use super::name::Name;
use super::trouble::Trouble;

/// One path that is not as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub problem: Problem,
    /// With which path.
    pub name: Name,
    /// More about it, for people to read, and safe to print.
    pub detail: Option<String>,
    /// Why a file's content differs, if its time tells.
    pub cause: Option<Cause>,
    /// The bytes of each piece that differs or cannot be read, if the file was read in pieces.
    pub ranges: Option<Vec<Range<u64>>>,
    /// Why the path could not be read or written.
    pub(crate) trouble: Option<Trouble>,
    /// The run accepts this difference, or has mended it. So it does not count against the verdict.
    pub settled: bool,
    /// It is one end of a move. `tag` and `verify` learn of moves only at their end, and leave
    /// this false.
    pub moved: bool,
    /// Which of the copies that `copy` was given it is about, from 0. `None` is the source.
    pub copy: Option<usize>,
}

impl Finding {
    pub(crate) fn new(problem: Problem, name: &Name) -> Self {
        let (detail, cause, ranges, trouble, settled, moved, copy) = Default::default();
        Self { problem, name: name.clone(), detail, cause, ranges, trouble, settled, moved, copy }
    }

    pub(crate) fn unreadable(name: &Name, error: &io::Error) -> Self {
        Self::from_error(Problem::Unreadable, name, error)
    }

    pub(crate) fn from_error(problem: Problem, name: &Name, error: &io::Error) -> Self {
        let finding = Self { trouble: Some(Trouble::of(error)), ..Self::new(problem, name) };
        finding.with_detail(printable(&words_of(error)))
    }

    pub(crate) fn with_detail(self, detail: impl fmt::Display) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }
}

/// The operating system's words for an error, without its number.
pub fn words_of(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// What can be wrong with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// Its bytes, type, link target or recorded permission bits differ.
    Changed,
    /// It is in the manifest, and not in the tree.
    Missing,
    /// It is in the tree, and not in the manifest.
    Added,
    /// It could not be read, so nothing is known of it or of what it holds.
    Unreadable,
    /// `copy` or `repair` could not write it.
    Unwritable,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Changed => "changed",
            Self::Missing => "missing",
            Self::Added => "added",
            Self::Unreadable => "unreadable",
            Self::Unwritable => "unwritable",
        })
    }
}

/// What has happened to a file's content. Times are only hints: whoever holds the storage can set
/// them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Nothing. Only a [`Move`] has this cause.
    Intact,
    /// It differs, and the file has a new time.
    Edited,
    /// It differs, though the file has the recorded time.
    Damaged,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Intact => "intact",
            Self::Edited => "edited",
            Self::Damaged => "damaged",
        })
    }
}

/// A missing file that has turned up under another name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Move {
    /// Its name in the manifest.
    pub from: Name,
    /// Its name now.
    pub to: Name,
    /// `None` if it was not read, or if it differs and there is no time to tell why.
    pub cause: Option<Cause>,
    /// The bytes of each piece that differs, if it was read and differs.
    pub ranges: Option<Vec<Range<u64>>>,
    /// It went along with one of the report's `folder_moves`.
    pub with_folder: bool,
    /// `accept` has recorded it as it is now.
    pub settled: bool,
}

/// A missing folder whose files have turned up in another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FolderMove {
    /// Its name in the manifest.
    pub from: Name,
    /// Its name now.
    pub to: Name,
    /// How many files moved with it.
    pub files: u64,
}
