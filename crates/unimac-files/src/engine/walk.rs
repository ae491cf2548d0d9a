//! Going through a tree in the order of a manifest.

use std::io;

use super::listers::Listers;
use crate::model::entry::{Found, Kind};
use crate::model::filter::Filter;
use crate::model::name::{MAX_DEPTH, Name};
use crate::source::{Child, Source};

pub struct Walk<'a> {
    listers: &'a Listers<'a>,
    filter: &'a Filter,
    /// The root, if it is a single file that has not been reported yet.
    file: Option<Found>,
    /// The folder being listed, and what is left of it and of each ancestor, last first.
    folder: Name,
    left: Vec<Vec<Child>>,
    /// Whether the excludes have left anything out.
    pub has_excluded: bool,
}

impl<'a> Walk<'a> {
    pub fn new(
        source: &dyn Source,
        listers: &'a Listers<'a>,
        filter: &'a Filter,
    ) -> io::Result<Self> {
        let (file, folder, left, has_excluded) = Default::default();
        let mut walk = Self { listers, filter, file, folder, left, has_excluded };
        let name = Name::default();
        match source.describe(&name) {
            Ok((Kind::Dir, _)) => walk.enter(&name)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            described => walk.file = Some(Found { name, described: Some(described?), error: None }),
        }
        Ok(walk)
    }

    fn enter(&mut self, name: &Name) -> io::Result<()> {
        let children = self.listers.take(name)?;
        if self.left.len() == MAX_DEPTH && !children.is_empty() {
            return Err(io::Error::other(format!("the tree is more than {MAX_DEPTH} levels deep")));
        }
        self.left.push(children);
        self.folder = name.clone();
        Ok(())
    }
}

impl Iterator for Walk<'_> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        while let Some(children) = self.left.last_mut() {
            let Some((last, described)) = children.pop() else {
                self.left.pop();
                self.folder = self.folder.parent();
                continue;
            };
            let name = self.folder.join(&last);
            let is_folder = matches!(described, Ok((Kind::Dir, _)));
            if !self.filter.visits(&name, described.is_ok().then_some(is_folder)) {
                self.has_excluded =
                    self.has_excluded || self.filter.excludes.matches(&name, is_folder);
                continue;
            }
            let (described, error) = match described {
                Ok(described) => {
                    (Some(described), is_folder.then(|| self.enter(&name).err()).flatten())
                }
                Err(error) => (None, Some(error)),
            };
            if error.is_some() || self.filter.checks(&name) {
                return Some(Found { name, described, error });
            }
        }
        self.file.take()
    }
}
