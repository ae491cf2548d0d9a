//! One read of an archive, which tags its members as they come.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, Write};

use tempfile::NamedTempFile;

use super::records::Spooled;
use crate::engine::Hasher;
use crate::engine::job::Job;
use crate::engine::report::Observer;
use crate::error::{Error, ErrorKind, cannot};
use crate::model::entry::{Content, Described, Facts, Kind, Tags};
use crate::model::escape::Escaped;
use crate::model::finding::{Finding, Problem};
use crate::model::name::Name;
use crate::source::Fault;
use crate::source::place::{MANIFEST, Place};
use crate::source::tar::{self, Member, Stop};

/// What a member is, and its tags as the manifest would have them.
pub type Tagged = (Described, Option<Tags>);

pub struct Pass<'a> {
    hasher: &'a Hasher,
    observer: &'a dyn Observer,
    /// Format 1 tags a file under its own nonce, so its lines must be at hand.
    pub lines: HashMap<Name, Content>,
    pub seeks_manifest: bool,
    held: Held,
    has_ended: bool,
}

/// What an archive holds.
#[derive(Default)]
pub struct Held {
    /// With every folder above them.
    pub members: BTreeMap<Name, Tagged>,
    pub faults: Vec<Finding>,
    /// The manifest at the archive's root, or else the first one in a top folder, if one was sought.
    pub manifest: Option<(Name, NamedTempFile)>,
    pub records: Spooled,
}

fn name_of(path: &[u8]) -> Option<Name> {
    let components =
        path.split(|&byte| byte == b'/').filter(|component| !matches!(*component, b"" | b"."));
    Name::parse(&Vec::from_iter(components).join(&b'/')).filter(|_| !path.starts_with(b"/"))
}

impl<'a> Pass<'a> {
    pub fn new(hasher: &'a Hasher, observer: &'a dyn Observer) -> Self {
        let (lines, seeks_manifest, held, has_ended) = Default::default();
        Self { hasher, observer, lines, seeks_manifest, held, has_ended }
    }

    pub fn over(mut self, input: impl Read, archive: &Place) -> Result<Held, Error> {
        let mut last = None;
        let result = tar::members(input, |member, content| {
            last = Some(member.path.clone());
            self.add(member, content)
        });
        match result {
            _ if self.observer.is_cancelled() => return Err(Error::cancelled()),
            Ok(()) => {}
            Err(Stop::Io(error)) => return Err(cannot("read", archive, &error)),
            Err(Stop::Foreign) => {
                return Err(ErrorKind::Usage.because(format!(
                    "{archive} is not a tar archive; if it is compressed, unpack it through a pipe \
                     into `--tar -`"
                )));
            }
            Err(stop) => {
                let last = last
                    .map(|path| format!("; it was read as far as {}", Escaped::for_people(&path)));
                self.fault(&Name::default(), format_args!("{stop}{}", last.unwrap_or_default()));
            }
        }
        self.add_folders();
        Ok(self.held)
    }

    fn fault(&mut self, name: &Name, why: impl std::fmt::Display) {
        self.held.faults.push(Finding::new(Problem::Changed, name).with_detail(why));
    }

    fn add(&mut self, member: Member, content: &mut tar::Content<'_>) -> Result<(), Stop> {
        let Some(name) = name_of(&member.path) else {
            let path = Escaped::for_people(&member.path);
            let why = format!("the member {path} would be unpacked outside the tree");
            self.held.faults.push(Finding::new(Problem::Added, &Name::default()).with_detail(why));
            return Ok(());
        };
        if member.is_after_end && !std::mem::replace(&mut self.has_ended, true) {
            self.fault(&name, "it follows the end of the archive, where only `tar -i` finds it");
        }
        let tagged = match (&member.same_as, &member.kind) {
            (Some(first), _) => {
                let first = name_of(first).and_then(|first| self.held.members.get(&first));
                let first = first.filter(|((kind, _), _)| !kind.is_dir()).cloned();
                first.ok_or(Stop::Damaged("a hard link leads to no earlier file"))?
            }
            (None, Kind::File(facts)) => {
                let tags = match self.tag(&name, facts, content) {
                    Err(Fault::Changed) => Err(Stop::Cut),
                    tags => tags.map_err(|fault| Stop::Io(fault.into())),
                };
                ((member.kind, member.mode), tags?)
            }
            (None, _) => ((member.kind, member.mode), None),
        };
        if self.held.members.insert(name.clone(), tagged).is_some() {
            self.fault(&name, "it appears twice in the archive");
        }
        Ok(())
    }

    fn tag(
        &mut self,
        name: &Name,
        facts: &Facts,
        content: &mut tar::Content<'_>,
    ) -> Result<Option<Tags>, Fault> {
        let inner = name.as_bytes().splitn(2, |&byte| byte == b'/').nth(1).and_then(Name::parse);
        let mut lines = [name].into_iter().chain(&inner).filter_map(|name| self.lines.get(name));
        let expected = lines.find(|line| line.size == facts.size).map(|line| line.tags.clone());
        let check = expected.is_some() || self.hasher.schemes.check.piece_size.is_some();
        let job = Job { check, expected, fresh: false, ..Job::new(name, facts) };
        if let Err(fault) = self.hasher.admit(&job) {
            self.fault(name, io::Error::from(fault));
            return Ok(None);
        }
        let mut copy = self
            .is_the_manifest(name, facts)
            .then(NamedTempFile::new)
            .transpose()
            .map_err(Fault::File)?;
        let mut record = self.held.records.file_for(name, facts).map_err(Fault::File)?;
        let reading = self.hasher.tag(&job, |take| {
            content(&mut |chunk| {
                self.observer.progress(chunk.size());
                if let Some(copy) =
                    copy.as_mut().map(NamedTempFile::as_file_mut).or(record.as_mut())
                {
                    chunk
                        .slices()
                        .try_for_each(|bytes| copy.write_all(bytes))
                        .map_err(Fault::File)?;
                }
                if self.observer.is_cancelled() { Err(Fault::Stopped) } else { take(chunk) }
            })
        })?;
        if let Some(copy) = copy {
            self.held.manifest = Some((name.clone(), copy));
        }
        Ok(reading.checked)
    }

    /// As far as can be told so far. A sparse one could fill the temporary folder.
    fn is_the_manifest(&self, name: &Name, facts: &Facts) -> bool {
        let depth = |name: &Name| name.components().count();
        let least = self.held.manifest.as_ref().map_or(3, |(found, _)| depth(found));
        self.seeks_manifest
            && name.base() == MANIFEST.as_bytes()
            && depth(name) < least
            && !facts.sparse
    }

    /// An archive need not have members for the folders that its files are in.
    fn add_folders(&mut self) {
        let mut parents = Vec::from_iter(self.held.members.keys().map(Name::parent));
        parents.dedup();
        let mut misused = std::collections::BTreeSet::new();
        for mut folder in parents {
            while !self.held.members.contains_key(&folder) {
                self.held.members.insert(folder.clone(), ((Kind::Dir, None), None));
                folder = folder.parent();
            }
            if !self.held.members[&folder].0.0.is_dir() {
                misused.insert(folder);
            }
        }
        // Through a link, even a member that is excluded could replace another.
        for name in misused {
            self.fault(&name, "it is no folder, and other members would be unpacked through it");
        }
    }
}
