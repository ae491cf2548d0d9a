//! Finding out which of an archive's places are there, and what each says of itself.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead};

use crate::error::{Error, ErrorKind};
use crate::manifest::{GenerationId, Manifest};
use crate::model::name::Name;
use crate::model::trouble::Trouble;
use crate::parity::Parity;
use crate::parity::coverage::ParityState;
use crate::records::Records;
use crate::records::checks::Checks;
use crate::records::folder::PLACE;
use crate::records::identity::PlaceId;
use crate::records::places::Holding;
use crate::run::archive::{Archive, Request, demand_format_2, refuse_stream};
use crate::run::site::{Intent, Site};
use crate::source::local::{Access, spelling};
use crate::source::place::{Address, Place};

/// How a place's generation stands to that of the place that was named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lineage {
    /// It is the same one, or an earlier one.
    Follows,
    /// It is a later one.
    Ahead,
    /// Each has changes that the other lacks.
    Forked,
    /// It is older than one that this place is known to have had.
    GoneBack,
}

impl std::fmt::Display for Lineage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Follows => "follows",
            Self::Ahead => "ahead",
            Self::Forked => "forked",
            Self::GoneBack => "gone back",
        })
    }
}

pub struct Survey<'a> {
    pub archive: Archive<'a>,
    /// The place that was named comes first, and the others by their addresses.
    pub places: Vec<Known<'a>>,
    /// Where there are remains of a copy, with no usable manifest and nothing to tell which place it is.
    pub remains: BTreeSet<Address>,
}

/// Why no place of the tree is at some address.
struct Absence {
    why: String,
    has_remains: bool,
}

impl From<&str> for Absence {
    fn from(why: &str) -> Self {
        Self { why: why.into(), has_remains: false }
    }
}

impl From<&Error> for Absence {
    fn from(error: &Error) -> Self {
        Self { why: error.to_string(), has_remains: error.kind() == ErrorKind::BadManifest }
    }
}

pub struct Known<'a> {
    pub id: PlaceId,
    /// As it is now if the place is there, and else as it was last.
    pub holding: Holding,
    pub checks: Checks,
    pub lineage: Lineage,
    /// Or why the place is not there.
    pub visit: Result<Visit<'a>, String>,
}

/// A place that is there.
pub struct Visit<'a> {
    pub site: Site,
    pub records: Records<'a>,
    pub manifest: Result<Manifest, Error>,
}

pub fn address_of(place: &Place) -> Address {
    match place {
        Place::Path(path) => Address::new(spelling::resolved(path)),
        Place::Remote(store) => Address::new(store.0.url()),
        Place::Standard => Address::new("-"),
    }
}

impl<'a> Survey<'a> {
    /// Looks at every known address, and at the places that are `named`. It writes to none of them.
    pub fn take(
        command: &str,
        data: &Place,
        named: &[Place],
        request: Request<'a>,
    ) -> Result<Self, Error> {
        refuse_stream(command, data)?;
        if !request.options.only.is_empty() {
            let why = format!("{command} is for a whole archive: give it {data}");
            return Err(ErrorKind::Usage.because(why));
        }
        let open = || Site::open(data, request.options.manifest.as_ref(), Intent::Read);
        let site = open()?;
        let manifest = request.manifest(&site)?;
        demand_format_2(command, &manifest, &site.manifest)?;
        if site.here().is_none() {
            return Err(ErrorKind::Usage.because(format!("{command} needs a manifest in a file")));
        }
        let archive = Archive::new(site, manifest, request);
        archive.demand_same_kind()?;

        let own = Visit::new(open()?, &archive, |_| Ok(archive.manifest.clone()));
        let own_id = own.records.id();
        let mut holdings = own.records.holdings();
        let mut tried = BTreeSet::from_iter(own.site.address());
        let (mut visits, mut absences) = (BTreeMap::from([(own_id, own)]), BTreeMap::new());
        let mut named = BTreeMap::from_iter(named.iter().map(|it| (address_of(it), it.clone())));
        // A place may know of others that this one has never heard of.
        while let Some(address) = {
            let known = holdings.values().filter(|it| !it.is_forgotten).map(|it| &it.address);
            named.keys().chain(known).find(|address| !tried.contains(address)).cloned()
        } {
            if request.observer.is_cancelled() {
                return Err(Error::cancelled());
            }
            let place = named.remove(&address).or_else(|| address.place(request.options.remotes));
            let place = place.ok_or("this program cannot reach such an address".into());
            match place.and_then(|place| Visit::to(&place, &archive, &holdings)) {
                Ok(visit) => {
                    for (id, theirs) in visit.records.holdings() {
                        if holdings.get(&id).is_none_or(|ours| ours.written < theirs.written) {
                            holdings.insert(id, theirs);
                        }
                    }
                    visits.entry(visit.records.id()).or_insert(visit);
                }
                Err(why) => _ = absences.insert(address.clone(), why),
            }
            tried.insert(address);
        }

        // A folder that has been replaced, as by `cp -a` from a backup, is not away but gone.
        let home = visits[&own_id].holding(None).map(|home| (home.disk(), home.address));
        let is_replaced = |known: &Holding| home == Some((known.disk(), known.address.clone()));
        let mut places = Vec::new();
        let all = || visits.values().map(|visit| &visit.records);
        for id in BTreeSet::from_iter(holdings.keys().chain(visits.keys()).copied()) {
            let (known, visit) = (holdings.get(&id), visits.get(&id));
            let now = visit.and_then(|visit| visit.holding(known));
            let is_retired = id != own_id
                && known.is_some_and(|it| it.is_forgotten || visit.is_none() && is_replaced(it));
            let Some(holding) = now.or(known.cloned()).filter(|_| !is_retired) else { continue };
            let checks = all().filter_map(|records| records.checks_of(id));
            let checks = checks.max_by_key(|checks| checks.written);
            let checks = checks.or_else(|| Some(visit?.records.checks())).unwrap_or_default();
            let was = known.map_or(0, |known| known.generation.number);
            let is_displaced = id == own_id && archive.standing.was.is_some();
            let lineage = match was > holding.generation.number || is_displaced {
                true => Lineage::GoneBack,
                false => lineage(holding.generation, archive.manifest.generation(), all()),
            };
            places.push((id, holding, checks, lineage));
        }
        let mut places =
            Vec::from_iter(places.into_iter().map(|(id, holding, checks, lineage)| {
                let why =
                    || absences.get(&holding.address).map_or("another disk is there", |it| &it.why);
                let visit = visits.remove(&id).ok_or_else(|| why().into());
                Known { id, holding, checks, lineage, visit }
            }));
        places.sort_by_key(|place| (place.id != own_id, place.holding.address.clone()));
        let remains =
            absences.into_iter().filter(|(_, it)| it.has_remains).map(|(address, _)| address);
        Ok(Self { archive, places, remains: remains.collect() })
    }

    /// Gives each place that is there all that the others know.
    pub fn share(&self) {
        let visits = self.places.iter().filter_map(|place| place.visit.as_ref().ok());
        let all = Vec::from_iter(visits.map(|visit| &visit.records));
        // A place that is read-only does without.
        _ = all[0].learn_from(&all[1..]);
        all[1..].iter().for_each(|records| _ = records.learn_from(&all[..1]));
    }

    /// If the place that was named has forgotten whether it keeps a SHA256SUMS, it goes by the others.
    pub fn take_up_list(&self) {
        let Archive { records, manifest, .. } = &self.archive;
        if records.sums().is_none() {
            let others = self.places[1..].iter().filter_map(|place| place.visit.as_ref().ok());
            let others = Vec::from_iter(others.map(|visit| &visit.records));
            records.or_warn(records.update_sums(manifest, records.sums_setting(&others), &others));
        }
    }
}

impl<'a> Visit<'a> {
    fn new(
        site: Site,
        archive: &Archive<'a>,
        read: impl FnOnce(&Site) -> Result<Manifest, Error>,
    ) -> Self {
        let ours = &archive.manifest;
        let records = archive.request.records(&site, ours.header.tree, Some(ours));
        Self { manifest: read(&site), records, site }
    }

    /// Fails with the reason unless `place` holds the tree of `archive`.
    fn to(
        place: &Place,
        archive: &Archive<'a>,
        known: &BTreeMap<PlaceId, Holding>,
    ) -> Result<Self, Absence> {
        if matches!(place, Place::Path(path) if matches!(path.try_exists(), Ok(false))) {
            return Err("nothing is there".into());
        }
        let site = Site::open(place, None, Intent::Read).map_err(|error| Absence::from(&error))?;
        let ours = &archive.manifest;
        let visit = Self::new(site, archive, |site| match has_manifest(site, ours) {
            true => Ok(ours.clone()),
            false => site.read_manifest(archive.request.key),
        });
        let has_records = visit.records.own.as_ref().is_some_and(|own| own.has(PLACE));
        let is_away = |error: io::Error| Trouble::of(&error) == Trouble::Away;
        let is_cut_off =
            || visit.site.root.source(Access::default()).list(&Name::default()).is_err_and(is_away);
        match &visit.manifest {
            _ if visit.records.is_unknown() => Err("the connection was lost".into()),
            Err(error) if error.kind() == ErrorKind::Io && is_cut_off() => Err(error.into()),
            Ok(theirs) if theirs.header.tree == ours.header.tree => Ok(visit),
            Ok(_) => Err("another archive is there".into()),
            Err(_) if has_records && known.contains_key(&visit.records.id()) => Ok(visit),
            Err(error) if error.kind() != ErrorKind::NoManifest => Err(error.into()),
            Err(_) if has_any_of(&visit.site, ours) => {
                Err(Absence { why: "only its files are there".into(), has_remains: true })
            }
            Err(_) => Err("no copy is there".into()),
        }
    }

    /// Unless the place has none, or it cannot be read.
    pub fn parity(&self, request: Request<'_>) -> Option<ParityState> {
        let manifest = self.manifest.as_ref().ok()?;
        let parity = Parity::in_use(&self.site, &self.records, manifest, None, request.observer);
        parity.ok()??.state().ok()
    }

    fn holding(&self, known: Option<&Holding>) -> Option<Holding> {
        self.records.holding_now(self.manifest.as_ref().ok()?, known)
    }
}

/// Whether `site` has a top-level name of `manifest`, which a mount point without its disk has not.
fn has_any_of(site: &Site, manifest: &Manifest) -> bool {
    let (root, source) = (Name::default(), site.root.source(Access::default()));
    let children = source.list(&root).unwrap_or_default();
    let names = BTreeSet::from_iter(children.iter().map(|(name, _)| root.join(name)));
    !names.is_empty() && manifest.blocks().flatten().any(|block| names.contains(&block.name))
}

/// Whether `site` has the very bytes of `manifest`. That is much quicker than checking a seal.
fn has_manifest(site: &Site, manifest: &Manifest) -> bool {
    let text = manifest.text();
    let Ok((mut theirs, len)) = site.input() else { return false };
    let (mut ours, mut buffer) = (text.reader(), vec![0; 64 << 10]);
    while len.is_none_or(|len| len == text.len())
        && let Ok(part) = ours.fill_buf()
    {
        let len = part.len().min(buffer.len());
        if len == 0 {
            return matches!(theirs.read(&mut buffer), Ok(0));
        } else if theirs.read_exact(&mut buffer[..len]).is_err() || buffer[..len] != part[..len] {
            break;
        }
        ours.consume(len);
    }
    false
}

/// Where the history is lost, the numbers are believed.
fn lineage<'r, 'a: 'r>(
    theirs: GenerationId,
    ours: GenerationId,
    records: impl Iterator<Item = &'r Records<'a>>,
) -> Lineage {
    let (earlier, later, if_related) = match theirs.number > ours.number {
        true => (ours, theirs, Lineage::Ahead),
        false => (theirs, ours, Lineage::Follows),
    };
    let mut met = records.filter_map(|records| {
        let parents = records.ancestry(later).filter_map(|step| Some(step.value.parent?.id));
        std::iter::once(later).chain(parents).find(|id| id.number <= earlier.number)
    });
    if met.next().is_none_or(|met| met == earlier) { if_related } else { Lineage::Forked }
}
