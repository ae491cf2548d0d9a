//! What the owner does to the files, and what the disks do.

use super::site::name;
use super::{PIECE, Scenario};
use crate::model::entry::{Facts, Kind};
use crate::model::name::Name;
use crate::model::time::Time;
use crate::source::Attributes;

impl Scenario {
    fn now(&mut self) -> Option<Time> {
        self.clock += 10;
        Some(Time { seconds: self.clock, nanos: self.nanos })
    }

    pub fn pick(
        &mut self,
        site: usize,
        wanted: impl Fn(&Kind<Facts>) -> bool,
    ) -> Option<(Name, Kind<Facts>)> {
        self.rng.choice(Vec::from_iter(
            self.sites[site].all(false).into_iter().filter(|(_, kind)| wanted(kind)),
        ))
    }

    fn pick_file(&mut self, site: usize) -> Option<(Name, Facts, Vec<u8>)> {
        let (name, kind) = self.pick(site, |kind| kind.file().is_some())?;
        let bytes = self.sites[site].read(&name, kind.file()?);
        Some((name, kind.file()?.clone(), bytes))
    }

    /// There are few names, so that they are used again and again.
    fn free_name(&mut self, site: usize) -> Option<Name> {
        let folder = self
            .pick(site, Kind::is_dir)
            .filter(|_| self.rng.bool())
            .map(|(name, _)| name)
            .unwrap_or_default();
        let name = folder.join(self.rng.choice(["a", "b", "c", "d", "e", "f g"])?.as_bytes());
        self.sites[site].store.describe(&name).is_err().then_some(name)
    }

    fn write_new(&mut self, site: usize, name: &Name) {
        let mut bytes = vec![0; self.rng.choice([0, 20, 20, 20, 300, PIECE + 20]).unwrap()];
        // A fifth of the files have twins.
        fastrand::Rng::with_seed(if self.rng.u8(..5) == 0 { 0 } else { self.rng.u64(..) })
            .fill(&mut bytes);
        let time = self.now();
        self.sites[site].write(name, &bytes, time);
        self.story.push(format!("write {name} in {site}: {} bytes", bytes.len()));
    }

    pub fn add(&mut self, site: usize) {
        let Some(name) = self.free_name(site) else { return };
        match self.rng.u8(..8) {
            0..2 => self.sites[site].store.make_folder(&name).unwrap(),
            2 => self.sites[site].store.make_link(&name, &[self.rng.u8(b'x'..=b'z')]).unwrap(),
            _ => self.write_new(site, &name),
        }
    }

    fn rename(&mut self, site: usize, from: &Name, to: &Name) {
        self.sites[site].rename(from, to);
        self.story.push(format!("mv {from} {to} in {site}"));
    }

    pub fn change(&mut self, site: usize) {
        self.try_to_change(site);
    }

    fn try_to_change(&mut self, site: usize) -> Option<()> {
        let (path, _) = self.pick(site, |_| true)?;
        match self.rng.u8(..12) {
            0..3 => self.add(site),
            3 => {
                let (file, ..) = self.pick_file(site)?;
                self.write_new(site, &file);
            }
            4 => {
                // To touch rot that no check has seen is to call it an edit.
                let (file, ..) = self
                    .pick_file(site)
                    .filter(|(.., bytes)| !self.rotten.contains(&self.tags(bytes)))?;
                let time = self.now();
                self.sites[site].store.adjust(&file, Attributes { time, mode: None }).unwrap();
            }
            5..8 => {
                let to = self.free_name(site).filter(|to| !to.is_within(&path))?;
                self.rename(site, &path, &to);
                self.rng.bool().then(|| self.write_new(site, &path));
            }
            8 => {
                let (other, _) = self
                    .pick(site, |_| true)
                    .filter(|(other, _)| !other.is_within(&path) && !path.is_within(other))?;
                for (from, to) in [(&path, &name("swap")), (&other, &path), (&name("swap"), &other)]
                {
                    self.rename(site, from, to);
                }
            }
            9 => {
                let ((file, facts, bytes), to) = (self.pick_file(site)?, self.free_name(site)?);
                self.sites[site].write(&to, &bytes, facts.time);
                self.story.push(format!("cp -a {file} {to} in {site}"));
            }
            choice => {
                self.sites[site].remove(&path);
                self.story.push(format!("rm -r {path} in {site}"));
                if choice == 10 {
                    self.sites[site].store.make_folder(&path).unwrap();
                    self.write_new(site, &path.join(b"a"));
                }
            }
        }
        Some(())
    }

    /// A flipped bit, or a cut, with the time kept. It can be known only of a file that is recorded.
    pub fn rot(&mut self, site: usize) {
        let Some((file, facts, mut bytes)) =
            self.pick_file(site).filter(|(.., bytes)| !bytes.is_empty())
        else {
            return;
        };
        let (lines, tags) = (self.sites[site].lines(&self.key), self.tags(&bytes));
        let line = lines.get(&file).and_then(|line| line.kind.file());
        // If a twin that is not yet recorded turns up intact, the rule takes that for the file.
        let is_stray_twin = |(name, kind): (Name, Kind<Facts>)| {
            let is_recorded =
                lines.get(&name).and_then(|it| it.kind.file()).is_some_and(|it| it.tags == tags);
            !is_recorded
                && kind.file().is_some_and(|facts| self.sites[site].read(&name, facts) == bytes)
        };
        let has_stray_twin = self.sites[site].all(false).into_iter().any(is_stray_twin);
        if !has_stray_twin
            && line.is_some_and(|line| {
                line.tags == tags && facts.time.is_none_or(|time| line.time == Some(time))
            })
        {
            let at = self.rng.usize(10..bytes.len());
            if self.rng.u8(..4) == 0 {
                bytes.truncate(at.min(19))
            } else {
                bytes[at] ^= self.rng.u8(1..)
            }
            self.sites[site].write(&file, &bytes, facts.time);
            self.rotten.insert(self.tags(&bytes));
            self.story.push(format!("rot {file} in {site}: {} bytes", bytes.len()));
        }
    }

    /// A machine loses its state folder, or a place all of its records but what it has set aside.
    pub fn lose_records(&mut self) {
        let which = self.rng.usize(..8);
        self.story.push(format!("lose records {which}"));
        match self.sites.get(which) {
            None => self.machines[which % 2] = super::site::scratch(),
            Some(site) => ["history", "follows", "checks", "spare-manifest"]
                .iter()
                .for_each(|part| site.remove(&name(&format!(".unimac/{part}")))),
        }
        self.forgive_strays();
    }

    /// Rot under a name that is not recorded is known only by the file that it was, or by what a check
    /// has seen. Where neither may be left, the owner deletes it.
    pub fn forgive_strays(&mut self) {
        for site in &self.sites {
            let lines = site.lines(&self.key);
            for (name, kind) in site.all(false) {
                let has_line = |facts: &Facts| {
                    lines
                        .get(&name)
                        .and_then(|line| line.kind.file())
                        .is_some_and(|line| line.time == facts.time)
                };
                if kind.file().is_some_and(|facts| {
                    facts.time.is_some()
                        && !has_line(facts)
                        && self.rotten.contains(&self.tags(&site.read(&name, facts)))
                }) {
                    site.remove(&name);
                }
            }
        }
    }
}
