//! The steps of `keep`. Each says whether it has changed what the next should go by.

use std::collections::BTreeMap;

use super::listener::{Listener, Sample};
use super::present::PresentPlace;
use super::shifts::Shift;
use super::{Keeper, Results};
use crate::engine::report::Verdict;
use crate::error::{Error, ErrorKind};
use crate::model::finding::Finding;
use crate::model::name::Name;
use crate::model::trouble::Trouble;
use crate::ops::accept::{AcceptOptions, accept};
use crate::ops::copy::{CopyOptions, copy};
use crate::ops::health::concern::{Concern, ConcernKind, count};
use crate::ops::health::survey::{Lineage, address_of};
use crate::ops::repair::{RepairOptions, mend_own_files, repair};
use crate::source::place::Place;

/// A step of the routine in one place, and the command that does the same by hand.
struct Task<'a> {
    place: &'a Place,
    id: Option<&'a str>,
    command: Vec<String>,
}

fn path(place: &Place) -> String {
    address_of(place).to_string()
}

impl<'a> Task<'a> {
    fn new(verb: &str, stop: &'a PresentPlace) -> Self {
        Self {
            place: &stop.place,
            id: Some(&stop.id),
            command: vec![verb.into(), path(&stop.place)],
        }
    }

    fn concern(&self, kind: ConcernKind, message: String) -> Concern {
        Concern::new(kind, self.id.map(String::from), message)
    }

    fn failure(&self, why: String) -> Concern {
        let message = format!("the {} step for {}: {why}", self.command[0], path(self.place));
        let command = Vec::from_iter(self.command.iter().map(String::as_str));
        self.concern(ConcernKind::Failed, message).remedy("to see more, or try again", &command)
    }

    /// Only a cancelled run ends here. Any other error becomes one of `concerns`.
    fn outcome<T>(
        &self,
        result: Result<T, Error>,
        concerns: &mut Vec<Concern>,
    ) -> Result<Option<T>, Error> {
        match result {
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(ref error) => {
                let failure = self.failure(error.to_string());
                let is_inauthentic = error.kind().is_inauthentic();
                let verdict = if is_inauthentic { Verdict::Differs } else { failure.verdict };
                concerns.push(Concern { verdict, ..failure });
            }
            Ok(_) => {}
        }
        Ok(result.ok())
    }

    fn failures(&self, failures: &Sample) -> Option<Concern> {
        let first = failures.first.first()?;
        let (paths, why) = (count(failures.count, "path"), first.detail.as_deref().unwrap_or("?"));
        Some(self.failure(format!("{paths} {} ({why})", first.problem)).naming(failures.names()))
    }
}

impl Keeper<'_> {
    fn listener(&self) -> Listener<'_> {
        Listener::new(self.observer, self.options.rate)
    }

    pub(super) fn accept(&self, at: &[PresentPlace], done: &mut Results) -> Result<bool, Error> {
        // A new generation here would be a fork, which one `copy` from the other place avoids.
        if at.iter().any(|stop| stop.lineage == Lineage::Ahead) {
            return Ok(false);
        }
        let (task, home) = (Task::new("accept", &at[0]), &path(self.data));
        let (tree, edited, missing) =
            (self.tree_for(&at[0], &[]), self.options.edited, self.options.missing);
        let options =
            AcceptOptions { tree, edited, missing, is_wary: true, ..AcceptOptions::default() };
        let listener =
            if done.accepted.is_none() { self.listener().passing_on() } else { self.listener() };
        done.refused.clear();
        let result = accept(self.data, self.key, &options, &listener);
        let Some(report) = task.outcome(result, &mut done.refused)? else { return Ok(false) };
        let heard = listener.take(None);
        done.refused.extend(task.failures(&heard.failures));
        if heard.differences.count > 0 {
            let paths = count(heard.differences.count, "path");
            let concern = match report.is_suspicious {
                true => task.concern(
                    ConcernKind::Suspicious,
                    format!("{home} has {paths} changed or gone, as after ransomware; none of that is accepted or copied"),
                ),
                false => task.concern(ConcernKind::Unrecorded, format!("{home} has {paths} changed or gone, and not accepted")),
            };
            done.refused.push(
                concern
                    .naming(heard.differences.names())
                    .remedy("to list them", &["status", home])
                    .remedy("if the changes are yours", &["accept", home, "--edited", "--missing"])
                    .remedy("if they are not", &["repair", home, "--edited"]),
            );
        }
        let has_changed = report.written || report.damaged > 0;
        done.accepted.get_or_insert(report);
        Ok(has_changed)
    }

    /// The source is read once for all the copies that want the same parts.
    pub(super) fn copy(
        &self,
        at: &[PresentPlace],
        new: &[Place],
        done: &mut Results,
    ) -> Result<bool, Error> {
        let mut groups = BTreeMap::<&[Name], Vec<(&Place, Option<&PresentPlace>)>>::new();
        for (parts, stop) in at.iter().filter_map(|stop| Some((stop.wants.as_deref()?, stop))) {
            groups.entry(parts).or_default().push((&stop.place, Some(stop)));
        }
        new.iter().for_each(|place| groups.entry(&[]).or_default().push((place, None)));
        for (parts, group) in &groups {
            self.copy_group(&at[0], parts, group, done)?;
        }
        Ok(!groups.is_empty())
    }

    fn copy_group(
        &self,
        home: &PresentPlace,
        parts: &[Name],
        group: &[(&Place, Option<&PresentPlace>)],
        done: &mut Results,
    ) -> Result<(), Error> {
        let (tree, delete) = (self.tree_for(home, parts), self.options.missing);
        let (options, listener) =
            (CopyOptions { tree, delete, ..CopyOptions::default() }, self.listener());
        let places = Vec::from_iter(group.iter().map(|(place, _)| Place::clone(place)));
        let results = match copy(self.data, &places, self.key, &options, &listener) {
            Ok(report) => {
                report.copies.into_iter().map(|it| it.error.clone().map_or(Ok(it), Err)).collect()
            }
            // One bad name must not keep the others from being copied to, nor be blamed on them.
            Err(error) if group.len() > 1 && error.kind() != ErrorKind::Cancelled => {
                return group.chunks(1).try_for_each(|one| self.copy_group(home, parts, one, done));
            }
            Err(error) => vec![Err(error)],
        };
        for (index, (result, (place, stop))) in results.into_iter().zip(group).enumerate() {
            // That is a concern already, with its own ways on.
            if result.is_err() && stop.is_some_and(|stop| stop.lineage == Lineage::Forked) {
                continue;
            }
            let only = parts.iter().map(|part| format!("--only={part}"));
            let command =
                ["copy".into(), path(self.data), path(place)].into_iter().chain(only).collect();
            let task = Task { place, id: stop.map(|stop| &*stop.id), command };
            if let Some(copied) = task.outcome(result, &mut done.concerns)? {
                done.work_in(place).copied += copied.copied + copied.renamed;
                done.concerns.extend(task.failures(&listener.take(Some(index)).failures));
            }
        }
        Ok(())
    }

    pub(super) fn scrub(&self, at: &[PresentPlace], done: &mut Results) -> Result<bool, Error> {
        let mut has_found = false;
        for Shift { stop, result, heard } in self.scrub_all(at) {
            let task = Task::new("scrub", stop);
            let Some(scrubbed) = task.outcome(result, &mut done.concerns)? else { continue };
            done.work_in(&stop.place).scrubbed += scrubbed.read;
            has_found |= scrubbed.report.verdict != Verdict::Intact;
            if heard.has_strays {
                self.mend_own_files(stop, done)?;
            }
            // What the disk cannot read is damage, and is mended. The rest may be perfectly good.
            let is_broken = |it: &Finding| it.trouble == Some(Trouble::Broken);
            if !heard.failures.first.iter().all(is_broken) {
                done.concerns.extend(task.failures(&heard.failures));
            }
            if !stop.is_home && scrubbed.report.added > 0 && !heard.has_strays {
                let (there, paths) = (path(&stop.place), count(scrubbed.report.added, "path"));
                let message = format!("{there} has {paths} that the archive does not");
                let concern = task.concern(ConcernKind::Unrecorded, message);
                let remark = Concern { verdict: Verdict::Intact, ..concern };
                done.concerns.push(remark.remedy("to list them", &["status", &there]));
            }
        }
        Ok(has_found)
    }

    /// Says whether it has tried anything.
    pub(super) fn mend_all(&self, at: &[PresentPlace], done: &mut Results) -> Result<bool, Error> {
        let mut has_tried = false;
        for stop in at.iter().filter(|stop| self.options.mend || !stop.is_home) {
            has_tried |= stop.needs_manifest || stop.is_readable && !stop.damaged.is_empty();
            if stop.needs_manifest {
                self.mend_own_files(stop, done)?;
            } else if stop.is_readable && !stop.damaged.is_empty() {
                let tree = self.tree_for(stop, &stop.damaged);
                let (options, listener) =
                    (RepairOptions { tree, ..RepairOptions::default() }, self.listener());
                let result = repair(&stop.place, &[], self.key, &options, &listener);
                let report = Task::new("repair", stop).outcome(result, &mut done.concerns)?;
                let mended = report.map_or(0, |report| report.settled);
                done.work_in(&stop.place).mended += mended;
                done.is_home_mended |= stop.is_home && mended > 0;
            }
        }
        Ok(has_tried)
    }

    /// Nobody edits the manifest or `.unimac`, so those are mended in any place.
    fn mend_own_files(&self, stop: &PresentPlace, done: &mut Results) -> Result<(), Error> {
        let (task, listener) = (Task::new("repair", stop), self.listener());
        let result = mend_own_files(&stop.place, self.key, &self.tree_for(stop, &[]), &listener);
        if let Some(report) = task.outcome(result, &mut done.concerns)? {
            done.work_in(&stop.place).mended += report.settled;
            let heard = listener.take(None);
            done.concerns.extend(
                [heard.differences, heard.failures].iter().filter_map(|it| task.failures(it)),
            );
        }
        Ok(())
    }
}
