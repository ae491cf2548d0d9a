//! Which paths of a tree a run looks at.

use globset::{Candidate, GlobBuilder, GlobSet};

use crate::{Error, ErrorKind, Name, printable};

pub struct Filter {
    /// Patterns for any kind of entry, and for folders only.
    excludes: [GlobSet; 2],
    /// The manifest in use.
    manifest: Option<Name>,
    /// The parts to check; all of the tree if there are none.
    only: Vec<Name>,
}

impl Filter {
    pub fn new(
        excludes: &[String],
        manifest: Option<Name>,
        only: Vec<Name>,
    ) -> Result<Self, Error> {
        let invalid = |error: globset::Error| {
            let pattern = printable(error.glob().unwrap_or_default());
            // It may quote characters of the pattern.
            let why = error.kind().to_string();
            ErrorKind::Usage.because(format!("cannot exclude {pattern}: {}", printable(&why)))
        };
        let mut sets = [GlobSet::builder(), GlobSet::builder()];
        for exclude in excludes {
            // Taken literally, it would leave out the very files that it was meant to keep.
            if exclude.starts_with('!') {
                return Err(ErrorKind::Usage.because(format!(
                    "cannot exclude {}: a pattern cannot be negated; `\\!` matches a `!`",
                    printable(exclude)
                )));
            }
            // As in .gitignore: a slash at the end means a folder, and any other ties it to the root.
            let pattern = exclude.trim_end_matches('/');
            let pattern = match pattern.contains('/') {
                true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{pattern}"),
            };
            if matches!(&*pattern, "" | "**/") {
                return Err(ErrorKind::Usage.because("a pattern to exclude must name something"));
            }
            let glob =
                GlobBuilder::new(&pattern).literal_separator(true).backslash_escape(true).build();
            sets[usize::from(exclude.ends_with('/'))].add(glob.map_err(invalid)?);
        }
        let excludes = [sets[0].build().map_err(invalid)?, sets[1].build().map_err(invalid)?];
        Ok(Self { excludes, manifest, only })
    }

    pub fn excludes(&self, name: &Name, is_folder: bool) -> bool {
        let matches = |set: &GlobSet| {
            !set.is_empty() && set.is_match_candidate(&Candidate::from_bytes(name.as_bytes()))
        };
        matches(&self.excludes[0]) || is_folder && matches(&self.excludes[1])
    }

    /// Whether the walk goes to `name`, given that it went to the parent. Its kind may be unknown.
    pub fn visits(&self, name: &Name, is_folder: Option<bool>) -> bool {
        let on_the_way =
            || is_folder != Some(false) && self.only.iter().any(|part| part.is_within(name));
        self.manifest.as_ref() != Some(name)
            && !self.excludes(name, is_folder == Some(true))
            && (self.checks(name) || on_the_way())
    }

    /// Whether `name` is in a part that was asked for.
    pub fn checks(&self, name: &Name) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| name.is_within(part))
    }

    pub fn only(&self) -> &[Name] {
        &self.only
    }
}
