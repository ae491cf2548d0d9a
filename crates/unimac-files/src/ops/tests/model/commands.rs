//! Every command, with random flags, on either machine, and now and then killed.

use std::path::PathBuf;
use std::time::Duration;

use super::site::{Site, scratch};
use super::{BUCKET, SOURCE, Scenario};
use crate::engine::report::{Report, Verdict};
use crate::error::{Error, ErrorKind};
use crate::ops::accept::{AcceptOptions, accept};
use crate::ops::copy::{CopyOptions, copy};
use crate::ops::log::log;
use crate::ops::parity::{ParityOptions, parity};
use crate::ops::prune::{PruneOptions, prune};
use crate::ops::repair::{RepairOptions, repair};
use crate::ops::restore::{RestoreOptions, When, restore};
use crate::ops::scrub::{ScrubOptions, scrub};
use crate::ops::tag::{Accept, TagOptions, tag};
use crate::ops::tests::Collector;
use crate::ops::verify::{VerifyOptions, verify};
use crate::run::archive::TreeOptions;
use crate::source::place::Place;

/// A run's options, and how it is stopped.
struct Setting {
    tree: TreeOptions,
    ear: Collector,
    words: String,
}

fn brief(result: Result<Report, Error>) -> Result<Verdict, Error> {
    result.map(|report| report.verdict)
}

impl Scenario {
    fn plain(&mut self) -> TreeOptions {
        let state = self.machines.get(self.rng.usize(..5) / 2).map(|folder| folder.path().into());
        TreeOptions { state, ..TreeOptions::default() }
    }

    /// For a run that reads `site`, and writes to `written`.
    fn setting(&mut self, site: usize, written: usize) -> Setting {
        let part = self.pick(site, |_| true).filter(|_| self.rng.u8(..4) == 0);
        let only = Vec::from_iter(part.map(|(name, _)| PathBuf::from(name.to_string())));
        let (fate, after) = (self.rng.u8(..8), self.rng.u64(..25));
        (fate == 0).then(|| self.sites[written].doom(after));
        let words =
            format!("{only:?}{}", ["(killed)", "(stopped)"].get(fate as usize).unwrap_or(&""));
        Setting {
            tree: TreeOptions { only, ..self.plain() },
            ear: Collector::new(if fate == 1 { 4 * after } else { u64::MAX }),
            words,
        }
    }

    fn others(&self, site: usize) -> Vec<Place> {
        (0..4).filter(|&other| other != site).map(|other| self.sites[other].place.clone()).collect()
    }

    pub fn accept(&mut self, site: usize) {
        let Setting { tree, ear, words } = self.setting(site, site);
        let (edited, missing) = (self.rng.u8(..4) > 0, self.rng.u8(..4) > 0);
        _ = if self.rng.u8(..6) == 0 {
            let options = TagOptions {
                accept: Accept::Everything,
                state: tree.state,
                ..TagOptions::default()
            };
            let is_tagged = !self.sites[site].lines(&self.key).is_empty();
            self.command(format!("update {site} {words}"), |life| {
                is_tagged.then(|| brief(tag(&life.sites[site].place, &life.key, &options, &ear)))
            })
        } else {
            let options = AcceptOptions { tree, edited, missing, ..AcceptOptions::default() };
            self.command(format!("accept {site} {edited} {missing} {words}"), |life| {
                Some(brief(accept(&life.sites[site].place, &life.key, &options, &ear)))
            })
        };
    }

    pub fn copy(&mut self) {
        let from = if self.rng.u8(..6) > 0 { SOURCE } else { self.rng.usize(1..4) };
        let to = (from + self.rng.usize(1..4)) % 4;
        // A place with no manifest would be taken for a camera's card.
        if !self.sites[from].lines(&self.key).is_empty() {
            self.forgive_strays_in(to);
            let Setting { tree, ear, words } = self.setting(from, to);
            let options = CopyOptions {
                storage_class: None,
                tree,
                delete: self.rng.bool(),
                force: self.rng.u8(..6) == 0,
                dry_run: false,
            };
            let words = format!("copy {from} {to} {} {} {words}", options.delete, options.force);
            _ = self.command(words, |life| life.copy_once(from, to, &options, &ear));
        }
    }

    fn copy_once(
        &self,
        from: usize,
        to: usize,
        options: &CopyOptions,
        ear: &Collector,
    ) -> Result<Verdict, Error> {
        let copies = [self.sites[to].place.clone()];
        brief(
            copy(&self.sites[from].place, &copies, &self.key, options, ear)
                .map(|copied| copied.report),
        )
    }

    pub fn check(&mut self) {
        let site = self.rng.usize(..4);
        let Setting { tree, ear, words } = self.setting(site, site);
        let options =
            ScrubOptions { tree, bytes: Some(self.rng.u64(1..200_000)), ..ScrubOptions::default() };
        _ = self.command(format!("scrub {site} {words}"), |life| {
            brief(scrub(&life.sites[site].place, &life.key, &options, &ear).map(|it| it.report))
        });
    }

    pub fn repair(&mut self) {
        let site = self.rng.usize(..4);
        let Setting { tree, ear, words } = self.setting(site, site);
        let options = RepairOptions { tree, edited: self.rng.u8(..4) == 0, dry_run: false };
        // Damage that is mended before a run has seen it whole leaves its strays with no evidence.
        (options.edited || !words.ends_with("[]")).then(|| self.forgive_strays_in(site));
        let words = format!("repair {site} {} {words}", options.edited);
        _ = self.command(words, |life| {
            brief(repair(&life.sites[site].place, &life.others(site), &life.key, &options, &ear))
        });
    }

    /// A restore that says that it is whole gives that very generation.
    pub fn restore(&mut self, site: usize) {
        let tree = self.plain();
        let Ok(past) = log(&self.sites[site].place, &self.key, &tree, &()) else { return };
        let at = When::Generation(self.rng.choice(&past.generations).unwrap().generation);
        let (is_in_place, folder) = (self.rng.bool(), scratch());
        self.forgive_strays_in(site);
        let Setting { tree, ear, words } = self.setting(site, site);
        let options = RestoreOptions { tree, from: self.others(site), ..RestoreOptions::default() };
        let to = if is_in_place { self.sites[site].place.clone() } else { folder.path().into() };
        let words = format!("restore {site} {at:?} {is_in_place} {words}");
        let run = |life: &Self| {
            brief(
                restore(&life.sites[site].place, at, &to, &life.key, &options, &ear)
                    .map(|it| it.report),
            )
        };
        if self.command(words, run).is_ok_and(|verdict| verdict == Verdict::Intact)
            && options.tree.only.is_empty()
        {
            let report = verify(&to, &self.key, &VerifyOptions::default(), &()).unwrap();
            assert_eq!(report.changed + report.missing, 0, "{report:?}");
        }
    }

    pub fn prune(&mut self, age: Duration) {
        let site = self.rng.usize(..4);
        let Setting { tree, ear, words } = self.setting(site, site);
        let options = PruneOptions { tree, dry_run: false };
        _ = self.command(format!("prune {site} {words}"), |life| {
            brief(
                prune(&life.sites[site].place, age, &life.key, &options, &ear).map(|it| it.report),
            )
        });
    }

    pub fn parity(&mut self) {
        let site = self.rng.usize(..4);
        let Setting { tree, ear, words } = self.setting(site, site);
        let percent = self.rng.choice([None, None, Some(0), Some(5), Some(30)]).unwrap();
        let options = ParityOptions { tree: TreeOptions { only: Vec::new(), ..tree }, percent };
        _ = self.command(format!("parity {site} {percent:?} {words}"), |life| {
            brief(parity(&life.sites[site].place, &life.key, &options, &ear).map(|it| it.report))
        });
    }

    fn forgive_strays_in(&mut self, site: usize) {
        if site != BUCKET {
            self.forgive_strays();
        }
    }

    pub fn verify(&mut self, site: usize) -> Report {
        let (options, ear) = (
            VerifyOptions { state: self.plain().state, ..VerifyOptions::default() },
            Collector::new(u64::MAX),
        );
        let report = verify(&self.sites[site].place, &self.key, &options, &ear);
        self.story.push(format!("verify {site}: {:?}", ear.findings.into_inner().unwrap()));
        report.unwrap()
    }

    fn mend(&mut self, site: usize) {
        let options = RepairOptions { tree: self.plain(), ..RepairOptions::default() };
        _ = self
            .command(format!("repair {site}"), |life| {
                brief(repair(&life.sites[site].place, &life.others(site), &life.key, &options, &()))
            })
            .unwrap();
    }

    /// The owner mends what can be mended, and gives up the rest.
    pub fn heal_source(&mut self) {
        self.forgive_strays();
        for _ in 0..3 {
            let tree = TreeOptions {
                state: Some(self.machines[0].path().into()),
                ..TreeOptions::default()
            };
            let options = AcceptOptions {
                tree,
                edited: true,
                missing: true,
                force: true,
                ..AcceptOptions::default()
            };
            _ = self.command("heal".into(), |life| {
                brief(accept(&life.sites[SOURCE].place, &life.key, &options, &()))
            });
            self.mend(SOURCE);
            let ear = Collector::new(u64::MAX);
            let report =
                verify(&self.sites[SOURCE].place, &self.key, &VerifyOptions::default(), &ear)
                    .unwrap();
            if report.verdict == Verdict::Intact && report.header.is_complete() {
                return;
            } else if !report.header.is_complete() {
                return self.start_afresh();
            }
            let source: &Site = &self.sites[SOURCE];
            ear.findings
                .into_inner()
                .unwrap()
                .iter()
                .for_each(|finding| source.remove(&finding.name));
        }
        panic!("the source cannot be healed");
    }

    /// A source that has been made a partial copy by force is tagged anew.
    fn start_afresh(&mut self) {
        let source = &self.sites[SOURCE];
        let is_rotten = |name, facts| self.rotten.contains(&self.tags(&source.read(name, facts)));
        source
            .all(false)
            .iter()
            .filter(|(name, kind)| kind.file().is_some_and(|facts| is_rotten(name, facts)))
            .for_each(|(name, _)| source.remove(name));
        source.lose_manifest();
        let options = TagOptions {
            force: true,
            piece_size: Some(super::PIECE as u64),
            ..TagOptions::default()
        };
        _ = self
            .command("tag --force".into(), |life| {
                brief(tag(&life.sites[SOURCE].place, &life.key, &options, &()))
            })
            .unwrap();
    }

    /// Only changes that were made in a copy may call for `--force`.
    pub fn bring_up_to_date(&mut self, copy: usize) {
        let mut options =
            CopyOptions { tree: self.plain(), delete: true, ..CopyOptions::default() };
        let mut run = |life: &mut Self, force| {
            options.force = force;
            let ear = Collector::new(u64::MAX);
            let verdict = life.command(format!("last copy {copy} {force}"), |life| {
                life.copy_once(SOURCE, copy, &options, &ear)
            });
            life.story.push(format!("{:?}", ear.findings.into_inner().unwrap()));
            verdict
        };
        match run(self, false) {
            Ok(Verdict::Intact) => {}
            refusal => {
                let is_forked =
                    refusal.as_ref().is_err_and(|error| error.kind() == ErrorKind::Forked);
                assert!(is_forked || refusal.is_ok() && self.sites[copy].has_strangers(&self.key));
                assert_eq!(run(self, true).unwrap(), Verdict::Intact);
            }
        }
        self.mend(copy);
    }
}
