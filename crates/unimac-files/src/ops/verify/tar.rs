//! `verify --tar`: check the members of an archive, in whatever order they come.
//!
//! A piece's tag depends on nothing but the piece. So the members are tagged as they pass, and are
//! sorted and judged at the end, when it is also known whether they lie in a top folder.

use std::collections::{BTreeMap, HashMap, btree_map};
use std::fs::File;
use std::io::{self, Read};

use super::VerifyOptions;
use crate::engine::job::{Job, Reading};
use crate::engine::merge::Merge;
use crate::engine::moves::Strays;
use crate::engine::report::{Observer, Report, Verdict};
use crate::engine::tally::Tally;
use crate::error::{Context, Error, ErrorKind, cannot};
use crate::key::master::MasterKey;
use crate::model::entry::{Content, Described, Found, Kind, Tags};
use crate::model::escape::{Escaped, printable};
use crate::model::finding::{Finding, Problem};
use crate::model::name::{Name, below};
use crate::run::Run;
use crate::run::archive::Request;
use crate::run::root::Root;
use crate::run::site::{Intent, Site};
use crate::source::place::Place;
use crate::source::{Fault, tar};

/// What a member is, and its tags as the manifest would have them.
type Tagged = (Described, Option<Tags>);

/// Checks a tar archive against the manifest that `options` must name, in one pass.
///
/// The members may lie in `./` or in one top folder. One that appears twice is a failure. Memory
/// grows with their number, and the findings come at the end.
pub fn verify_tar(
    archive: &Place,
    key: &MasterKey,
    options: &VerifyOptions<'_>,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    if options.manifest.as_ref().is_none_or(|manifest| manifest == archive) {
        return Err(ErrorKind::Usage.because(
            "an archive needs a manifest that is named with -m, and is read as a stream",
        ));
    }
    let input: Box<dyn Read> = match archive {
        Place::Path(path) => Box::new(File::open(path).cannot("read", archive)?),
        Place::Standard => Box::new(io::stdin().lock()),
        Place::Remote(_) => {
            return Err(ErrorKind::Usage.because("an archive in a store must come through a pipe"));
        }
    };
    let mut site = Site::at(Root::Stream, archive, options.manifest.as_ref(), Intent::Read)?;
    site.is_tree = true;
    let tree = options.tree();
    let opened = super::open(site, options, Request { key, options: &tree, observer })?;
    let run = opened.run()?;
    let mut tally = run.tally();
    tally.report.authenticated = run.manifest().seal.is_some();
    tally.run(|tally| {
        let Pass { members, mut faults, .. } = Pass::over(input, &run)?;
        let top = top_folder(&members, &run)?;
        let in_tree = |name: &Name| below(name.as_bytes(), top.as_bytes()).and_then(Name::parse);
        faults
            .iter_mut()
            .for_each(|fault| fault.name = in_tree(&fault.name).unwrap_or(fault.name.clone()));
        let is_seen = |name: &Name, is_folder| {
            let mut folders = name.ancestors().filter_map(Name::parse);
            run.filter.checks(name)
                && run.filter.visits(name, Some(is_folder))
                && folders.all(|f| run.filter.visits(&f, Some(true)))
        };
        let members = members.into_iter().filter_map(|(name, member)| {
            Some((
                in_tree(&name)
                    .filter(|name| !name.is_root() && is_seen(name, member.0.0.is_dir()))?,
                member,
            ))
        });
        judge(&run, members.collect(), tally)?;
        faults.into_iter().for_each(|fault| tally.tell(fault));
        match run
            .asked
            .first()
            .filter(|_| tally.report.unchanged == 0 && tally.verdict() == Verdict::Intact)
        {
            Some(part) => Err(ErrorKind::Usage.because(format!("nothing to check at {part}"))),
            None => Ok(()),
        }
    })
}

struct Pass<'a> {
    run: &'a Run<'a>,
    /// Format 1 tags a file under its own nonce, so its lines must be at hand.
    lines: HashMap<Name, Content>,
    members: BTreeMap<Name, Tagged>,
    faults: Vec<Finding>,
}

fn name_of(path: &[u8]) -> Option<Name> {
    let components =
        path.split(|&byte| byte == b'/').filter(|component| !matches!(*component, b"" | b"."));
    Name::parse(&Vec::from_iter(components).join(&b'/')).filter(|_| !path.starts_with(b"/"))
}

impl<'a> Pass<'a> {
    fn over(input: impl Read, run: &'a Run<'a>) -> Result<Self, Error> {
        let mut pass =
            Self { run, lines: HashMap::new(), members: BTreeMap::new(), faults: Vec::new() };
        for entry in run.manifest().entries().take_while(|_| run.header.format == 1) {
            let entry = entry?;
            pass.lines
                .extend(entry.kind.file().map(|content| (entry.name.clone(), content.clone())));
        }
        let archive = &run.site.data;
        match tar::members(input, |member, content| pass.add(member, content)) {
            _ if run.observer.is_cancelled() => return Err(Error::cancelled()),
            Err(error) if error.raw_os_error().is_some() => {
                return Err(cannot("read", archive, &error));
            }
            Err(_) if pass.members.is_empty() => {
                let why = format!(
                    "{archive} is not a tar archive; if it is compressed, unpack it through a pipe into `--tar -`"
                );
                return Err(ErrorKind::Usage.because(why));
            }
            Err(error) => {
                let why = format!(
                    "the archive is damaged or cut short: {}",
                    printable(&error.to_string())
                );
                pass.faults.push(Finding::new(Problem::Changed, &Name::default()).with_detail(why));
            }
            Ok(()) => {}
        }
        // An archive need not have members for the folders that its files are in.
        let parents = Vec::from_iter(pass.members.keys().map(Name::parent));
        for mut folder in parents {
            while let btree_map::Entry::Vacant(vacant) = pass.members.entry(folder.clone()) {
                vacant.insert(((Kind::Dir, None), None));
                folder = folder.parent();
            }
        }
        Ok(pass)
    }

    fn add(&mut self, member: tar::Member, content: &mut tar::Content<'_>) -> io::Result<()> {
        let Some(name) = name_of(&member.path) else {
            let why = format!(
                "the member {} would be unpacked outside the tree",
                Escaped::for_people(&member.path)
            );
            self.faults.push(Finding::new(Problem::Added, &Name::default()).with_detail(why));
            return Ok(());
        };
        let tagged = match (&member.same_as, &member.kind) {
            (Some(first), _) => {
                let first = name_of(first).and_then(|first| self.members.get(&first));
                first
                    .cloned()
                    .ok_or_else(|| io::Error::other("a hard link leads to no earlier member"))?
            }
            (None, Kind::File(facts)) => {
                let inner =
                    name.as_bytes().splitn(2, |&byte| byte == b'/').nth(1).and_then(Name::parse);
                let line = [Some(name.clone()), inner]
                    .into_iter()
                    .flatten()
                    .find_map(|name| self.lines.get(&name).filter(|line| line.size == facts.size));
                let (expected, check) = (
                    line.map(|line| line.tags.clone()),
                    line.is_some() || self.run.header.format > 1,
                );
                let job = Job { check, expected, fresh: false, ..Job::new(&name, facts) };
                let observer = self.run.observer;
                let reading = self.run.hasher.admit(&job).and_then(|()| {
                    self.run.hasher.tag(&job, |take| {
                        content(&mut |chunk| {
                            observer.progress(chunk.size());
                            if observer.is_cancelled() { Err(Fault::Stopped) } else { take(chunk) }
                        })
                    })
                });
                let cut = |fault| {
                    if matches!(fault, Fault::Changed) {
                        io::Error::other(format!("it ends inside {name}"))
                    } else {
                        fault.into()
                    }
                };
                ((member.kind.clone(), member.mode), reading.map_err(cut)?.checked)
            }
            (None, _) => ((member.kind, member.mode), None),
        };
        if self.members.insert(name.clone(), tagged).is_some() {
            self.faults.push(
                Finding::new(Problem::Changed, &name)
                    .with_detail("it appears twice in the archive"),
            );
        }
        Ok(())
    }
}

/// The one folder that holds all the members, if the manifest fits better without it. Else the root.
fn top_folder(members: &BTreeMap<Name, Tagged>, run: &Run<'_>) -> Result<Name, Error> {
    let mut names = members.keys().filter(|name| !name.is_root());
    let top = names
        .next()
        .filter(|top| members[top].0.0.is_dir() && names.all(|name| name.is_within(top)));
    let Some(top) = top else { return Ok(Name::default()) };
    let (mut inside, mut outside) = (0_u64, 0);
    for entry in run.manifest().entries() {
        let name = entry?.name;
        inside += u64::from(members.contains_key(&top.join(name.as_bytes())));
        outside += u64::from(members.contains_key(&name));
    }
    Ok(if inside > outside || outside == 0 { top.clone() } else { Name::default() })
}

fn judge(
    run: &Run<'_>,
    members: BTreeMap<Name, Tagged>,
    tally: &mut Tally<'_>,
) -> Result<(), Error> {
    let found = members.iter().map(|(name, (described, _))| Found {
        name: name.clone(),
        described: Some(described.clone()),
        error: None,
    });
    let mut strays = Strays::default();
    for pair in Merge::new(found, Some(run.manifest().entries()), &run.filter) {
        let pair = pair?;
        let reading = pair.facts().map(|facts| {
            let (job, tags) = (Job::new(pair.name(), facts), members[pair.name()].1.clone());
            let fresh = tags.clone().filter(|_| pair.sealed.is_none());
            match (&tags, pair.content()) {
                (Some(Tags::Whole { .. }), Some(sealed)) if tags.as_ref() != Some(&sealed.tags) => {
                    Reading::failed(
                        &job,
                        Fault::File(io::Error::other(
                            "format 1 cannot check a hard link in an archive",
                        )),
                    )
                }
                _ => Reading { checked: tags, fresh, ..Reading::of(&job) },
            }
        });
        if !run.passes_over(&pair) {
            let mut judgement = run.judge(&run.filter).judge(&pair, reading);
            judgement.bytes *= u64::from(pair.sealed.is_some());
            super::collect(run, &mut strays, &pair, &judgement);
            tally.add(&pair, &mut judgement, false);
        }
    }
    tally.add_moves(&strays, &strays.moves(), run.header.piece_size.unwrap_or(1), |_| true);
    Ok(())
}
