//! Taking in a source that has no manifest, such as a camera's card. Its files are tagged as they are
//! read, and are added to each place as a new generation. Nothing that a place has is replaced.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{CopyOptions, CopyReport, conclude, fail_if_all_have, placing, with_writers};
use crate::engine::job::Job;
use crate::engine::report::{Observer, Report};
use crate::engine::tally::Tally;
use crate::engine::{Engine, Queued};
use crate::error::{Error, ErrorKind};
use crate::manifest::{Edit, Header, Manifest, Writer as ManifestWriter};
use crate::model::clock;
use crate::model::entry::{Content, Entry, Facts, Found, Kind, Tags};
use crate::model::filter::{Excludes, Filter, Parts};
use crate::model::finding::{Finding, Problem};
use crate::model::name::Name;
use crate::ops::verify::{VerifyOptions, verify};
use crate::records::Records;
use crate::records::folder::RecordFolder;
use crate::records::places::Reach;
use crate::run::archive::{Archive, Request, demand_format_2};
use crate::run::commit::commit;
use crate::run::enclosing::{enclosing, refuse_part};
use crate::run::site::Site;
use crate::run::{Run, lost, parts};
use crate::source::local::{is_litter, sys};
use crate::source::place::{MANIFEST, Place, remote};
use crate::transfer::fan_out::FanOut;
use crate::transfer::file_mode;
use crate::transfer::inventory::{Distrust, Inventory, Workplace};
use crate::transfer::outcome::{Copied, LineResult, Outcome};
use crate::transfer::plan::{Extras, Plan, Replaces, Rules, plan};
use crate::transfer::writer::{Commitment, Writer};

const OTHER_FILE: &str =
    "the copy has another file of this name, and a source without a manifest replaces nothing";

/// What the card has, with the tags of those files that have had to be read ahead.
type Listing = BTreeMap<Name, Entry<(Facts, Option<Tags>)>>;

pub fn take_in(
    card: &Site,
    places: &[Place],
    options: &CopyOptions,
    request: Request<'_>,
) -> Result<CopyReport, Error> {
    let (data, observer) = (&card.data, request.observer);
    if options.delete {
        let why = format!(
            "{data} has no manifest, so nothing says what is to be deleted; is it mounted?"
        );
        return Err(ErrorKind::NoManifest.because(why));
    }
    lost::refuse_if_lost(card, request)?;
    refuse_part(card, request)?;
    let first = Header::first(request.key, card.base_name())?;
    let mut intakes = Vec::from_iter(
        places.iter().map(|place| Intake::open(place, card, &first, options, request)),
    );
    let old = intakes.iter().flatten().find_map(|intake| intake.old.as_ref());
    let settings = old.map_or((first.clone(), Excludes::default()), |old| {
        (old.header.clone(), old.excludes.clone())
    });
    observer.warning(&format!(
        "{data} has no manifest, so its files are recorded as they are, unchecked"
    ));
    let mut run = Run::new(card, None, (settings.0, Excludes::default()), request, None)?;
    run.choose(parts::resolve(&options.tree.only, card, &*run.source, None)?);
    run.demand_recorded_parts("copy")?;

    let mut results = Vec::new();
    let report = run.report(|tally| {
        let mut listing = list(&run, request, tally)?;
        let plans = Vec::from_iter(intakes.iter().map(|intake| {
            intake.as_ref().map_err(Error::clone)?.plan(&run, &mut listing, options)
        }));
        let outcomes = match options.dry_run {
            true => plans.into_iter().map(|plan| plan.map(Outcome::foreseen)).collect(),
            false => {
                let begun = intakes.iter().zip(plans).map(|(intake, plan)| {
                    intake.as_ref().map_err(Error::clone)?.begin(plan?, &run, &listing)
                });
                let prefixes =
                    Vec::from_iter(intakes.iter().map(|intake| {
                        intake.as_ref().map(|it| it.prefix.clone()).unwrap_or_default()
                    }));
                with_writers(&run, begun.collect(), |engine, writers| {
                    feed(engine, &listing, (writers, &prefixes), tally)
                })?
            }
        };
        for (index, (intake, outcome)) in intakes.drain(..).zip(outcomes).enumerate() {
            results.push(
                intake.and_then(|intake| intake.commit(outcome?, (&run, &first), options, index)),
            );
        }
        fail_if_all_have(&results, observer)
    })?;
    Ok(conclude(report, places, results))
}

/// All that the card has, but for what a tagged tree on it has wrong.
fn list(run: &Run<'_>, request: Request<'_>, tally: &mut Tally<'_>) -> Result<Listing, Error> {
    let above = run.filter.only.names().iter().flat_map(Name::folders);
    let mut listing = Listing::from_iter(
        above.map(|name| (name.clone(), Entry { name, kind: Kind::Dir, mode: None })),
    );
    run.engine().merge(&run.filter, None, |merge| {
        merge.try_for_each(|pair| {
            let Some(Found { name, described, error }) = pair?.found else { return Ok(()) };
            error.iter().for_each(|error| tally.tell(Finding::unreadable(&name, error)));
            if let Some((kind, mode)) =
                described.filter(|(kind, _)| kind.is_dir() || !is_litter(&name))
            {
                let kind =
                    kind.with(|facts| Some((facts.clone(), None))).expect("a file has its facts");
                listing.insert(name.clone(), Entry { name, kind, mode });
            }
            Ok(())
        })
    })?;
    let manifests = listing.keys().filter(|name| name.base() == MANIFEST.as_bytes());
    for tree in Vec::from_iter(manifests.map(Name::parent)) {
        for finding in damage_in(&tree, run, request)? {
            listing.remove(&finding.name);
            tally.tell(finding);
        }
    }
    Ok(listing)
}

struct Collector<'a>(Mutex<Vec<Finding>>, &'a dyn Observer);

impl Observer for Collector<'_> {
    fn found(&self, finding: Finding) {
        self.0.lock().expect("no holder panics").push(finding);
    }

    fn is_cancelled(&self) -> bool {
        self.1.is_cancelled()
    }
}

/// The files of the tagged `tree` on the card that are not as its own manifest says.
fn damage_in(tree: &Name, run: &Run<'_>, request: Request<'_>) -> Result<Vec<Finding>, Error> {
    let place = match &run.site.data {
        Place::Remote(store) => {
            remote(store.0.with_suffix(&format!("/{}", String::from_utf8_lossy(tree.as_bytes()))))
        }
        Place::Path(path) => {
            PathBuf::from_iter([path.as_os_str(), &sys::os_name(tree.as_bytes())]).into()
        }
        Place::Standard => return Ok(Vec::new()),
    };
    let collector = Collector(Mutex::default(), run.observer);
    match verify(&place, request.key, &VerifyOptions::default(), &collector) {
        Err(error) if error.kind() == ErrorKind::WrongKey => {
            run.observer.warning(&format!(
                "{tree} is a tagged tree under another key, so it is copied unchecked"
            ));
        }
        Err(error) => return Err(error),
        Ok(_) => {}
    }
    let findings = collector.0.into_inner().expect("no holder panics").into_iter();
    let findings =
        findings.map(|finding| Finding { name: tree.join(finding.name.as_bytes()), ..finding });
    Ok(findings
        .filter(|finding| finding.problem != Problem::Added && run.filter.checks(&finding.name))
        .collect())
}

fn feed(
    engine: &Engine<'_>,
    listing: &Listing,
    (writers, prefixes): (&mut [Option<Writer<'_>>], &[Name]),
    tally: &mut Tally<'_>,
) -> Result<(), Error> {
    let writers = RefCell::new(writers);
    let steps = listing.values().filter_map(|Entry { name, kind, mode }| {
        let (facts, _) = kind.file()?;
        let fan_out = FanOut::new(
            &mut writers.borrow_mut(),
            |i| prefixes[i].join(name.as_bytes()),
            None,
            *mode,
        )?;
        Some(Ok(Queued {
            job: Some(Job { tap: Some(fan_out.clone()), ..Job::new(name, facts) }),
            item: (name, fan_out),
            weight: 0,
        }))
    });
    engine.read(steps, |(name, fan_out): (&Name, Arc<FanOut>), reading| {
        match reading.map(|reading| reading.fault.ok_or(reading.facts.size)) {
            Some(Ok(fault)) => tally.tell(Finding::unreadable(name, &fault.into())),
            Some(Err(size)) => tally.report.bytes += size,
            None => {}
        }
        fan_out.deliver(&mut writers.borrow_mut())
    })
}

/// A place that takes the card's files in.
struct Intake<'a> {
    /// As the user named it, and the tree that it is or lies in.
    place: Place,
    site: Site,
    prefix: Name,
    old: Option<Manifest>,
    folder: RecordFolder,
    records: Records<'a>,
    began: jiff::Timestamp,
}

impl<'a> Intake<'a> {
    fn open(
        place: &Place,
        card: &Site,
        first: &Header,
        options: &CopyOptions,
        request: Request<'a>,
    ) -> Result<Self, Error> {
        let (site, prefix) = match enclosing(place, card.is_tree, request) {
            Some((tree, prefix)) => (Site::locked(&tree)?, prefix),
            None => (placing::open(place, card, None, options, request)?, Name::default()),
        };
        let (site, old, records) = match site.has_manifest() {
            true => {
                let manifest = request.manifest(&site)?;
                demand_format_2("copy", &manifest, &site.manifest)?;
                let archive = Archive::new(site, manifest, request).current()?;
                archive.refuse_unfinished()?;
                (archive.site, Some(archive.manifest), archive.records)
            }
            false => {
                lost::refuse_if_lost(&site, request)?;
                let records = request.records(&site, first.tree, None);
                (site, None, records)
            }
        };
        if !options.dry_run {
            site.check_writable()?;
        }
        Ok(Self {
            place: place.clone(),
            folder: site.to_write(old.as_ref())?,
            site,
            prefix,
            old,
            records,
            began: clock::now(),
        })
    }

    fn workplace<'s>(&'s self, run: &'s Run<'_>, is_dry_run: bool) -> Workplace<'s> {
        Workplace {
            folder: &self.folder,
            records: &self.records,
            hasher: &run.hasher,
            observer: run.observer,
            is_dry_run,
        }
    }

    fn plan(
        &self,
        run: &Run<'_>,
        listing: &mut Listing,
        options: &CopyOptions,
    ) -> Result<Plan, Error> {
        if self.old.as_ref().is_some_and(|old| old.header.scheme() != run.header.scheme()) {
            let why =
                "has another algorithm or piece size than the other copy; copy to each in turn";
            return Err(ErrorKind::Usage.because(format!("{} {why}", self.place)));
        }
        let excludes = self.old.as_ref().map(|old| old.excludes.clone()).unwrap_or_default();
        let own_name = |name: &Name| self.prefix.join(name.as_bytes());
        let tops = listing.keys().filter(|name| name.ancestors().next().is_none()).map(own_name);
        let only = Parts::new(
            tops.chain([self.prefix.clone()].into_iter().filter(|prefix| !prefix.is_root()))
                .collect(),
        );
        let filter =
            Filter { excludes, only, manifest: self.site.inside.clone(), ..Filter::default() };
        let recorded = self
            .old
            .iter()
            .flat_map(Manifest::entries)
            .filter(|line| line.as_ref().map_or(true, |l| filter.includes(l)));
        let recorded = recorded
            .map(|line| line.map(|line| (line.name.clone(), line)))
            .collect::<Result<BTreeMap<_, _>, _>>()?;

        // Two cameras' cards may well hold other pictures under one name, size and time.
        let may_be_here = |name: &Name| {
            self.old.is_some() && recorded.contains_key(name)
                || self.folder.target.describe(name).is_ok()
        };
        let unread = listing.values().filter_map(|entry| {
            Some((&entry.name, entry.kind.file().filter(|file| file.1.is_none())?))
        });
        let jobs = unread
            .filter(|(name, _)| may_be_here(&own_name(name)))
            .map(|(name, (facts, _))| Job::new(name, facts));
        let steps = Vec::from_iter(
            jobs.map(|job| Ok(Queued { item: job.name.clone(), weight: 0, job: Some(job) })),
        );
        run.engine().read(steps.into_iter(), |name, reading| {
            if let Some(Entry { kind: Kind::File((_, tags)), .. }) = listing.get_mut(&name) {
                *tags = reading
                    .filter(|reading| reading.fault.is_none())
                    .and_then(|reading| reading.fresh);
            }
            Ok(())
        })?;

        let content = |(facts, tags): &(Facts, Option<Tags>)| {
            Some(Content {
                size: facts.size,
                time: facts.time,
                tags: tags.clone().unwrap_or(Tags::Pieces(Default::default())),
            })
        };
        let top = self.prefix.folders().chain(
            Some(self.prefix.clone()).filter(|prefix| !prefix.is_root() && run.site.is_tree),
        );
        let own = listing.values().filter_map(|entry| {
            let mode = entry
                .mode
                .filter(|_| run.header.modes)
                .map(|mode| if entry.kind.is_dir() { mode } else { file_mode(mode) });
            Some(Entry { name: own_name(&entry.name), kind: entry.kind.with(content)?, mode })
        });
        let (mut clashes, mut lines) = (Vec::<Name>::new(), Vec::new());
        for line in top.map(|name| Entry { name, kind: Kind::Dir, mode: None }).chain(own) {
            let tags = |line: &Entry| line.kind.with(|content| Some(content.tags.clone()));
            match recorded.get(&line.name) {
                _ if filter.excludes.covers(&line.name, line.kind.is_dir()) => {}
                _ if clashes.last().is_some_and(|clash| line.name.is_within(clash)) => {}
                Some(old) if tags(old) != tags(&line) => clashes.push(line.name),
                old => lines.push(old.cloned().unwrap_or(line)),
            }
        }
        let (place, own) =
            (self.workplace(run, options.dry_run), (self.old.as_ref(), &Distrust::default()));
        let mut inventory = Inventory::take(place, lines.into_iter().map(Ok), own, &filter)?;
        inventory.findings.extend(
            clashes.iter().map(|name| Finding::new(Problem::Changed, name).with_detail(OTHER_FILE)),
        );
        Ok(plan(inventory, Rules { replaces: Replaces::Nothing, extras: Extras::Untouched }))
    }

    fn begin<'s>(
        &'s self,
        plan: Plan,
        run: &'s Run<'_>,
        listing: &Listing,
    ) -> Result<Writer<'s>, Error> {
        let mode_of = |name: &Name| {
            listing
                .get(&Name::parse(crate::model::name::below(
                    name.as_bytes(),
                    self.prefix.as_bytes(),
                )?)?)?
                .mode
        };
        let manifest_len =
            self.old.as_ref().map_or(0, |old| old.text().len()) + 256 * listing.len() as u64;
        Writer::begin(
            self.workplace(run, false),
            plan,
            Some(Commitment { unfinished: None, manifest_len }),
            &mode_of,
        )
    }

    fn commit(
        self,
        outcome: Outcome,
        (run, first): (&Run<'_>, &Header),
        options: &CopyOptions,
        index: usize,
    ) -> Result<Copied, Error> {
        let key = self.records.envelope.key;
        let done = outcome
            .wanted()
            .filter(|(_, result)| !matches!(result, LineResult::Failed | LineResult::Impossible));
        let mut edits = BTreeMap::from_iter(
            done.map(|(line, _)| (line.name.clone(), Edit::Put(Box::new(line.clone())))),
        );
        let recorded: HashSet<Name> = self
            .old
            .iter()
            .flat_map(Manifest::blocks)
            .flatten()
            .map(|b| b.name)
            .filter(|n| edits.contains_key(n))
            .collect();
        edits.retain(|name, _| !recorded.contains(name));
        // With one time for all the places, those that were alike stay alike, byte for byte.
        let header = match &self.old {
            Some(old) => Header { created: first.created.clone(), ..old.header.next() },
            None => Header {
                tree: first.tree,
                generation: first.generation,
                created: first.created.clone(),
                label: first.label.clone(),
                follows: None,
                excludes: Vec::new(),
                ..run.header.clone()
            },
        };
        let mut report = Report::new(
            self.site.manifest.clone(),
            self.old.as_ref().map_or(&header, |old| &old.header).clone(),
        );
        if !options.dry_run && (self.old.is_none() || !edits.is_empty()) {
            let base =
                self.old.clone().map_or_else(|| ManifestWriter::new(&header, key)?.finish(), Ok)?;
            let held = commit(
                &self.site,
                &self.records,
                self.old.as_ref(),
                base.edited(&header, key, edits)?,
            )?;
            if self.old.is_none() {
                self.records
                    .update_checks(Reach::Everywhere, |checks| checks.checked = Some(self.began));
            }
            (report.header, report.written) = (held.header, true);
        }
        report.cache_caveat = self.folder.target.abilities().cache_caveat;
        Ok(Copied {
            kept: 0,
            read_back: !self.folder.target.is_cold(&self.prefix),
            ..outcome.report(&self.place, Tally::new(report, run.observer), Some(index))
        })
    }
}
