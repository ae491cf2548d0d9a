//! The one way to open a tagged tree.

use std::num::NonZero;
use std::path::PathBuf;

use serde::de::IgnoredAny;

use super::Run;
use super::lost;
use super::site::{Intent, Site};
use crate::engine::report::Observer;
use crate::engine::tally::Tally;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::{Manifest, TreeId};
use crate::model::clock::date;
use crate::model::entry::{Facts, Kind};
use crate::model::escape::printable;
use crate::model::filter::Excludes;
use crate::model::name::Name;
use crate::records::Records;
use crate::records::audit::audit;
use crate::records::envelope::{Envelope, Unfit};
use crate::records::folder::{PLACE, RecordFolder};
use crate::records::places::Standing;
use crate::records::sums::LIST;
use crate::source::local::Access;
use crate::source::place::{MANIFEST, Place, Remotes};
use crate::state::State;

/// What the commands on a tagged tree have in common. Begin with the default, and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TreeOptions {
    /// By default `MANIFEST.unimac` in a folder, and `FILE.unimac` beside a file.
    pub manifest: Option<Place>,
    /// The label that the manifest must have.
    pub label: Option<String>,
    /// The parts of the tree to look at. By default, all of it.
    pub only: Vec<PathBuf>,
    /// How many files or pieces to read at once. By default, as many as suit the storage.
    pub threads: Option<NonZero<usize>>,
    /// The state folder. By default there is none, and only the places themselves remember.
    pub state: Option<PathBuf>,
    /// Go on even if the place has an older generation than it is known to have had.
    pub no_latest: bool,
    /// Let `export` read from the system's cache, where a damaged file may still look good.
    pub cached: bool,
    /// How to reach a known place that has a URL. By default, only folders are reached.
    pub remotes: Option<Remotes>,
}

/// What every job is given, whichever place it is about.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub key: &'a MasterKey,
    pub options: &'a TreeOptions,
    pub observer: &'a dyn Observer,
}

impl<'a> Request<'a> {
    pub fn state(self) -> Option<State<'a>> {
        self.options.state.as_deref().map(|folder| State::new(folder, self.key, self.observer))
    }

    /// The records of `tree` at `site`. `manifest` is the one that is there, or is to be.
    pub fn records(
        self,
        site: &Site,
        tree: Option<TreeId>,
        manifest: Option<&Manifest>,
    ) -> Records<'a> {
        let excludes = manifest.map(|manifest| manifest.excludes.clone()).unwrap_or_default();
        let own =
            site.own_folder().filter(|_| !manifest.is_some_and(|manifest| manifest.has_own_folder));
        let (envelope, state) =
            (Envelope { key: self.key, tree }, self.state_outside(site, &excludes));
        Records::open(envelope, (site.here(), own), site.has_manifest(), state, self.observer)
    }

    /// A state folder that lies in the tree would change the tree each time that it was written.
    pub fn state_outside(self, site: &Site, excludes: &Excludes) -> Option<State<'a>> {
        let name = self.options.state.as_deref().and_then(|folder| site.name_of(folder));
        let Some(name) = name.filter(|name| !excludes.covers(name, true)) else {
            return self.state();
        };
        if site.intent.writes() {
            self.observer.warning(&format!(
                "the state folder {name} is inside {}, so it is not used; exclude it, or set XDG_STATE_HOME",
                site.data
            ));
        }
        None
    }

    /// The manifest at `site`, with its seal and its label checked. A refusal says if there is a spare.
    pub fn manifest(self, site: &Site) -> Result<Manifest, Error> {
        let manifest =
            site.read_manifest(self.key).map_err(|error| lost::explain(error, site, self))?;
        self.check_label(&manifest, &site.manifest).map(|()| manifest)
    }

    pub fn check_label(
        self,
        Manifest { header, .. }: &Manifest,
        place: &Place,
    ) -> Result<(), Error> {
        match self.options.label.as_ref().filter(|&label| *label != header.label) {
            None => Ok(()),
            Some(label) => Err(ErrorKind::WrongLabel.because(format!(
                "the manifest {place} is for \"{}\" of {}, not for \"{}\"",
                printable(&header.label),
                printable(&header.created),
                printable(label),
            ))),
        }
    }
}

/// A place whose manifest has been checked, with all that is known of its tree.
pub struct Archive<'a> {
    pub site: Site,
    pub manifest: Manifest,
    pub records: Records<'a>,
    pub standing: Standing,
    pub request: Request<'a>,
}

impl<'a> Archive<'a> {
    /// For `command`, which needs a manifest of format 2 in a place that has not gone back.
    pub fn open(
        command: &str,
        data: &Place,
        intent: Intent,
        request: Request<'a>,
    ) -> Result<Self, Error> {
        refuse_stream(command, data)?;
        let mut site = Site::open(data, request.options.manifest.as_ref(), intent)?;
        if intent.writes() {
            site.lock()?;
        }
        let manifest = request.manifest(&site)?;
        demand_format_2(command, &manifest, &site.manifest)?;
        Self::new(site, manifest, request).current()
    }

    pub fn new(site: Site, manifest: Manifest, request: Request<'a>) -> Self {
        // One of format 1 names no tree. If it is where one was written, it has come back from before.
        let converted = || {
            let (state, here) = request.state().zip(site.here())?;
            let tree = state
                .last_at(&here.manifest)
                .map(|last| last.tree)
                .or(state.released().tree_at(&here.manifest))?;
            let label = lost::spares(&site, tree, request).next()?.0.header.label;
            Some(tree).filter(|_| label == manifest.header.label)
        };
        let records =
            request.records(&site, manifest.header.tree.or_else(converted), Some(&manifest));
        let standing = records.standing(manifest.generation());
        Self { site, manifest, records, standing, request }
    }

    pub fn current(self) -> Result<Self, Error> {
        self.refuse_gone_back().map(|()| self)
    }

    pub fn refuse_gone_back(&self) -> Result<(), Error> {
        match self.standing.was.as_ref().filter(|_| !self.request.options.no_latest) {
            None => Ok(()),
            Some(was) => Err(ErrorKind::NotLatest.because(format!(
                "{} has gone back: its manifest is {}, and on {} it had generation {}",
                self.site.data,
                self.generation_in_words(),
                date(was.written),
                was.generation.number,
            ))),
        }
    }

    /// Also refuses one that is merely behind another, or is partial.
    pub fn newest(self) -> Result<Self, Error> {
        let manifest = &self.site.manifest;
        let why = match self.standing.newest {
            Some(newest) if self.behind() > 0 => {
                format!(
                    "the manifest {manifest} is {}, and older than generation {newest}",
                    self.generation_in_words()
                )
            }
            _ if !self.manifest.header.is_complete() => {
                format!("the manifest {manifest} is that of a partial copy")
            }
            newest => {
                let doubt = "no other manifest of this tree is known, so this one is not known to be the latest";
                newest.is_none().then(|| self.request.observer.warning(doubt));
                return Ok(self);
            }
        };
        Err(ErrorKind::NotLatest.because(why))
    }

    fn generation_in_words(&self) -> String {
        self.manifest
            .header
            .generation
            .map_or("of format 1".into(), |number| format!("generation {number}"))
    }

    /// By how many generations it is behind the newest place that is known.
    pub fn behind(&self) -> u64 {
        self.standing.newest.unwrap_or(0).saturating_sub(self.manifest.generation().number)
    }

    /// For a command that writes files. With a folder's manifest and a file's path, it would write
    /// them beside that path, and so outside what the user named.
    pub fn demand_same_kind(&self) -> Result<(), Error> {
        let (place, data) = (&self.site.manifest, &self.site.data);
        let why = match (self.site.is_tree, self.manifest.is_of_a_file()) {
            (true, true) => format!("{place} describes a file, and {data} is a folder"),
            (false, false) => format!(
                "{place} describes a folder, and there is none at {data}; is the disk mounted?"
            ),
            _ => return Ok(()),
        };
        Err(ErrorKind::Usage.because(why))
    }

    /// Refuses a place whose files a killed run has left ahead of its manifest.
    pub fn refuse_unfinished(&self) -> Result<(), Error> {
        let why = format!(
            "a `copy` or `restore` to {} has not finished; run that again first",
            self.site.data
        );
        if self.records.unfinished().is_none_or(|names| names.is_empty()) {
            Ok(())
        } else {
            Err(ErrorKind::Usage.because(why))
        }
    }

    pub fn other_places(&self) -> Vec<Place> {
        self.records.other_places(self.request.options.remotes)
    }

    /// Passes on what is in the place's `.unimac` that should not be.
    pub fn audit(&self, tally: &mut Tally<'_>) -> Result<(), Error> {
        let tree = self
            .site
            .root
            .target(Access::default())
            .filter(|_| self.site.is_tree && !self.manifest.has_own_folder);
        let folder = tree.map(|tree| RecordFolder::in_tree(tree, self.site.data.to_string()));
        folder.map_or(Ok(()), |folder| self.audit_folder(&folder, Vec::new(), tally))
    }

    /// As [`audit`](Self::audit), for a `.unimac` that may have been taken out of a tar archive.
    pub fn audit_folder(
        &self,
        folder: &RecordFolder,
        unread: Vec<(Name, Kind<Facts>)>,
        tally: &mut Tally<'_>,
    ) -> Result<(), Error> {
        // A manifest that is kept elsewhere may be a second one, and the folder that of the first.
        let is_ours = self.site.has_usual_manifest() && self.manifest.header.tree.is_some();
        let envelope = Envelope {
            tree: self.manifest.header.tree.filter(|_| is_ours),
            ..self.records.envelope
        };
        if !is_ours
            && folder.target.describe(&Name::default().join(MANIFEST.as_bytes())).is_ok()
            && matches!(folder.load::<IgnoredAny>(envelope, PLACE), Err(Unfit::OtherKey))
        {
            self.request.observer.warning(&format!(
                "{} was not checked, since it is under another key",
                folder.shown("")
            ));
            return Ok(());
        }
        if let Some(flaw) = self.records.sums().and_then(|sums| sums.flaw(&self.manifest)) {
            self.request.observer.warning(&format!("{} {flaw}", folder.shown(LIST)));
        }
        for stray in audit(folder, envelope, &self.manifest, unread)? {
            stray.finding().map_or_else(
                || self.request.observer.warning(&stray.to_string()),
                |finding| tally.tell(finding),
            );
        }
        Ok(())
    }

    /// A pass over the parts that were asked for.
    pub fn run(&self) -> Result<Run<'_>, Error> {
        Run::over(self)
    }
}

pub fn refuse_stream(command: &str, data: &Place) -> Result<(), Error> {
    match data {
        Place::Standard => Err(ErrorKind::Usage
            .because(format!("{command} needs a folder or a file, and not a stream"))),
        _ => Ok(()),
    }
}

pub fn demand_format_2(command: &str, manifest: &Manifest, place: &Place) -> Result<(), Error> {
    match manifest.header.format {
        1 => Err(ErrorKind::OldFormat.because(format!(
            "{command} needs a manifest of format 2, and {place} has format 1; \
             `unimac tag --format 2` checks the tree and converts it on one read"
        ))),
        _ => Ok(()),
    }
}
