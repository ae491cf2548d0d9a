//! Checking another tool's list on the read that tags a tree.

mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use paths::Paths;

use crate::engine::job::Job;
use crate::engine::lookalike::Lookalikes;
use crate::engine::merge::Pair;
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::lists::{self, Algorithm, Claim, Digest};
use crate::model::entry::Kind;
use crate::model::escape::{Escaped, printable};
use crate::model::finding::{Finding, Problem};
use crate::model::name::Name;
use crate::run::Run;
use crate::run::digests::Digests;

/// To learn an algorithm that a list does not name, so many of its files are looked at, and those up
/// to this size are read.
const TRIALS: usize = 16;
const TRIAL_SIZE: u64 = 4 << 20;

/// The files of a list that have not been judged yet.
#[derive(Default)]
pub struct CheckList {
    files: BTreeMap<Name, (Vec<Claim>, Option<Arc<Digests>>)>,
    /// What each of the list's algorithms is taken to be. A file agrees if one of them fits.
    meanings: Vec<(Algorithm, Vec<Digest>)>,
    agreed: u64,
    unlisted: u64,
    /// The weak algorithms that alone have vouched for some file.
    weak: BTreeSet<String>,
    /// Has heard of the paths that the list does not name.
    lookalikes: Lookalikes,
}

impl CheckList {
    pub fn read(path: &Path, run: &Run<'_>) -> Result<Self, Error> {
        let (mut list, place, paths) =
            (lists::read(path)?, printable(path), Paths { list: path, run });
        if list.is_signed {
            run.observer.warning(&format!(
                "the signature around {place} is not checked; `gpg --verify` does that"
            ));
        }
        let refusal = |line: u64, name: &[u8], what: &str| {
            let name = Escaped::for_people(name.trim_ascii());
            let message = format!("line {line} of the list {place} {what}: {name}");
            ErrorKind::BadList.because(message.trim_end_matches(": "))
        };
        for file in &mut list.files {
            paths.take_mode(file).map_err(|what| refusal(file.line, &file.name, what))?;
        }
        paths.check_origin(&list.files)?;
        let (mut this, mut algorithms) = (Self::default(), Vec::new());
        for file in list.files {
            let refusal = |what| refusal(file.line, &file.name, what);
            let claims =
                &mut this.files.entry(paths.resolve(&file).map_err(refusal)?).or_default().0;
            for claim in file.claims {
                if !algorithms.contains(&claim.algorithm) {
                    algorithms.push(claim.algorithm);
                }
                match claims.iter().find(|other| other.algorithm == claim.algorithm) {
                    Some(other) if other.value != claim.value => {
                        return Err(refusal("gives a second, different digest"));
                    }
                    Some(_) => {}
                    None => claims.push(claim),
                }
            }
        }
        for algorithm in algorithms {
            let found = this.try_out(algorithm, run).map(|digest| vec![digest]);
            this.meanings.push((algorithm, found.unwrap_or_else(|| algorithm.likely(path))));
        }
        Ok(this)
    }

    /// Makes every digest that `algorithm` may be of a few small files, until one is the list's.
    fn try_out(&self, algorithm: Algorithm, run: &Run<'_>) -> Option<Digest> {
        let possible = Some(algorithm.possible()).filter(|possible| possible.len() > 1)?;
        let claims = self.files.iter().filter_map(|(name, (claims, _))| {
            Some((name, claims.iter().find(|claim| claim.algorithm == algorithm)?))
        });
        claims.take(if run.source.abilities().seeks { TRIALS } else { 0 }).find_map(
            |(name, claim)| {
                let facts = run.source.describe(name).ok()?.0.file()?.clone();
                let tap = Digests::new(possible.clone());
                let job = Job { tap: Some(tap.clone()), fresh: false, ..Job::new(name, &facts) };
                (facts.size <= TRIAL_SIZE)
                    .then(|| run.hasher.read(&mut *run.source.reader(), &job, &|_| Ok(())))?;
                let mut fitting =
                    possible.iter().zip(tap.take()?).filter(|(_, made)| **made == *claim.value);
                // The sums of an empty file are all alike.
                fitting.next().filter(|_| fitting.next().is_none()).map(|(&digest, _)| digest)
            },
        )
    }

    fn digests_for(&self, claim: &Claim) -> impl Iterator<Item = Digest> {
        let meanings = self.meanings.iter().filter(|(algorithm, _)| *algorithm == claim.algorithm);
        let digests = meanings.flat_map(|(_, digests)| digests);
        digests.flat_map(|&it| [it].into_iter().chain(claim.may_be_of_text.then(|| it.of_text())))
    }

    /// Adds the list's digests to what is read of a file.
    pub fn plan(&mut self, pair: &Pair, job: Option<Job>) -> Option<Job> {
        let Some((claims, _)) = self.files.get(pair.name()) else { return job };
        let tap = Digests::new(claims.iter().flat_map(|claim| self.digests_for(claim)).collect());
        self.files.get_mut(pair.name())?.1 = Some(tap.clone());
        Some(Job { tap: Some(tap), ..job? })
    }

    pub fn judge(&mut self, pair: &Pair, tally: &mut Tally<'_>) {
        let Some(kind) = pair.found.as_ref().and_then(|found| found.kind()) else { return };
        let listed = self.files.remove(pair.name());
        let Some((claims, digests)) = listed.filter(|(claims, _)| !claims.is_empty()) else {
            self.unlisted += u64::from(kind.file().is_some());
            self.lookalikes.partner(Problem::Added, pair.name());
            return;
        };
        let detail = match (kind, digests.and_then(|digests| digests.take())) {
            (Kind::File(_), Some(made)) => match self.compare(&claims, made) {
                Ok(fitting) => {
                    if fitting.iter().all(|digest| digest.is_weak()) {
                        self.weak.extend(fitting.iter().map(Digest::to_string));
                    }
                    return self.agreed += 1;
                }
                Err(why) => why,
            },
            // It is unreadable, or differs from its manifest, and has a finding for that.
            (Kind::File(_), None) => return,
            (Kind::Link(_), _) => "in the list, but a link, which only --follow-links reads".into(),
            _ => "in the list, but not a file".into(),
        };
        tally.tell(Finding::new(Problem::Changed, pair.name()).with_detail(detail));
    }

    /// The digest that fits each claim, or why none does. `made` is in the order of the plan.
    fn compare(&self, claims: &[Claim], made: Vec<Vec<u8>>) -> Result<Vec<Digest>, String> {
        let mut made = made.into_iter();
        let fitting = claims.iter().map(|claim| {
            let tried = Vec::from_iter(self.digests_for(claim).zip(&mut made));
            let fitting = tried.iter().find(|(_, made)| **made == *claim.value);
            fitting.map(|&(digest, _)| digest).ok_or_else(|| {
                let mut names = Vec::from_iter(tried.iter().map(|(digest, _)| digest.to_string()));
                names.dedup();
                match (claim.algorithm, names.join(" or ")) {
                    (Algorithm::Named(_), name) => format!("its {name} is not the one in the list"),
                    (_, names) => {
                        format!("not as in the list, whose digest was taken to be {names}")
                    }
                }
            })
        });
        fitting.collect()
    }

    pub fn finish(mut self, run: &Run<'_>, tally: &mut Tally<'_>) {
        for name in self.files.keys() {
            let why = match self.lookalikes.partner(Problem::Missing, name) {
                _ if run.source.describe(name).is_ok() => "is left out of the tree".into(),
                Some((_, other, cause)) => format!("differs from the tree's {other} by {cause}"),
                None if str::from_utf8(name.as_bytes()).is_err() => {
                    "is not in the tree; if the list is in a Windows code page, save it as UTF-8"
                        .into()
                }
                None => "is not in the tree".into(),
            };
            tally.tell(
                Finding::new(Problem::Missing, name)
                    .with_detail(format_args!("the list has it, but it {why}")),
            );
        }
        if !self.weak.is_empty() {
            let names = Vec::from_iter(self.weak).join(" and ");
            run.observer.warning(&format!(
                "with {names}, the list shows accidents, but is too weak to show tampering"
            ));
        }
        (tally.report.listed, tally.report.unlisted) = (self.agreed, self.unlisted);
    }
}
