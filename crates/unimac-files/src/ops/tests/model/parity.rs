//! What parity promises at the end of a life.

use super::Scenario;
use super::site::{name, scratch};
use crate::engine::report::Verdict;
use crate::ops::parity::parity_state;
use crate::ops::repair::{RepairOptions, repair};
use crate::run::archive::TreeOptions;
use crate::source::salvage::SECTOR;

impl Scenario {
    /// A place that has parity is fully protected, though nobody has asked for that since it last changed.
    pub fn burst(&mut self, index: usize) {
        let site = &self.sites[index];
        let state = parity_state(&site.place, &self.key, &TreeOptions::default(), &()).unwrap();
        self.story.push(format!("burst {index}: {state:?}"));
        assert!(state.is_current);
        let lines = site.lines(&self.key);
        let files = lines.values().filter_map(|line| Some((&line.name, line.kind.file()?)));
        let files = Vec::from_iter(files.filter(|(_, content)| content.size > 0));
        let Some((victim, content)) = self.rng.choice(files).filter(|_| state.percent > 0) else {
            return;
        };
        // Nothing but the parity is to help: no twin, nothing that was set aside, and no copy.
        site.remove(&name(".unimac/old"));
        let all = site.all(false);
        let good = site.read(victim, all[victim].file().unwrap());
        let (mut bad, start) = (good.clone(), self.rng.usize(..good.len()));
        bad[start..].iter_mut().take(SECTOR).for_each(|byte| *byte = !*byte);
        for (twin, facts) in all.iter().filter_map(|(name, kind)| Some((name, kind.file()?))) {
            if lines.contains_key(twin) && site.read(twin, facts) == good {
                site.write(twin, &bad, facts.time.or(content.time));
            }
        }
        let (empty, options) =
            (scratch(), RepairOptions { edited: true, ..RepairOptions::default() });
        let report = repair(&site.place, &[empty.path().into()], &self.key, &options, &()).unwrap();
        assert!(report.verdict == Verdict::Intact && report.settled > 0, "{report:?}");
        assert!(site.read(victim, site.all(false)[victim].file().unwrap()) == good);
    }
}
