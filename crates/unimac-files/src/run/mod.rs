//! What every command does around the engine: open the archive, survey the tree, and commit.
//!
//! The data is opened as a [`root`], which with the place of its manifest makes a [`site`]. Once that
//! manifest has been checked, it is an [`archive`], over whose [`parts`] a [`Run`] drives the engine.

pub mod archive;
pub mod commit;
pub mod digests;
pub mod enclosing;
pub mod links;
pub mod lost;
pub mod mounts;
pub mod near;
pub mod parts;
pub mod root;
pub mod site;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use archive::{Archive, Request};
use links::OutsideLinks;
use site::{Intent, Site};

use crate::engine::job::{Job, Schemes};
use crate::engine::judge::{Judge, Judgement};
use crate::engine::merge::Pair;
use crate::engine::noticed::Noticed;
use crate::engine::report::{Observer, Report, Verdict};
use crate::engine::tally::Tally;
use crate::engine::{Engine, Hasher, threads_for};
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Header, Manifest};
use crate::model::filter::{Excludes, Filter, OWN_FOLDER, Parts};
use crate::model::name::Name;
use crate::source::Source;
use crate::source::local::Access;
use crate::source::place::Place;
use crate::state::State;
use crate::state::journal::Journal;

/// A tree that is ready for the engine.
pub struct Run<'a> {
    pub site: &'a Site,
    pub observer: &'a dyn Observer,
    /// `None` for a first manifest.
    pub recorded: Option<&'a Manifest>,
    pub header: Header,
    pub source: Arc<dyn Source>,
    pub hasher: Hasher,
    pub filter: Filter,
    /// The parts that were asked for.
    pub asked: Vec<Name>,
    /// What the surveys have learnt of the files.
    pub noticed: RefCell<Noticed>,
    /// A file in the manifest's usual place that is not to count as added.
    bystander: Option<Name>,
    behind: u64,
}

impl<'a> Run<'a> {
    fn over(archive: &'a Archive<'a>) -> Result<Self, Error> {
        let Archive { site, manifest, request, .. } = archive;
        let settings = (manifest.header.clone(), manifest.excludes.clone());
        let mut run = Self::new(site, Some(manifest), settings, *request, None)?;
        run.choose(parts::resolve(&request.options.only, site, &*run.source, Some(manifest))?);
        request.observer.opened(&manifest.header, manifest.bytes);
        Ok(Self { bystander: site.unused_usual_name(), behind: archive.behind(), ..run })
    }

    /// Narrows it to these parts, if there are any.
    pub fn choose(&mut self, parts: Vec<Name>) {
        (self.filter.only, self.asked) = (Parts::new(parts.clone()), parts);
    }

    /// A mistyped part must not leave a job undone that is called done.
    pub fn demand_recorded_parts(&self, verb: &str) -> Result<(), Error> {
        let unrecorded = match self.recorded {
            Some(manifest) => parts::first_unrecorded(&self.asked, manifest),
            None => self.asked.iter().find(|part| self.source.describe(part).is_err()),
        };
        let why = if self.recorded.is_some() { ": it is not in the manifest" } else { "" };
        unrecorded.map_or(Ok(()), |part| {
            Err(ErrorKind::Usage.because(format!("there is nothing to {verb} at {part}{why}")))
        })
    }

    /// Over the whole tree, for a manifest that is to have these settings. `old_key` is that of
    /// `recorded`, if the key is to change.
    pub fn new(
        site: &'a Site,
        recorded: Option<&'a Manifest>,
        (header, excludes): (Header, Excludes),
        Request { key, options, observer }: Request<'a>,
        old_key: Option<&MasterKey>,
    ) -> Result<Self, Error> {
        let keys = Vec::from_iter(old_key.into_iter().chain([key]));
        keys.iter().for_each(|key| site.warn_if_inside(key, observer));
        let from_disk = site.intent == Intent::ReadFromDisk;
        let source = site.root.source(Access {
            follow_links: header.follow_links,
            from_disk,
            threads: options.threads,
        });
        if header.modes && site.data == Place::Standard && !site.is_tree {
            return Err(
                ErrorKind::Io.because("cannot read (stream): a stream has no permission bits")
            );
        }
        let check = recorded.map_or(&header, |recorded| &recorded.header).scheme();
        let schemes = Schemes { check, fresh: header.scheme() };
        let hasher = Hasher::new(&keys, schemes, threads_for(&*source, options.threads))?;
        let enters_own_folder = recorded.is_some_and(|recorded| recorded.has_own_folder);
        let filter = Filter {
            excludes,
            manifest: site.inside.clone(),
            enters_own_folder,
            ..Filter::default()
        };
        let (asked, noticed, bystander, behind) = Default::default();
        Ok(Self {
            site,
            observer,
            recorded,
            header,
            source,
            hasher,
            filter,
            asked,
            noticed,
            bystander,
            behind,
        })
    }

    /// The old manifest of a run that has one.
    pub fn manifest(&self) -> &'a Manifest {
        self.recorded.expect("only a first `tag` and the copy of an untagged source have none")
    }

    /// The size of its pieces, in a run that has demanded format 2.
    pub fn piece_size(&self) -> u64 {
        self.hasher.schemes.check.piece_size.expect("the format is 2")
    }

    /// Refuses a tree that has nothing of what is recorded, when it may only be that a disk is not mounted.
    pub fn refuse_empty_tree(&self) -> Result<(), Error> {
        let Some(recorded) =
            self.recorded.filter(|_| self.site.is_tree && self.site.inside.is_none())
        else {
            return Ok(());
        };
        let counts = |name: Name| {
            ![&b"lost+found"[..], OWN_FOLDER.as_bytes()].contains(&name.as_bytes())
                && !recorded.excludes.matches(&name, true)
        };
        let root = Name::default();
        let is_empty = |children: Vec<(Box<[u8]>, _)>| {
            !children.iter().any(|child| counts(root.join(&child.0)))
        };
        if recorded.entries().flatten().any(|entry| counts(entry.name))
            && self.source.list(&root).is_ok_and(is_empty)
        {
            return Err(ErrorKind::EmptyTree.because(format!(
                "{} is empty, and the manifest {} has {} paths; is the disk mounted?",
                self.site.data, self.site.manifest, recorded.paths
            )));
        }
        Ok(())
    }

    /// The record of unfinished work, where a run can have one.
    pub fn journal<'s>(&self, state: Option<&'s State<'s>>) -> Option<Journal<'s>> {
        Journal::open(state?, &self.site.address()?.bytes(), self.header.scheme())
    }

    pub fn engine(&self) -> Engine<'_> {
        Engine::new(&*self.source, &self.site.data, &self.hasher, self.observer)
    }

    pub fn judge<'f>(&self, filter: &'f Filter) -> Judge<'f> {
        let piece_size = self.hasher.schemes.check.piece_size;
        Judge {
            filter,
            piece_size,
            keeps_entries: self.source.abilities().keeps_entries,
            modes: self.header.modes,
        }
    }

    pub fn tally(&self) -> Tally<'a> {
        let header = self.recorded.map_or(&self.header, |recorded| &recorded.header);
        let report = Report::new(self.site.manifest.clone(), header.clone());
        Tally::new(Report { behind: self.behind, ..report }, self.observer)
    }

    /// Does `work`, and gives its report.
    pub fn report(
        &self,
        work: impl FnOnce(&mut Tally<'a>) -> Result<(), Error>,
    ) -> Result<Report, Error> {
        let report = self.tally().run(work)?;
        Ok(Report { cache_caveat: self.source.abilities().cache_caveat, ..report })
    }

    /// Whether a run should pass over this path, which it then warns of.
    pub fn passes_over(&self, pair: &Pair) -> bool {
        let is_bystander = pair.recorded.is_none()
            && pair.facts().is_some()
            && self.bystander.as_ref() == Some(pair.name());
        if is_bystander {
            let (name, manifest) = (pair.name(), &self.site.manifest);
            self.observer.warning(&format!(
                "{name} was not checked, since {manifest} is the manifest in use"
            ));
        }
        is_bystander
    }

    /// Goes through the tree, reads what `plan` asks for, and gives `each` the judgements in order.
    pub fn survey(
        &self,
        engine: &Engine<'_>,
        filter: &Filter,
        mut plan: impl FnMut(&Pair) -> Option<Job>,
        mut each: impl FnMut(Pair, Judgement) -> Result<(), Error>,
    ) -> Result<Survey, Error> {
        let judge = self.judge(filter);
        let mut unseen = BTreeSet::from_iter(self.asked.iter().filter(|part| !part.is_root()));
        let (mut is_empty, mut links) = (true, OutsideLinks::default());
        let piece_size = self.hasher.schemes.check.piece_size;
        engine.merge(filter, self.recorded, |merge| {
            let pairs = merge
                .by_ref()
                .filter(|pair| !pair.as_ref().is_ok_and(|pair| self.passes_over(pair)));
            engine.compare(pairs, &mut plan, |pair, reading| {
                unseen.remove(pair.name());
                is_empty &= pair.found.is_none();
                self.site.root.folder().into_iter().for_each(|root| links.add(root, &pair));
                let judgement = judge.judge(&pair, reading);
                if let Some(piece_size) = piece_size.filter(|_| self.filter.checks(pair.name())) {
                    self.noticed.borrow_mut().add(&pair, &judgement, piece_size);
                }
                each(pair, judgement)
            })?;
            let unseen = unseen.pop_first().cloned();
            Ok(Survey { unseen, is_all_excluded: is_empty && merge.walk.has_excluded, links })
        })
    }
}

/// What a survey noticed besides its judgements.
pub struct Survey {
    /// A part that was asked for, and is neither recorded nor there.
    unseen: Option<Name>,
    pub is_all_excluded: bool,
    pub links: OutsideLinks,
}

impl Survey {
    /// A run that has looked at nothing must not pass.
    pub fn check(&self, tally: &Tally<'_>, data: &Place) -> Result<(), Error> {
        match &self.unseen {
            Some(part) if tally.verdict() == Verdict::Intact => Err(ErrorKind::Usage.because(
                format!("nothing to check at {part}: give a path of {data} as it is spelt on disk"),
            )),
            _ => Ok(()),
        }
    }
}
