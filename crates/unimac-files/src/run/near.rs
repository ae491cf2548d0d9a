//! The place on this machine that a far one is checked against.

use std::sync::Arc;

use jiff::Timestamp;

use super::Run;
use super::archive::{Archive, Request, TreeOptions, demand_format_2};
use super::site::{Intent, Site};
use crate::engine::against::{Against, NearFindings};
use crate::engine::report::Observer;
use crate::error::{Error, ErrorKind};
use crate::manifest::Manifest;
use crate::model::clock;
use crate::model::entry::Entry;
use crate::model::join::join;
use crate::records::places::Reach;
use crate::source::Source;
use crate::source::local::Access;
use crate::source::place::Place;

/// Its bytes prove themselves by their tags, so it may be of any generation, or have no manifest.
pub struct Near {
    site: Site,
    source: Arc<dyn Source>,
    began: Timestamp,
}

impl Near {
    pub fn open(place: &Place, run: &Run<'_>) -> Result<Self, Error> {
        let far = &run.site.data;
        let refuse = |why: String| Err(ErrorKind::Usage.because(why));
        if run.source.far().is_none() {
            return refuse(format!("--against is for a place over SSH, and {far} is none"));
        } else if !matches!(place, Place::Path(_)) {
            return refuse(format!("--against takes a path on this machine, and not {place}"));
        }
        demand_format_2("--against", run.manifest(), &run.site.manifest)?;
        let site = Site::open(place, None, run.site.intent)?;
        if site.is_tree != run.site.is_tree {
            return refuse(format!("of {far} and {place}, one is a file and the other a folder"));
        }
        let from_disk = site.intent == Intent::ReadFromDisk;
        let access = Access { from_disk, follow_links: run.header.follow_links, threads: None };
        Ok(Self { source: site.root.source(access), site, began: clock::now() })
    }

    pub fn against<'a>(&'a self, run: &'a Run<'_>, observer: &'a dyn Observer) -> Against<'a> {
        Against::new(&*run.source, &*self.source, &run.hasher, observer)
            .expect("opening has seen to that")
    }

    /// Tells what the run has found out about this place, and remembers it as its own scrub would.
    pub fn conclude(self, findings: NearFindings, far: &Archive<'_>, reach: Reach) {
        let NearFindings { mut damaged, good, downloaded } = findings;
        let (place, observer) = (&self.site.data, far.request.observer);
        if downloaded > 0 {
            observer.note(&format!("{downloaded} bytes were downloaded, since {place} lacks them"));
        }
        if let Some(first) = damaged.keys().next() {
            let more = Some(damaged.len() - 1).filter(|&count| count > 0);
            let more = more.map(|count| format!(" and {count} more")).unwrap_or_default();
            observer.warning(&format!("there is damage in {place} itself, in {first}{more}"));
        }
        let options = TreeOptions { manifest: None, ..far.request.options.clone() };
        let request = Request { options: &options, ..far.request };
        let Ok(manifest) = request.manifest(&self.site) else { return };
        let is_whole = manifest.seal == far.manifest.seal
            && good == manifest.bytes
            && self.site.intent == Intent::ReadFromDisk;
        if !damaged.is_empty() {
            let agreed = Vec::from_iter(
                same_lines(&manifest, &far.manifest)
                    .filter(|line| damaged.contains_key(&line.name)),
            );
            damaged.retain(|name, _| agreed.binary_search_by(|line| line.name.cmp(name)).is_ok());
        }
        let records = request.records(&self.site, manifest.header.tree, Some(&manifest));
        if reach == Reach::Everywhere || records.state.is_some() {
            records.update_checks(reach, |checks| {
                damaged.into_iter().for_each(|(name, bad)| checks.add_bad(&name, bad));
                let has_scrubbed = is_whole && reach == Reach::Everywhere;
                checks.checked = checks.checked.max(has_scrubbed.then_some(self.began));
            });
        }
    }
}

fn same_lines<'a>(ours: &'a Manifest, theirs: &'a Manifest) -> impl Iterator<Item = Entry> + 'a {
    let both = join(ours.entries(), theirs.entries()).flatten();
    both.filter_map(|(ours, theirs)| ours.filter(|ours| Some(ours) == theirs.as_ref()))
}
