//! Links that lead out of a tree. They are recorded as links, so what they lead to is not checked.

use std::fs;
use std::path::Path;

use crate::engine::merge::Pair;
use crate::engine::report::Observer;
use crate::model::entry::Kind;
use crate::model::name::Name;
use crate::source::local::sys;

#[derive(Default)]
pub struct OutsideLinks {
    /// The first link to a file, and the first to a folder.
    file: Option<Name>,
    folder: Option<Name>,
    /// The sizes of the files that links lead to, and of the tree's own.
    behind: u64,
    inside: u64,
}

impl OutsideLinks {
    /// `root` is the tree's folder. No content is read.
    pub fn add(&mut self, root: &Path, pair: &Pair) {
        self.inside = self.inside.saturating_add(pair.facts().map_or(0, |facts| facts.size));
        let Some(Kind::Link(target)) = pair.found.as_ref().and_then(|found| found.kind()) else {
            return;
        };
        // The link is resolved only if its text could lead out of the tree.
        let (name, path) = (pair.name(), sys::os_name(target));
        let ups = target.split(|&byte| byte == b'/').filter(|part| *part == b"..").count();
        if !Path::new(&path).has_root() && ups <= name.ancestors().count() {
            return;
        }
        let real = fs::canonicalize(root.join(sys::os_name(name.as_bytes())).with_file_name(path));
        match real.ok().filter(|real| !real.starts_with(root)).map(fs::metadata) {
            Some(Ok(file)) if file.is_file() => {
                self.behind = self.behind.saturating_add(file.len());
                self.file.get_or_insert_with(|| name.clone());
            }
            Some(Ok(folder)) if folder.is_dir() => {
                _ = self.folder.get_or_insert_with(|| name.clone())
            }
            _ => {}
        }
    }

    /// One of the links, if most of the content is behind them.
    pub fn hide_most(&self) -> Option<&Name> {
        self.file.as_ref().filter(|_| self.behind > self.inside)
    }

    pub fn warn(&self, observer: &dyn Observer) {
        if let Some(name) = &self.file {
            observer.warning(&format!(
                "{name} is a link to a file outside the tree. Links are recorded as links, so such files are \
                 not checked; `unimac tag --follow-links` records their contents"
            ));
        }
        if let Some(name) = &self.folder {
            observer.warning(&format!(
                "{name} is a link to a folder outside the tree, so the files there are not checked; tag that folder too"
            ));
        }
    }
}
