//! Deciding what became of each path, and what a new manifest would say of it.

use super::merge::Pair;
use crate::error::cause;
use crate::escape::Escaped;
use crate::filter::Filter;
use crate::job::Outcome;
use crate::lookalike::Lookalikes;
use crate::manifest::{Entry, Kind, Writer};
use crate::walk::Found;
use crate::{Error, Finding, Name, Observer, Problem, Report, printable};

pub struct Judge<'a> {
    report: &'a mut Report,
    writer: Option<&'a mut Writer>,
    filter: &'a Filter,
    observer: &'a dyn Observer,
    /// There is no manifest yet, so it is no news that a path is added.
    first: bool,
    /// The key or the algorithm changes, so no sealed tag carries over.
    rekey: bool,
    lookalikes: Lookalikes,
}

impl<'a> Judge<'a> {
    pub fn new(
        report: &'a mut Report,
        writer: Option<&'a mut Writer>,
        filter: &'a Filter,
        observer: &'a dyn Observer,
        first: bool,
        rekey: bool,
    ) -> Self {
        Self { report, writer, filter, observer, first, rekey, lookalikes: Lookalikes::default() }
    }

    /// There is one outcome for each pair that was read.
    pub fn batch(&mut self, pairs: Vec<Pair>, outcomes: Vec<Outcome>) -> Result<(), Error> {
        let mut outcomes = outcomes.into_iter();
        for pair in pairs {
            match pair {
                Pair::Missing(sealed) => {
                    let excluded = self.filter.excludes(&sealed.name, sealed.kind == Kind::Dir);
                    self.finding(
                        Problem::Missing,
                        &sealed.name,
                        excluded.then(|| "now excluded".into()),
                    );
                }
                Pair::Present { found, sealed, read } => {
                    self.present(found, sealed, if read { outcomes.next() } else { None })?;
                }
            }
        }
        Ok(())
    }

    fn present(
        &mut self,
        found: Found,
        sealed: Option<Entry>,
        outcome: Option<Outcome>,
    ) -> Result<(), Error> {
        let was_file = matches!(sealed, Some(Entry { kind: Kind::File(_), .. }));
        let (matches, fresh, failure) = match outcome {
            Some(Outcome::Read { matches, fresh }) => (was_file.then_some(matches), fresh, None),
            Some(Outcome::Unreadable(why)) => (None, None, Some(printable(&why).to_string())),
            None => (None, None, found.error.as_ref().map(cause)),
        };
        match sealed.as_ref().map(|sealed| difference(sealed, &found)) {
            // An unreadable folder on the way to the part that is checked.
            None if !self.filter.checks(&found.name) => {}
            None => self.finding(Problem::Added, &found.name, None),
            Some(detail) if matches == Some(false) => {
                // A changed mode must not look like the only change.
                let both = detail.map(|detail| format!("content, and {detail}"));
                self.finding(Problem::Changed, &found.name, both);
            }
            Some(Some(detail)) => self.finding(Problem::Changed, &found.name, Some(detail)),
            Some(None) => self.report.unchanged += u64::from(failure.is_none()),
        }
        if failure.is_some() {
            self.finding(Problem::Unreadable, &found.name, failure);
        }

        let content = match sealed.map(|sealed| sealed.kind) {
            Some(Kind::File(content)) if matches == Some(true) && !self.rekey => Some(content),
            _ => fresh,
        };
        self.report.bytes += content.as_ref().map_or(0, |content| content.size);
        // A file has no content only if it is unreadable or its change is refused, and then the
        // verdict keeps the manifest from being stored.
        match (&mut self.writer, found.into_entry().and_then(|entry| entry.with_content(content))) {
            (Some(writer), Some(entry)) => writer.push(&entry),
            _ => Ok(()),
        }
    }

    fn finding(&mut self, problem: Problem, name: &Name, detail: Option<String>) {
        self.report.count(problem);
        if self.first && problem == Problem::Added {
            return;
        }
        let unpaired = matches!(problem, Problem::Missing | Problem::Added);
        let detail = detail.or_else(|| unpaired.then(|| self.lookalikes.hint(problem, name))?);
        self.observer.found(Finding { problem, name: name.clone(), detail });
    }
}

/// How two entries differ, a file's bytes aside.
fn difference(sealed: &Entry, found: &Found) -> Option<String> {
    let (kind, mode) = found.entry.as_ref()?;
    match (&sealed.kind, kind, sealed.mode.zip(*mode)) {
        (was, is, _) if was.word() != is.word() => {
            Some(format!("type {}, was {}", is.word(), was.word()))
        }
        (Kind::Link(was), Kind::Link(is), _) if was != is => {
            Some(format!("points to {}, was {}", Escaped::for_people(is), Escaped::for_people(was)))
        }
        (_, _, Some((was, is))) if was != is => Some(format!("mode {is:04o}, was {was:04o}")),
        _ => None,
    }
}
