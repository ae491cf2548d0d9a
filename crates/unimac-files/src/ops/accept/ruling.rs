//! Turning the differences that `accept` has found into edits of the manifest. It does no I/O.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::engine::consent::Consent;
use crate::engine::judge::{Change, Judgement, shape_difference};
use crate::engine::merge::Pair;
use crate::engine::moves::{Moves, Stray, Strays, Unrecorded};
use crate::engine::report::Report;
use crate::engine::suspects::{Doubt, Suspect};
use crate::manifest::{Edit, Edits};
use crate::model::entry::{Content, Entry, Facts, Tags};
use crate::model::filter::Parts;
use crate::model::finding::{Cause, Finding, Problem};
use crate::model::name::Name;

const EDITED: Change = Change::Content(Some(Cause::Edited));
const DAMAGED: Change = Change::Content(Some(Cause::Damaged));

/// A path that differs, and cannot be one end of a move.
pub struct Changed {
    pub change: Change,
    /// The line that would accept it, if it may have one and all that it needs has been read.
    new: Option<Entry>,
    /// The tags that it is recorded with, if it was a file.
    was: Option<Tags>,
    was_folder: bool,
    facts: Option<Facts>,
    finding: Finding,
}

/// A file that has the very content that another name has lost has taken this one's name, and is not
/// damaged, although their times are the same.
pub fn find_swaps(changes: &mut [Changed], strays: &Strays) {
    if !changes.iter().any(|changed| changed.change == DAMAGED) {
        return;
    }
    let gone = strays.missing.iter().filter_map(|line| Some(line.kind.file()?.tags.clone()));
    let lost: HashSet<_> = changes.iter().filter_map(|it| it.was.clone()).chain(gone).collect();
    for Changed { change, new, finding, .. } in changes.iter_mut().filter(|it| it.change == DAMAGED)
    {
        let content = new.as_ref().and_then(|new| new.kind.file());
        if content.is_some_and(|content| content.size > 0 && lost.contains(&content.tags)) {
            (*change, finding.cause) = (EDITED, Some(Cause::Edited));
        }
    }
}

impl Changed {
    pub fn new(pair: Pair, judgement: &Judgement, finding: Finding) -> Self {
        let new = judgement.entry(&pair, false, true).filter(|_| !pair.is_litter());
        let facts = pair.facts().cloned();
        let was = pair.content().filter(|_| judgement.change != Change::Shape);
        Self {
            change: judgement.change,
            new,
            was: was.map(|was| was.tags.clone()),
            was_folder: pair.recorded.as_ref().is_some_and(|line| line.kind.is_dir()),
            facts,
            finding,
        }
    }

    /// What it would come to be recorded with, unless that is known to be damage.
    pub fn new_content(&self) -> Option<(&Name, &Content)> {
        let new = self.new.as_ref().filter(|_| self.change != DAMAGED)?;
        Some((&new.name, new.kind.file()?))
    }
}

pub struct Ruling<'a> {
    consent: Consent,
    only: &'a Parts,
    suspects: &'a HashMap<Name, Suspect>,
    /// Files that an earlier run could not tell from damaged ones, and whether this one cannot either.
    old_doubts: &'a BTreeSet<Doubt>,
    times_are_lost: bool,
    /// Whether the user knows that a file is taken to be damaged, and so can mean it.
    is_listed: &'a dyn Fn(&Name) -> bool,
    /// Lines that are the only record of what a suspect file should be.
    needed: HashSet<&'a Name>,
    /// Folders that stay recorded as files or links, so that no new line may lie below them.
    blocked: HashSet<Name>,

    pub edits: Edits,
    pub findings: Vec<Finding>,
    pub raised: BTreeSet<Doubt>,
    pub cleared: BTreeSet<Doubt>,
    /// The damaged files that are held back, and those that are accepted.
    pub held: Vec<Name>,
    pub pardoned: Vec<(Name, Content)>,
}

/// Whether a difference is accepted, and what to add to its finding if it is not what it seemed.
#[derive(Clone, Default)]
struct Decision {
    is_taken: bool,
    is_damaged: bool,
    remark: Option<String>,
}

impl Decision {
    fn mark(&self, finding: Finding) -> Finding {
        let cause = if self.is_damaged { Some(Cause::Damaged) } else { finding.cause };
        Finding {
            settled: self.is_taken,
            cause,
            detail: self.remark.clone().or(finding.detail),
            ..finding
        }
    }
}

impl<'a> Ruling<'a> {
    pub fn new(
        consent: Consent,
        only: &'a Parts,
        suspects: &'a HashMap<Name, Suspect>,
        (old_doubts, times_are_lost): (&'a BTreeSet<Doubt>, bool),
        is_listed: &'a dyn Fn(&Name) -> bool,
        edits: Edits,
    ) -> Self {
        let (needed, blocked, findings, raised, cleared, held, pardoned) = Default::default();
        Self {
            consent,
            only,
            suspects,
            old_doubts,
            times_are_lost,
            is_listed,
            needed,
            blocked,
            edits,
            findings,
            raised,
            cleared,
            held,
            pardoned,
        }
    }

    /// `new` is the line that would accept the change, and `facts` are those of the file.
    fn decide(
        &mut self,
        name: &Name,
        change: Change,
        new: Option<&Entry>,
        facts: Option<&Facts>,
    ) -> Decision {
        let doubt = facts
            .filter(|_| matches!(change, Change::Added | EDITED))
            .and_then(|facts| Some((facts.size, facts.time?)));
        let was_doubted = doubt.is_some_and(|doubt| self.old_doubts.contains(&doubt));
        let is_doubted = was_doubted || self.times_are_lost && change == EDITED;
        let suspect = self.suspects.get(name);
        let (change, remark) = match suspect
            .map(|suspect| (&suspect.original.name, suspect.is_known))
        {
            Some((original, true)) => {
                (DAMAGED, Some(format!("is the damage to {original} that an earlier check found")))
            }
            Some((original, false)) => {
                (DAMAGED, Some(format!("has the time of {original}, and other content")))
            }
            None if was_doubted => {
                let remark = "may be damaged, as an earlier run found; add --edited, and name it with --only";
                (Change::Content(None), Some(remark.into()))
            }
            None => (change, None),
        };
        let consent =
            Consent { damaged: self.consent.damaged && (self.is_listed)(name), ..self.consent };
        let has_room = new.is_some_and(|new| !self.is_blocked(&new.name));
        let is_taken = has_room && self.only.contains(name) && consent.takes(change);
        if is_taken { &mut self.cleared } else { &mut self.raised }
            .extend(doubt.filter(|_| is_doubted));
        match new.and_then(|new| new.kind.file()).filter(|_| is_taken) {
            _ if change != DAMAGED => {}
            Some(content) => self.pardoned.push((name.clone(), content.clone())),
            None => self.held.push(name.clone()),
        }
        Decision { is_taken, is_damaged: suspect.is_some(), remark }
    }

    /// Records `name` as `decision` allows. A suspect file gets the line of the file that it was, which
    /// shows the damage and can mend it; where it cannot, that line must stay where it is.
    fn apply(&mut self, name: &Name, decision: &Decision, new: Option<Entry>, may_replace: bool) {
        match self.suspects.get(name) {
            _ if decision.is_taken => new.into_iter().for_each(|new| self.put(new)),
            Some(suspect)
                if suspect.is_sure
                    && may_replace
                    && !self.is_blocked(name)
                    && self.only.contains(name) =>
            {
                self.put(Entry { name: name.clone(), ..Entry::clone(&suspect.original) });
            }
            suspect => self.needed.extend(suspect.into_iter().flat_map(Suspect::names)),
        }
    }

    fn is_blocked(&self, name: &Name) -> bool {
        !self.blocked.is_empty() && name.folders().any(|folder| self.blocked.contains(&folder))
    }

    fn put(&mut self, entry: Entry) {
        self.edits.insert(entry.name.clone(), Edit::Put(Box::new(entry)));
    }

    pub fn on_change(&mut self, Changed { change, new, was_folder, facts, finding, .. }: &Changed) {
        let name = &finding.name;
        let decision = self.decide(name, *change, new.as_ref(), facts.as_ref());
        let is_now_folder = new.as_ref().is_some_and(|new| new.kind.is_dir()) && !*was_folder;
        self.blocked.extend((is_now_folder && !decision.is_taken).then(|| name.clone()));
        let is_other_file =
            self.suspects.get(name).is_some_and(|suspect| suspect.original.name != *name);
        self.apply(name, &decision, new.clone(), is_other_file && self.consent.edited);
        if self.only.contains(name) {
            self.findings.push(decision.mark(finding.clone()));
        }
    }

    /// The `report` has the moves that have an end in the parts to accept.
    pub fn on_strays(
        &mut self,
        strays: &Strays,
        moves: &Moves<'_>,
        piece_size: u64,
        report: &mut Report,
    ) {
        let Strays { missing, added, .. } = strays;
        let mut arrivals = vec![None; added.len()];
        // For each missing path that the run is concerned with, whether its line goes.
        let mut departures: Vec<_> =
            missing.iter().map(|old| self.only.contains(&old.name).then_some(false)).collect();
        let mut reported = report.moves.iter_mut();
        for (to, new) in added.iter().enumerate() {
            match moves.origin[to] {
                None => {
                    arrivals[to] =
                        Some(self.on_added(new)).filter(|_| self.only.contains(&new.name))
                }
                Some(from)
                    if self.only.contains(&missing[from].name) || self.only.contains(&new.name) =>
                {
                    let cause = moves.describe((from, to), piece_size).map(|moved| moved.cause);
                    let (decision, line_moves) = self.on_move(&missing[from], new, cause);
                    if let Some(moved) = cause.and_then(|_| reported.next()) {
                        moved.settled = decision.is_taken;
                        if decision.is_damaged
                            && moved.cause.replace(Cause::Damaged) != Some(Cause::Damaged)
                        {
                            report.damaged += 1;
                        }
                    }
                    departures[from] = Some(line_moves || departures[from] == Some(true));
                    arrivals[to] = Some(decision);
                }
                _ => {}
            }
        }
        self.on_missing(strays, moves, &mut departures);
        let unfinished: HashSet<_> = moves
            .pairs()
            .filter(|&(_, to)| arrivals[to].as_ref().is_some_and(|d| !d.is_taken))
            .map(|pair| pair.0)
            .collect();
        self.findings.extend(moves.findings().filter_map(|(stray, finding)| match stray {
            Stray::Missing(from) => Some(Finding {
                settled: departures[from]? && !unfinished.contains(&from),
                ..finding
            }),
            // A move says for itself that it is damaged.
            Stray::Added(to) if finding.moved => {
                Some(Finding { cause: None, ..arrivals[to].as_ref()?.mark(finding) })
            }
            Stray::Added(to) => Some(arrivals[to].as_ref()?.mark(finding)),
        }));
    }

    fn on_added(&mut self, new: &Entry<Unrecorded>) -> Decision {
        let line = line_of(new);
        let facts = new.kind.file().map(|seen| &seen.facts);
        let decision = self.decide(&new.name, Change::Added, line.as_ref(), facts);
        self.apply(&new.name, &decision, line, true);
        // What could not be read has a finding of its own, and is no difference that was refused.
        Decision {
            is_taken: decision.is_taken || new.kind.file().is_some_and(|seen| seen.tags.is_none()),
            ..decision
        }
    }

    /// `cause` is `None` unless it is a file. Also says whether the old line leaves its place.
    fn on_move(
        &mut self,
        old: &Entry,
        new: &Entry<Unrecorded>,
        cause: Option<Option<Cause>>,
    ) -> (Decision, bool) {
        let (line, facts) = (line_of(new), new.kind.file().map(|seen| &seen.facts));
        let change = Change::Content(cause.unwrap_or(Some(Cause::Intact)));
        // Naming either end names an intact move. Other content must be named where it is.
        let is_intact = change == Change::Content(Some(Cause::Intact));
        let named = if is_intact && !self.only.contains(&new.name) { &old.name } else { &new.name };
        let decision = self.decide(named, change, line.as_ref(), facts);
        let Some(mut line) = line.filter(|_| decision.is_taken) else {
            // The old line is what shows the damage, and what can mend it.
            let suspect = self.suspects.get(&new.name);
            let line_moves = !self.is_blocked(&new.name)
                && suspect
                    .filter(|it| it.is_sure)
                    .map_or(change == DAMAGED, |it| *it.original == *old);
            match line_moves {
                true => self.put(Entry { name: new.name.clone(), ..old.clone() }),
                false => self.apply(&new.name, &decision, None, true),
            }
            return (decision, line_moves);
        };
        if let Some(detail) = shape_difference(old, &new.kind, new.mode) {
            let settled = self.consent.takes(Change::Shape);
            line.mode = if settled { line.mode } else { old.mode };
            self.findings.push(Finding {
                settled,
                ..Finding::new(Problem::Changed, &new.name).with_detail(detail)
            });
        }
        line.mode = line.mode.or(old.mode);
        self.put(line);
        (decision, true)
    }

    /// Backwards, so that a folder comes after all that was in it. It goes if that has all moved
    /// away, and stays as long as any of it does.
    fn on_missing(&mut self, strays: &Strays, moves: &Moves<'_>, departures: &mut [Option<bool>]) {
        let (mut inhabited, mut vacated) = (HashSet::new(), HashSet::new());
        for (from, old) in strays.missing.iter().enumerate().rev() {
            let (path, parent) = (old.name.as_bytes(), old.name.split_last().0);
            let has_left = departures[from] == Some(true) || vacated.contains(path);
            let is_given_up = departures[from].is_some()
                && !moves.has_moved[from]
                && !self.needed.contains(&old.name)
                && self.consent.takes(Change::Missing);
            if (has_left || is_given_up) && !inhabited.contains(path) {
                self.edits.insert(old.name.clone(), Edit::Remove);
                departures[from] = Some(true);
                vacated.extend(has_left.then_some(parent));
            } else {
                departures[from] = departures[from].map(|_| false);
                inhabited.insert(parent);
            }
        }
    }
}

/// `None` for a file that was not read.
fn line_of(Entry { name, kind, mode }: &Entry<Unrecorded>) -> Option<Entry> {
    Some(Entry { name: name.clone(), kind: kind.with(Unrecorded::content)?, mode: *mode })
}
