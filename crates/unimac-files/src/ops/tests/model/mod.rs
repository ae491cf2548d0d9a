//! Random lives of an archive with three copies, two machines and a careless owner. After every command:
//!
//! - **each content that a place had, it still has**, unless that command was `prune`;
//! - **no manifest has rotten content**.
//!
//! At the end the source is healed, and one `copy` and one `repair` must make each copy verify.
//! Then each place that has parity must mend a fresh burst on its own.
//! `UNIMAC_HISTORIES` sets how many lives there are, and `UNIMAC_SEED` picks one.

mod commands;
mod owner;
mod parity;
mod site;

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use site::Site;

use super::PIECE;
use crate::engine::report::Verdict;
use crate::key::Chunk;
use crate::key::master::MasterKey;
use crate::key::piece::PieceKey;
use crate::model::entry::Tags;
use crate::ops::tag::{TagOptions, tag};

/// The source, and the copy that is a bucket if the places are in memory.
const SOURCE: usize = 0;
const BUCKET: usize = 3;

struct Scenario {
    rng: Rng,
    key: MasterKey,
    pieces: PieceKey,
    sites: [Site; 4],
    /// The state folders of two machines. The libraries may also have none.
    machines: [tempfile::TempDir; 2],
    clock: i64,
    nanos: u32,
    rotten: HashSet<Tags>,
    /// What has happened, to be shown if something goes wrong.
    story: Vec<String>,
}

impl Scenario {
    fn new(seed: u64, sites: [Site; 4]) -> Self {
        let key = MasterKey::parse(format!("unimac-key-1:{seed:064}").as_bytes()).unwrap();
        let mut life = Self {
            rng: Rng::with_seed(seed),
            pieces: PieceKey::new(&key, unimac::Algorithm::all()[0], PIECE as u64).unwrap(),
            key,
            sites,
            machines: [(); 2].map(|()| site::scratch()),
            clock: 1000,
            // Cameras give whole seconds.
            nanos: if seed.is_multiple_of(2) { 0 } else { 123_456_789 },
            rotten: HashSet::new(),
            story: vec![format!("seed {seed}")],
        };
        (0..8).for_each(|_| life.add(SOURCE));
        let options = TagOptions { piece_size: Some(PIECE as u64), ..TagOptions::default() };
        assert!(tag(&life.sites[SOURCE].place, &life.key, &options, &()).unwrap().written);
        life
    }

    fn tags(&self, bytes: &[u8]) -> Tags {
        let mut pieces = self.pieces.start(bytes.len() as u64);
        pieces.update(Chunk::Data(bytes));
        pieces.finish()
    }

    fn contents(&self, site: usize) -> HashSet<Tags> {
        self.sites[site].contents().map(|bytes| self.tags(&bytes)).collect()
    }

    fn recorded(&self, site: usize) -> HashSet<Tags> {
        self.sites[site]
            .lines(&self.key)
            .into_values()
            .filter_map(|line| Some(line.kind.file()?.tags.clone()))
            .collect()
    }

    /// Runs a command, and checks the two promises. Only `prune` may lose what is not recorded.
    fn command<T: std::fmt::Debug>(&mut self, words: String, run: impl FnOnce(&Self) -> T) -> T {
        let before = [0, 1, 2, 3].map(|site| self.contents(site));
        let result = run(self);
        self.sites.iter().for_each(Site::revive);
        let is_prune = words.starts_with("prune");
        self.story.push(format!("{words}: {result:?}"));
        for (site, before) in before.iter().enumerate() {
            let recorded = self.recorded(site);
            let due = if is_prune { before & &recorded } else { before.clone() };
            assert!(due.is_subset(&self.contents(site)), "place {site} has lost content");
            assert!(recorded.is_disjoint(&self.rotten), "the manifest of place {site} has rot");
        }
        result
    }

    fn live(mut self, steps: usize) {
        for _ in 0..steps {
            // Most is done to the source. What is done to a copy makes a fork, if it is accepted.
            let site = if self.rng.u8(..5) > 0 { SOURCE } else { self.rng.usize(1..BUCKET) };
            match self.rng.u8(..22) {
                0..6 => self.change(site),
                6..8 => {
                    let anywhere = self.rng.usize(..4);
                    self.rot(anywhere);
                }
                8..11 => self.accept(site),
                11..15 => self.copy(),
                15 => self.check(),
                16 => self.repair(),
                17 => self.restore(site),
                18 => self.prune(Duration::ZERO),
                19 | 20 => self.parity(),
                _ => self.lose_records(),
            }
        }
        self.heal_source();
        for copy in 1..4 {
            self.bring_up_to_date(copy);
            let report = self.verify(copy);
            assert!(
                report.header.is_complete()
                    && report.changed + report.missing + report.unreadable == 0,
                "place {copy}: {report:?}"
            );
            assert!(
                report.verdict == Verdict::Intact
                    || report.added > 0 && self.sites[copy].has_strangers(&self.key)
            );
        }
        (0..4).for_each(|site| self.burst(site));
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.story.join("\n"));
        }
    }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    number("UNIMAC_SEED")
        .map_or(0..number("UNIMAC_HISTORIES").unwrap_or(usual), |seed| seed..seed + 1)
}

#[test]
fn nothing_is_lost_and_no_rot_is_recorded_in_memory() {
    for seed in seeds(40) {
        Scenario::new(seed, [false, false, false, true].map(Site::in_memory)).live(60);
    }
}

#[test]
#[cfg(unix)]
fn nothing_is_lost_and_no_rot_is_recorded_in_folders() {
    for seed in seeds(40).step_by(7) {
        Scenario::new(seed, [(); 4].map(|()| Site::in_folder())).live(60);
    }
}
