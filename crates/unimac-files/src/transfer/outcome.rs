//! What has come of a plan, and the lines that the place then holds.

use super::file_mode;
use super::inventory::{Present, Status};
use super::plan::{Action, Extras, Fate, Plan, Step};
use crate::engine::report::{Report, Verdict};
use crate::engine::tally::Tally;
use crate::error::Error;
use crate::manifest::Manifest;
use crate::model::entry::Entry;
use crate::model::filter::Filter;
use crate::model::finding::{Finding, Problem};
use crate::model::join::join;
use crate::model::name::Name;
use crate::source::place::Place;

const IN_THE_WAY: &str =
    "something else has this name here, which unimac did not put there; --force sets it aside";

/// What a run did to one place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Copied {
    /// Where it is.
    pub place: Place,
    /// Its `bytes` are those that were written, and its `unchanged` paths needed nothing.
    pub report: Report,
    /// Paths that were written.
    pub copied: u64,
    /// Files that the place had under another name, or had set aside, and that were renamed.
    pub renamed: u64,
    /// Paths that the source no longer has, and that were taken out of the copy.
    pub deleted: u64,
    /// Paths that the source no longer has, and that stay in the copy, as they do without `delete`.
    pub kept: u64,
    /// What was written was read back, as it is everywhere but in cold storage.
    pub read_back: bool,
    /// Files and links that were replaced or deleted, and the folder where they are now.
    pub set_aside: u64,
    /// Unless nothing was set aside.
    pub old: Option<String>,
    /// What a dry run would have done. The counts are then those of the plan.
    pub actions: Vec<Action>,
    /// Why this place could not be brought up to date at all. The others have been.
    pub error: Option<Error>,
}

impl Copied {
    pub(crate) fn nothing(place: &Place, report: Report) -> Self {
        let (copied, renamed, deleted, kept, set_aside, old, actions, error) = Default::default();
        Self {
            place: place.clone(),
            report,
            copied,
            renamed,
            deleted,
            kept,
            read_back: true,
            set_aside,
            old,
            actions,
            error,
        }
    }
}

/// What became of a wanted line.
#[derive(Clone, Copy, PartialEq)]
pub enum LineResult {
    Failed,
    Adjusted,
    Moved,
    Written,
    /// The store keeps only files, and a check there knows it.
    NotKept,
    /// The file system has no such entries.
    Impossible,
}

pub struct Outcome {
    pub plan: Plan,
    /// One for each that was wanted.
    pub results: Vec<LineResult>,
    /// For each that was present: whether its name no longer has it, and whether this run's folder in
    /// `old/` does.
    pub is_gone: Vec<bool>,
    pub is_aside: Vec<bool>,
    pub findings: Vec<Finding>,
    pub old: Option<String>,
    actions: Vec<Action>,
}

impl Outcome {
    /// Before anything has been done.
    pub fn new(mut plan: Plan) -> Self {
        let refused = plan
            .inventory
            .wanted
            .iter()
            .zip(&plan.steps)
            .filter(|(_, step)| **step == Step::Refuse);
        let mut findings =
            Vec::from_iter(refused.map(|(w, _)| {
                Finding::new(Problem::Changed, &w.entry.name).with_detail(IN_THE_WAY)
            }));
        findings.append(&mut plan.inventory.findings);
        let (results, none) =
            (vec![LineResult::Failed; plan.steps.len()], vec![false; plan.fates.len()]);
        Self {
            plan,
            results,
            is_gone: none.clone(),
            is_aside: none,
            findings,
            old: None,
            actions: Vec::new(),
        }
    }

    /// If all went well.
    pub fn foreseen(plan: Plan) -> Self {
        let mut outcome = Self { actions: plan.actions(), ..Self::new(plan) };
        let result = outcome.plan.steps.iter().map(|step| match step {
            Step::Adjust => LineResult::Adjusted,
            Step::Move(_) => LineResult::Moved,
            Step::Make | Step::Write { .. } => LineResult::Written,
            Step::Refuse | Step::Skip => LineResult::Failed,
        });
        outcome.results = result.collect();
        outcome.is_gone = outcome.plan.fates.iter().map(|fate| *fate != Fate::Stays).collect();
        for (i, _) in outcome.plan.going_aside() {
            outcome.is_aside[i] = outcome.plan.fates[i] != Fate::ClearedAndMoved;
        }
        outcome
    }

    pub fn wanted(&self) -> impl Iterator<Item = (&Entry, LineResult)> {
        self.plan
            .inventory
            .wanted
            .iter()
            .map(|wanted| &wanted.entry)
            .zip(self.results.iter().copied())
    }

    /// `None` if `name` needed nothing.
    pub fn result_of(&self, name: &Name) -> Option<LineResult> {
        Some(self.results[self.plan.inventory.position(name)?])
    }

    /// What had `name` and was not wanted, and whether it still has.
    pub fn present(&self, name: &Name) -> Option<(&Present, bool)> {
        let present = &self.plan.inventory.present;
        let live =
            &present[..present.partition_point(|present| present.status != Status::SetAside)];
        live.binary_search_by(|present| present.name.cmp(name))
            .ok()
            .map(|i| (&live[i], !self.is_gone[i]))
    }

    /// Whether the run could not even find out what is at `name`.
    pub fn is_hopeless(&self, name: &Name) -> bool {
        self.plan.inventory.position(name).is_some_and(|i| self.plan.steps[i] == Step::Skip)
    }

    /// The lines of what the place holds now: each of `wanted` that `filter` asked for and that has come
    /// true, and else the line in its `own` manifest, if that still is.
    pub fn lines<'a>(
        &'a self,
        wanted: impl Iterator<Item = Result<Entry, Error>> + 'a,
        own: Option<&'a Manifest>,
        filter: &'a Filter,
    ) -> impl Iterator<Item = Result<Entry, Error>> + 'a {
        let line = move |(new, old): (Option<Entry>, Option<Entry>)| {
            let is_true = |new: &Entry| {
                filter.includes(new)
                    && !matches!(
                        self.result_of(&new.name),
                        Some(LineResult::Failed | LineResult::Impossible)
                    )
            };
            let as_copied = |new: Entry| Entry {
                mode: new
                    .mode
                    .map(|mode| if new.kind.file().is_some() { file_mode(mode) } else { mode }),
                ..new
            };
            let has_lapsed = |name: &Name| self.plan.inventory.lapsed.binary_search(name).is_ok();
            // A folder of somebody's own may stand where a deleted file was. It stays, and the line goes.
            let is_given_up = |old: &Entry, present: &Present| {
                self.plan.extras == Extras::Deleted && present.kind.is_dir() && !old.kind.is_dir()
            };
            let still_is = |old: &Entry| {
                self.present(&old.name).map_or_else(
                    || !has_lapsed(&old.name),
                    |(present, is_there)| is_there && !is_given_up(old, present),
                )
            };
            new.filter(is_true).map(as_copied).or(old.filter(still_is))
        };
        join(wanted, own.into_iter().flat_map(Manifest::entries))
            .filter_map(move |both| both.map(line).transpose())
    }

    /// Passes the findings on, and counts. `copy` says which of several places this is.
    pub fn report(mut self, place: &Place, mut tally: Tally<'_>, copy: Option<usize>) -> Copied {
        self.findings.sort_by(|a, b| a.name.cmp(&b.name));
        self.findings.drain(..).for_each(|finding| tally.tell(Finding { copy, ..finding }));
        let count = |kinds: &[LineResult]| {
            self.results.iter().filter(|result| kinds.contains(result)).count() as u64
        };
        let inventory = &self.plan.inventory;
        let extras = inventory
            .present
            .iter()
            .enumerate()
            .filter(|(_, p)| p.status != Status::SetAside && self.result_of(&p.name).is_none());
        let (mut deleted, mut kept) = (0, 0);
        for (i, present) in extras {
            match (self.is_gone[i], self.plan.fates[i]) {
                (true, Fate::Moved | Fate::ClearedAndMoved) => {}
                (true, _) => deleted += u64::from(!present.kind.is_dir()),
                (false, _) if present.status == Status::Unrecorded => tally.report.added += 1,
                (false, _) => kept += u64::from(self.plan.extras != Extras::Untouched),
            }
        }
        let written = self.wanted().filter(|(_, result)| *result == LineResult::Written);
        let mut report = Report {
            verdict: tally.verdict(),
            unchanged: inventory.unchanged + count(&[LineResult::Adjusted]),
            not_kept: inventory.not_kept + count(&[LineResult::NotKept, LineResult::Impossible]),
            bytes: written
                .filter_map(|(entry, _)| entry.kind.file())
                .map(|content| content.size)
                .sum(),
            ..tally.report
        };
        if report.verdict == Verdict::Intact && count(&[LineResult::Failed]) > 0 {
            report.verdict = Verdict::Incomplete;
        }
        let (copied, renamed) = (count(&[LineResult::Written]), count(&[LineResult::Moved]));
        let set_aside = self.is_aside.iter().filter(|is_aside| **is_aside).count() as u64;
        Copied {
            copied,
            renamed,
            deleted,
            kept,
            set_aside,
            old: self.old,
            actions: self.actions,
            ..Copied::nothing(place, report)
        }
    }
}
