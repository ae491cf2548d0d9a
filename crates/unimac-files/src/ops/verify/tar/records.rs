//! The folder `.unimac` in an archive, which must be no hiding place there either.
//!
//! Its records are copied to a temporary folder as they pass, since the audit reads them in an order of
//! its own. What was set aside and the groups of parity are far larger, and are judged by name and size.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io;

use tempfile::TempDir;

use super::pass::Tagged;
use crate::engine::tally::Tally;
use crate::error::{Context, Error};
use crate::manifest::MAX_LEN;
use crate::model::entry::Facts;
use crate::model::filter::OWN_FOLDER;
use crate::model::name::{Name, below};
use crate::records::envelope::Envelope;
use crate::records::folder::{OLD, RecordFolder};
use crate::records::parity::is_group;
use crate::run::archive::Archive;
use crate::source::local::open_folder;
use crate::source::place::MANIFEST;

/// A temporary tree for the archive's root, and for each top folder, that has a `.unimac`.
#[derive(Default)]
pub struct Spooled(BTreeMap<Name, TempDir>);

impl Spooled {
    /// Where to copy the member `name` to, if it may be a record.
    pub fn file_for(&mut self, name: &Name, facts: &Facts) -> io::Result<Option<File>> {
        let Some((top, path)) = record(name).filter(|_| !facts.sparse && facts.size <= MAX_LEN)
        else {
            return Ok(None);
        };
        let tree = self.0.remove(&top).map_or_else(TempDir::new, Ok)?;
        let path = tree.path().join(OWN_FOLDER).join(path);
        self.0.insert(top, tree);
        // A name that cannot be made is none of ours, and the audit will say so.
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        Ok(made.and_then(|()| File::create_new(path)).ok())
    }

    /// Tells of all in the `.unimac` below `top` that unimac did not put there.
    pub fn audit(
        mut self,
        top: &Name,
        members: &BTreeMap<Name, Tagged>,
        archive: &Archive<'_>,
        tally: &mut Tally<'_>,
    ) -> Result<(), Error> {
        let own = top.join(OWN_FOLDER.as_bytes());
        if !members.contains_key(&own) || archive.manifest.has_own_folder {
            return Ok(());
        }
        let open = |tree: TempDir| {
            // The audit asks only whether there is one.
            if members.contains_key(&top.join(MANIFEST.as_bytes())) {
                File::create(tree.path().join(MANIFEST))?;
            }
            Ok((open_folder(tree.path())?, tree))
        };
        let opened = self.0.remove(top).map_or_else(TempDir::new, Ok).and_then(open);
        let (target, _tree) = opened.cannot("make", "a temporary folder")?;
        let folder = RecordFolder::in_tree(target.into(), archive.site.data.to_string());
        let groups = folder.parity(Envelope { tree: None, ..archive.records.envelope })?.gone;
        let groups: HashSet<_> = groups
            .iter()
            .map(|roster| (folder.name(&roster.path()), roster.file_len() as u64))
            .collect();
        let inside = members.range(&own..).take_while(|(name, _)| name.is_within(&own));
        let unread = inside.filter_map(|(name, ((kind, _), _))| {
            let name = Name::parse(below(name.as_bytes(), top.as_bytes())?)?;
            let is_group = kind.file().is_some_and(|it| groups.contains(&(name.clone(), it.size)));
            (!is_group && folder.target.describe(&name).is_err()).then(|| (name, kind.clone()))
        });
        archive.audit_folder(&folder, unread.collect(), tally)
    }
}

/// The tree that `name` is in, and its path in `.unimac`, if a record could have that path.
fn record(name: &Name) -> Option<(Name, &str)> {
    let depth = name.components().take(2).position(|part| part == OWN_FOLDER.as_bytes())?;
    let top = name.components().take(depth).fold(Name::default(), |top, part| top.join(part));
    let path = below(name.as_bytes(), top.join(OWN_FOLDER.as_bytes()).as_bytes())?;
    let is_plain = path.iter().all(|byte| byte.is_ascii_alphanumeric() || b"./-_".contains(byte));
    let path = str::from_utf8(path).ok().filter(|path| is_plain && !path.is_empty())?;
    (path.split('/').next() != Some(OLD) && !is_group(path)).then_some((top, path))
}
