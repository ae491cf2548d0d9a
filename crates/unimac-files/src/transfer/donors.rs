//! Where the bytes for a tag can come from. Nothing that a donor gives is believed until it has that tag.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::error::Error;
use crate::key::Scheme;
use crate::key::master::MasterKey;
use crate::manifest::{self, Manifest};
use crate::model::entry::{Content, Entry, Facts, Kind, PieceTag, Tags};
use crate::model::name::Name;
use crate::model::time::Time;
use crate::records::envelope::Envelope;
use crate::records::folder::RecordFolder;
use crate::run::archive::Archive;
use crate::run::root::Root;
use crate::run::site::{Intent, Site};
use crate::source::local::Access;
use crate::source::place::Place;
use crate::source::salvage::OpenFile;
use crate::source::{Reader, Source};

/// A place is asked for one piece under no more names than this, of each kind.
const MOST_NAMES: usize = 16;

/// A piece that is wanted.
pub struct Piece<'a> {
    /// Of the file.
    pub name: &'a Name,
    pub content: &'a Content,
    pub range: Range<u64>,
    pub tag: &'a PieceTag,
}

/// What is known of the file that a piece has come from.
#[derive(Clone, Copy, Default)]
pub struct Provenance {
    pub mode: Option<u16>,
    pub is_sparse: bool,
}

/// Something that may have pieces.
pub trait Donor: Sync {
    /// For one thread.
    fn supply(&self) -> Box<dyn Supply + '_>;

    /// The mode of the folder `name`, if it has one.
    fn mode_of(&self, _name: &Name) -> Option<u16> {
        None
    }
}

pub trait Supply {
    /// Fills `bytes` with each version of `piece` that it has, until `is_right` takes one.
    fn find(
        &mut self,
        piece: &Piece<'_>,
        bytes: &mut Vec<u8>,
        is_right: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Option<Provenance>;

    /// As [`find`](Self::find), with zeros for what cannot be read of a version, or is cut off.
    fn remains(
        &mut self,
        piece: &Piece<'_>,
        bytes: &mut Vec<u8>,
        is_right: &mut dyn FnMut(&[u8]) -> bool,
    ) -> bool {
        self.find(piece, bytes, is_right).is_some()
    }
}

/// A file that a place has, going by its manifest or by its lists of what was set aside.
pub struct Listed<'a> {
    pub name: Name,
    /// The name that it had.
    pub was: &'a Name,
    pub size: u64,
    pub time: Option<Time>,
    /// What it holds, and what it should have held, where that is known.
    pub tags: Option<&'a Tags>,
    pub recorded: Option<&'a Tags>,
}

/// Gives `each` every file that a place lists. Tags of another scheme than `scheme` are left out.
pub fn catalogue(
    (manifest, folder): (Option<&Manifest>, Option<&RecordFolder>),
    key: &MasterKey,
    scheme: Scheme,
    mut each: impl FnMut(Listed<'_>),
) {
    let is_comparable = manifest.is_some_and(|manifest| manifest.header.scheme() == scheme);
    for Entry { name, kind, .. } in
        manifest.into_iter().flat_map(Manifest::entries).map_while(Result::ok)
    {
        if let Kind::File(Content { size, time, tags }) = kind {
            each(Listed {
                name: name.clone(),
                was: &name,
                size,
                time,
                tags: is_comparable.then_some(&tags),
                recorded: None,
            });
        }
    }
    let Some(folder) = folder else { return };
    for old in folder.old_runs(Envelope { key, tree: None }, |_, _| {}).into_iter().flatten() {
        for item in old.items(scheme).map_while(Result::ok) {
            let (name, recorded) = (
                folder.old_name(&old.run, &item.name),
                item.recorded.as_ref().map(|line| &line.tags),
            );
            let listed = |size| Listed {
                name,
                was: &item.name,
                size,
                time: item.time,
                tags: item.tags.as_ref(),
                recorded,
            };
            item.size.map(listed).into_iter().for_each(&mut each);
        }
    }
}

/// The files that a run needs pieces of. Only what may help with those is indexed.
pub struct Needs<'a> {
    pub key: &'a MasterKey,
    scheme: Scheme,
    pub pieces: HashSet<PieceTag>,
    sizes: HashSet<u64>,
    names: HashSet<Name>,
}

impl<'a> Needs<'a> {
    pub fn new<'e>(
        key: &'a MasterKey,
        scheme: Scheme,
        lines: impl Iterator<Item = &'e Entry>,
    ) -> Self {
        let (pieces, sizes, names) = Default::default();
        let mut needs = Self { key, scheme, pieces, sizes, names };
        for (name, content) in lines.filter_map(|line| Some((&line.name, line.kind.file()?))) {
            needs.pieces.extend(content.tags.pieces());
            needs.sizes.insert(content.size);
            needs.names.insert(name.clone());
        }
        needs
    }
}

#[derive(Default)]
struct Index {
    /// The files that should have each piece, and where.
    pieces: HashMap<PieceTag, SmallVec<[(Name, u64); 1]>>,
    /// Files of unknown content, by their sizes and times, and by the names that they had.
    stamps: HashMap<(u64, Option<Time>), Vec<Name>>,
    names: HashMap<Name, Vec<Name>>,
}

impl Index {
    fn add(&mut self, file: Listed<'_>, needs: &Needs<'_>) {
        let piece_size = needs.scheme.piece_size.unwrap_or(0);
        for (i, tag) in
            file.tags.into_iter().chain(file.recorded).flat_map(|tags| (0..).zip(tags.pieces()))
        {
            let holders = needs.pieces.contains(tag).then(|| self.pieces.entry(*tag).or_default());
            holders
                .filter(|holders| holders.len() < MOST_NAMES)
                .into_iter()
                .for_each(|h| h.push((file.name.clone(), i * piece_size)));
        }
        if file.tags.is_none() && needs.sizes.contains(&file.size) {
            self.stamps.entry((file.size, file.time)).or_default().push(file.name.clone());
        }
        if file.tags.is_none() && needs.names.contains(file.was) {
            self.names.entry(file.was.clone()).or_default().push(file.name);
        }
    }

    fn places_of(&self, piece: &Piece<'_>) -> impl Iterator<Item = (Name, u64)> {
        let Content { size, time, .. } = *piece.content;
        let by_stamp = [time, None]
            .map(|time| self.stamps.get(&(size, time)))
            .into_iter()
            .take(1 + time.iter().len());
        let alike = by_stamp
            .chain([self.names.get(piece.name)])
            .flatten()
            .flat_map(|names| names.iter().rev().take(MOST_NAMES));
        let known = self.pieces.get(piece.tag).into_iter().flatten().cloned();
        known.chain(alike.map(|name| (name.clone(), piece.range.start)))
    }
}

struct Opened {
    source: Arc<dyn Source>,
    folder: Option<RecordFolder>,
    /// It has no manifest, so it may be any folder or file of a copy.
    may_be_a_part: bool,
}

/// A place, with all that it has under any name. It is opened and indexed only when it must be.
pub struct PlaceDonor<'a> {
    place: Place,
    follows_links: bool,
    opened: OnceLock<Option<Opened>>,
    /// Its manifest, if that is at hand already.
    manifest: Option<Manifest>,
    needs: &'a Needs<'a>,
    index: OnceLock<Index>,
}

/// The places that a run may take pieces from, nearest first.
pub struct Sources {
    own: (Place, RecordFolder, Manifest),
    others: Vec<Place>,
}

impl Sources {
    /// `archive` itself, and each of `named` that is there. If none is named, the other known places.
    pub fn new(archive: &Archive<'_>, named: &[Place]) -> Result<Self, Error> {
        let (site, observer) = (&archive.site, archive.request.observer);
        // One disk that is not plugged in should not keep the others from helping.
        let opened = named
            .iter()
            .map(|copy| site.within(copy))
            .map(|place| Root::open(&place).map(|_| place));
        let (others, mut errors): (Vec<_>, Vec<_>) = opened.partition(Result::is_ok);
        if let Some(Err(error)) = errors.pop_if(|_| others.is_empty()) {
            return Err(error);
        }
        errors
            .into_iter()
            .filter_map(Result::err)
            .for_each(|error| observer.warning(&error.to_string()));
        let others = if named.is_empty() {
            archive.other_places()
        } else {
            others.into_iter().flatten().collect()
        };
        Ok(Self {
            own: (
                site.data.clone(),
                site.to_write(Some(&archive.manifest))?,
                archive.manifest.clone(),
            ),
            others,
        })
    }

    /// The place itself, as something to write to.
    pub fn folder(&self) -> &RecordFolder {
        &self.own.1
    }

    pub fn manifest(&self) -> &Manifest {
        &self.own.2
    }

    pub fn donors<'a>(&self, needs: &'a Needs<'a>) -> Vec<Box<dyn Donor + 'a>> {
        let (place, folder, manifest) = &self.own;
        let donor = |place: &Place| {
            let (follows_links, opened, index) =
                (manifest.header.follow_links, OnceLock::new(), OnceLock::new());
            PlaceDonor { place: place.clone(), follows_links, opened, manifest: None, needs, index }
        };
        let opened = Some(Opened {
            source: folder.target.clone(),
            folder: Some(folder.clone()),
            may_be_a_part: false,
        });
        let own =
            PlaceDonor { opened: opened.into(), manifest: Some(manifest.clone()), ..donor(place) };
        [own]
            .into_iter()
            .chain(self.others.iter().map(donor))
            .map(|donor| Box::new(donor) as _)
            .collect()
    }
}

impl PlaceDonor<'_> {
    fn opened(&self) -> Option<&Opened> {
        let open = || {
            let source = Root::open(&self.place)
                .ok()?
                .source(Access { follow_links: self.follows_links, ..Access::default() });
            let site = Site::open(&self.place, None, Intent::Read).ok();
            let folder = site.as_ref().and_then(|site| site.to_write(None).ok());
            let may_be_a_part = site.as_ref().is_none_or(|site| !site.has_manifest());
            match folder {
                Some(folder) if site.is_some_and(|site| !site.is_tree) => Some(Opened {
                    source: folder.target.clone(),
                    folder: Some(folder),
                    may_be_a_part,
                }),
                folder => Some(Opened { source, folder, may_be_a_part }),
            }
        };
        self.opened.get_or_init(open).as_ref()
    }

    fn index(&self, opened: &Opened) -> &Index {
        self.index.get_or_init(|| {
            let (Needs { key, scheme, .. }, mut index) = (self.needs, Index::default());
            // Its lines are only hints, so they serve even under another key, or with a broken seal.
            let read = || {
                let site = Site::open(&self.place, None, Intent::Read).ok()?;
                Some(manifest::open_unchecked(site.input().ok()?.0, key, &"").ok()?.0)
            };
            let manifest = self.manifest.clone().or_else(read);
            catalogue((manifest.as_ref(), opened.folder.as_ref()), key, *scheme, |file| {
                index.add(file, self.needs)
            });
            index
        })
    }
}

impl Donor for PlaceDonor<'_> {
    fn supply(&self) -> Box<dyn Supply + '_> {
        Box::new(PlaceSupply { donor: self, reader: None, last: None })
    }

    fn mode_of(&self, name: &Name) -> Option<u16> {
        let is_near = matches!(self.place, Place::Path(_));
        is_near
            .then(|| self.opened()?.source.describe(name).ok())?
            .filter(|(kind, _)| kind.is_dir())?
            .1
    }
}

struct PlaceSupply<'a> {
    donor: &'a PlaceDonor<'a>,
    reader: Option<Box<dyn Reader + 'a>>,
    /// The file that was last asked for, which will likely be asked for its next piece.
    last: Option<(Name, Option<FactsAndMode>)>,
}

type FactsAndMode = (Facts, Option<u16>);

impl Supply for PlaceSupply<'_> {
    fn find(
        &mut self,
        piece: &Piece<'_>,
        bytes: &mut Vec<u8>,
        is_right: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Option<Provenance> {
        self.search(piece, false, bytes, is_right)
    }

    fn remains(
        &mut self,
        piece: &Piece<'_>,
        bytes: &mut Vec<u8>,
        is_right: &mut dyn FnMut(&[u8]) -> bool,
    ) -> bool {
        self.search(piece, true, bytes, is_right).is_some()
    }
}

impl PlaceSupply<'_> {
    fn search(
        &mut self,
        piece: &Piece<'_>,
        salvages: bool,
        bytes: &mut Vec<u8>,
        is_right: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Option<Provenance> {
        let (donor, opened) = (self.donor, self.donor.opened()?);
        let (reader, mut tried) =
            (self.reader.get_or_insert_with(|| opened.source.reader()), Vec::new());
        let mut fetch = |(name, start): (Name, u64)| {
            if tried.contains(&(name.clone(), start)) {
                return None;
            }
            tried.push((name.clone(), start));
            let describe = || {
                opened
                    .source
                    .describe(&name)
                    .ok()
                    .and_then(|(kind, mode)| Some((kind.file()?.clone(), mode)))
            };
            self.last.take_if(|(last, _)| *last != name);
            let (facts, mode) =
                self.last.get_or_insert_with(|| (name.clone(), describe())).1.as_ref()?;
            bytes.resize((piece.range.end - piece.range.start) as usize, 0);
            let mut file = OpenFile { reader: &mut **reader, name: &name, facts };
            let is_read = match salvages {
                true => file.salvage(start, bytes),
                false => bytes.is_empty() || file.read(start, bytes).is_ok(),
            };
            let is_found = is_read && is_right(bytes);
            is_found.then(|| Provenance {
                mode: mode.or_else(|| reader.attributes(&name).ok()?.mode),
                is_sparse: facts.sparse,
            })
        };
        let path = piece.name.as_bytes();
        let tails =
            memchr::memchr_iter(b'/', path).map(|slash| &path[slash + 1..]).chain([&[][..]]);
        let tails = tails.filter(|_| opened.may_be_a_part).filter_map(Name::parse);
        let mut by_name =
            [piece.name.clone()].into_iter().chain(tails).map(|name| (name, piece.range.start));
        by_name
            .find_map(&mut fetch)
            .or_else(|| donor.index(opened).places_of(piece).find_map(fetch))
    }
}
