//! Bringing records from the folders that have them to those that do not.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::IgnoredAny;
use serde_json::Value;

use super::Records;
use super::envelope::Record;
use super::folder::{AT_ONCE, CHECKS, HISTORY, OLD_LISTS, RecordFolder};
use super::places::Dated;
use super::sums::SUMS;
use crate::error::Error;

impl Records<'_> {
    /// Gives this place and the state folder all that either knows, or that `others` do.
    pub fn learn_from(&self, others: &[&Records<'_>]) -> Result<(), Error> {
        let own = self.own.iter().filter(|_| self.is_established());
        let learners = Vec::from_iter(own.chain(&self.mirror));
        let all = Vec::from_iter(self.folders().chain(others.iter().flat_map(|other| &other.own)));
        let mirrors =
            others.iter().flat_map(|other| &other.mirror).filter(|_| self.mirror.is_none());
        let all = Vec::from_iter(all.into_iter().chain(mirrors));
        let mut results = Vec::new();
        for learner in learners {
            let teachers = Vec::from_iter(
                all.iter().copied().filter(|folder| !std::ptr::eq(*folder, learner)),
            );
            results.push(
                self.share_history(learner, &teachers).and(self.share_checks(learner, &teachers)),
            );
        }
        results.into_iter().collect()
    }

    /// A generation's record never changes, so its name is enough to go by.
    fn share_history(
        &self,
        learner: &RecordFolder,
        teachers: &[&RecordFolder],
    ) -> Result<(), Error> {
        let mut known = BTreeSet::from_iter(learner.list(HISTORY)?);
        for teacher in teachers {
            let mut news = teacher.list(HISTORY).unwrap_or_default();
            news.retain(|path| !known.contains(path));
            for paths in news.chunks(AT_ONCE) {
                let read = |path: &String| Some((path.clone(), self.sealed_text(teacher, path)?));
                let records = Vec::from_iter(paths.iter().filter_map(read));
                learner.write_all(&records)?;
                known.extend(records.into_iter().map(|(path, _)| path));
            }
        }
        Ok(())
    }

    fn share_checks(
        &self,
        learner: &RecordFolder,
        teachers: &[&RecordFolder],
    ) -> Result<(), Error> {
        let (mut latest, mut news) = (BTreeMap::new(), BTreeMap::new());
        for (i, folder) in [&learner].into_iter().chain(teachers).enumerate() {
            for path in folder.list(CHECKS).unwrap_or_default() {
                let Ok(Some(text)) = folder.read(&path) else { continue };
                let Ok(record) = self.envelope.open::<Dated>(&path, &text) else { continue };
                if latest.get(&path).is_none_or(|&known| known < record.value.written) {
                    latest.insert(path.clone(), record.value.written);
                    news.extend((i > 0).then_some((path, text)));
                }
            }
        }
        learner.write_all(&Vec::from_iter(news))
    }

    /// Seals anew, under this key, what `old` has under another.
    pub fn take_over(&self, old: &Records<'_>) -> Result<(), Error> {
        let pairs = [(&old.own, &self.own), (&old.mirror, &self.mirror)];
        for (from, to) in pairs.into_iter().filter_map(|(from, to)| from.as_ref().zip(to.as_ref()))
        {
            for path in
                [from.list(HISTORY)?, from.list(CHECKS)?, from.list(OLD_LISTS)?, vec![SUMS.into()]]
                    .concat()
            {
                let is_there = to
                    .load::<IgnoredAny>(self.envelope, &path)
                    .is_ok_and(|record| record.is_some());
                if !is_there
                    && let Ok(Some(Record { value, lines })) =
                        from.load::<Value>(old.envelope, &path)
                {
                    to.write(&path, &self.envelope.seal(&path, &value, &lines)?)?;
                }
            }
        }
        Ok(())
    }
}
