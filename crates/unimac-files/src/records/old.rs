//! What has been set aside: plain files in `old/RUN/`, under the paths that they had.
//!
//! Each run has a sealed list in `old-lists/`, which is written before its first file moves. So
//! nothing that a killed run has set aside is a stranger, and nothing else can hide there.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::sync::Mutex;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::envelope::{Envelope, Record, Unfit, json_lines, values_in};
use super::folder::{OLD, OLD_LISTS, RecordFolder};
use crate::error::Error;
use crate::key::{Chunk, Scheme};
use crate::model::clock;
use crate::model::entry::{Content, Kind, Tags};
use crate::model::name::Name;
use crate::model::text::Id;
use crate::model::time::Time;
use crate::model::trouble::Trouble;
use crate::source::{Attributes, Fault, Over, Target, in_the_way};

#[derive(Clone, Serialize, Deserialize)]
pub struct List {
    pub time: Timestamp,
    /// What the tags of its items were made with, if they have any.
    pub scheme: Option<String>,
}

/// A line of a [`List`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    /// The path that it had.
    pub name: Name,
    /// `None` for a link or a special file.
    pub size: Option<u64>,
    pub time: Option<Time>,
    /// What it holds, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tags: Option<Tags>,
    /// What it should have held, if it did not. It may still have some of those pieces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Content>,
}

/// One run's folder in `old/`, with its list.
pub struct OldRun {
    pub run: String,
    pub list: Record<List>,
}

impl OldRun {
    /// As they were written.
    pub fn lines(&self) -> impl Iterator<Item = Result<Item, Error>> + use<> {
        values_in(&self.list.lines)
    }

    /// Their tags are left out unless they are of `scheme`.
    pub fn items(&self, scheme: Scheme) -> impl Iterator<Item = Result<Item, Error>> + use<> {
        let is_comparable = self.list.value.scheme == Some(scheme.to_string());
        self.lines().map(move |item| match item? {
            item if is_comparable => Ok(item),
            item => Ok(Item { tags: None, recorded: None, ..item }),
        })
    }
}

impl RecordFolder {
    /// Where `name` lies if `run` has set it aside. A single file has no name of its own.
    pub fn old_name(&self, run: &str, name: &Name) -> Name {
        self.name(&format!("{OLD}/{run}")).join(if name.is_root() {
            b"file"
        } else {
            name.as_bytes()
        })
    }

    /// Oldest first. `unfit` hears of the lists that cannot be used.
    pub fn old_runs(
        &self,
        envelope: Envelope<'_>,
        unfit: impl Fn(&str, Unfit),
    ) -> Result<impl Iterator<Item = OldRun>, Error> {
        // A tree may have a second manifest elsewhere, and its runs set files aside here too.
        let envelope = Envelope { tree: None, ..envelope };
        Ok(self.list(OLD_LISTS)?.into_iter().filter_map(move |path| {
            let list = self.load(envelope, &path).map_err(|why| unfit(&path, why)).ok()??;
            Some(OldRun { run: path[OLD_LISTS.len() + 1..].into(), list })
        }))
    }

    /// With no items, the list is removed.
    pub fn write_list(
        &self,
        envelope: Envelope<'_>,
        (run, list): (&str, &List),
        items: impl Iterator<Item = Item>,
    ) -> Result<(), Error> {
        let (path, lines) = (format!("{OLD_LISTS}/{run}"), json_lines(items)?);
        if lines.len() == 0 {
            self.remove(&path)
        } else {
            self.write(&path, &envelope.seal(&path, list, &lines)?)
        }
    }

    /// Removes those folders in `old/` that held `names` and are empty now.
    pub fn remove_emptied<'a>(&self, names: impl Iterator<Item = &'a Name>) {
        let depth = self.name(OLD).components().count();
        let parents = BTreeSet::from_iter(names.map(Name::parent));
        let folders =
            parents.iter().flat_map(|parent| parent.folders().chain([parent.clone()]).skip(depth));
        BTreeSet::from_iter(folders)
            .iter()
            .rev()
            .for_each(|folder| _ = self.target.remove(folder, true));
    }
}

/// Sets files aside for one run. Any thread may do so.
pub struct SetAside {
    pub folder: RecordFolder,
    pub run: String,
    pub list: List,
    made: Mutex<HashSet<Name>>,
}

impl SetAside {
    pub fn new(folder: RecordFolder, scheme: Option<Scheme>) -> Result<Self, Error> {
        let time = clock::now();
        let run = format!("{}-{}", time.strftime("%Y%m%dT%H%M%SZ"), Id::<4>::random()?);
        Ok(Self {
            folder,
            run,
            list: List { time, scheme: scheme.map(|scheme| scheme.to_string()) },
            made: Mutex::default(),
        })
    }

    /// Its folder, for people.
    pub fn shown(&self) -> String {
        self.folder.shown(&format!("{OLD}/{}", self.run))
    }

    pub fn name_for(&self, name: &Name) -> Name {
        self.folder.old_name(&self.run, name)
    }

    pub fn write_list(
        &self,
        envelope: Envelope<'_>,
        items: impl Iterator<Item = Item>,
    ) -> Result<(), Error> {
        self.folder.write_list(envelope, (&self.run, &self.list), items)
    }

    /// Moves `name`, which must be on the list.
    pub fn take(&self, name: &Name) -> io::Result<()> {
        move_file(&*self.folder.target, name, &self.way_for(name)?)
    }

    /// As [`take`](Self::take), for a file that is about to be replaced, and may keep its name until then.
    pub fn preserve(&self, name: &Name) -> io::Result<()> {
        let (target, to) = (&*self.folder.target, self.way_for(name)?);
        or_copied(target.preserve(name, &to), target, name, &to).map(drop)
    }

    /// Makes the folders that `name` is to lie in. What a private folder held stays private.
    fn way_for(&self, name: &Name) -> io::Result<Name> {
        let (target, to) = (&*self.folder.target, self.name_for(name));
        let mut made = self.made.lock().expect("no holder panics");
        if !target.abilities().keeps_entries || made.contains(&to.parent()) {
            return Ok(to);
        }
        self.folder.make(&format!("{OLD}/{}", self.run))?;
        for folder in name.folders() {
            let own = self.name_for(&folder);
            if !made.contains(&own) {
                target.make_folder(&own)?;
                let mode = target.describe(&folder)?.1.map(|mode| mode & 0o777 | 0o700);
                target.adjust(&own, Attributes { time: None, mode })?;
                made.insert(own);
            }
        }
        made.insert(to.parent());
        Ok(to)
    }
}

/// Renames, also from one file system to another that is mounted inside the tree.
pub fn move_file(target: &dyn Target, from: &Name, to: &Name) -> io::Result<()> {
    let was_copied = or_copied(target.rename(from, to), target, from, to)?;
    if was_copied { target.remove(from, false) } else { Ok(()) }
}

/// If the store could not do that itself, writes `to` as a copy of `from`, and says so.
fn or_copied(
    result: io::Result<()>,
    target: &dyn Target,
    from: &Name,
    to: &Name,
) -> io::Result<bool> {
    match result {
        Err(error) if Trouble::of(&error) == Trouble::Unsupported => match target.describe(from)? {
            _ if target.describe(to).is_ok() => Err(in_the_way()),
            (Kind::File(facts), mode) => {
                let mut draft = target.draft(to, facts.size)?;
                let mut take = |chunk: Chunk<'_>| draft.write(chunk).map_err(Fault::File);
                target.reader().read(from, &facts, 0..facts.size, &mut take)?;
                let draft = draft.close(Attributes { time: facts.time, mode }, &Over::Nothing)?;
                target.sync().and_then(|()| target.place(&draft, to)).and_then(|()| target.sync())
            }
            (Kind::Link(link), _) => target.make_link(to, &link),
            _ => Err(error),
        }
        .map(|()| true),
        result => result.map(|()| false),
    }
}
