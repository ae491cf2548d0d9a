//! A year in the life of a family's archive. Its keeper runs `keep` each week, and otherwise only what
//! that advises. The disks log what is really read, and `health` is held to that.

mod house;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;
use house::{PHOTO, bay, files, name, photo, plug, put, rot};
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use crate::model::clock;
use crate::source::Target;
use crate::source::memory::Memory;
use crate::*;

const NAS: usize = 0;
const USB: [usize; 2] = [1, 2];
const BUCKET: usize = 3;
const SMALL: [usize; 2] = [4, 5];
const BAYS: [&str; 6] = ["nas", "usb", "usb", "bucket", "small-1", "small-2"];
/// What the small disks have.
const PARTS: [&str; 2] = ["scans", "trips"];

const RANSOMWARE: u64 = 17;
const LAPTOP_DIES: u64 = 25;
const SMALL_DISK_DIES: u64 = 27;
/// A second person records photos on a USB disk: once just before it comes back, and once weeks before.
const SISTER: [u64; 2] = [33, 42];

struct Year {
    rng: Rng,
    week: u64,
    key: MasterKey,
    laptop: TempDir,
    disks: [Memory; 6],
    /// Each disk's photos by number, with when they were last read.
    read: [HashMap<u64, Timestamp>; 6],
    /// The truth: the number of each photo.
    album: BTreeMap<Name, u64>,
    concerns: BTreeSet<ConcernKind>,
    mended: u64,
}

impl Year {
    fn address(&self, disk: usize) -> String {
        format!("house://{}/photos", BAYS[disk])
    }

    fn place(&self, disk: usize) -> Place {
        bay(&self.address(disk))
    }

    fn plug(&self, disk: usize, is_in: bool) {
        plug(&self.address(disk), Some(&self.disks[disk]).filter(|_| is_in));
    }

    fn tree(&self) -> TreeOptions {
        let (state, remotes) = (self.laptop.path().into(), |url: &str| Some(bay(url)));
        TreeOptions { state: Some(state), remotes: Some(remotes), ..TreeOptions::default() }
    }

    fn import(&mut self, disk: usize, folder: &str, count: u64) {
        for _ in 0..count {
            let number = self.album.len() as u64 + 1;
            let name = name(&format!("{folder}/{number}.jpg"));
            put(&self.disks[disk], &name, photo(number), 1000 * number as i64);
            self.album.insert(name, number);
        }
    }

    fn begin(seed: u64) -> Self {
        clock::AHEAD.set(SignedDuration::ZERO);
        let mut year = Self {
            rng: Rng::with_seed(seed),
            week: 0,
            key: MasterKey::generate().unwrap(),
            laptop: tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap(),
            disks: std::array::from_fn(|i| {
                if i == BUCKET { Memory::bucket() } else { Memory::default() }
            }),
            read: Default::default(),
            album: BTreeMap::new(),
            concerns: BTreeSet::new(),
            mended: 0,
        };
        PARTS.iter().for_each(|part| year.import(NAS, part, 60));
        year.plug(NAS, true);
        let options = TagOptions { state: year.tree().state, ..TagOptions::default() };
        assert!(tag(&year.place(NAS), &year.key, &options, &()).unwrap().written);
        for disk in 1..6 {
            year.plug(disk, true);
            let part = SMALL.iter().position(|&small| small == disk).map(|i| PARTS[i].into());
            let tree = TreeOptions { only: Vec::from_iter(part), ..year.tree() };
            let options = CopyOptions { tree, ..CopyOptions::default() };
            let copied = copy(&year.place(NAS), &[year.place(disk)], &year.key, &options, &());
            assert_eq!(copied.unwrap().report.verdict, Verdict::Intact);
        }
        year.note_reads();
        year
    }

    /// The USB disks change places every four weeks.
    fn usb(&self, is_home: bool) -> usize {
        USB[(self.week.saturating_sub(1) / 4 + u64::from(!is_home)) as usize % 2]
    }

    fn is_dead(&self, disk: usize) -> bool {
        disk == SMALL[1] && self.week >= SMALL_DISK_DIES
    }

    fn plug_as_usual(&self) {
        [NAS, BUCKET, self.usb(true)].iter().for_each(|&disk| self.plug(disk, true));
        SMALL
            .iter()
            .for_each(|&disk| self.plug(disk, self.week.is_multiple_of(6) && !self.is_dead(disk)));
    }

    fn live_a_week(&mut self) {
        self.week += 1;
        clock::AHEAD.set(SignedDuration::from_hours(7 * 24 * self.week as i64));
        let folder = format!("{}/week {}", PARTS[self.week as usize % 2], self.week);
        self.import(NAS, &folder, 3);
        // To the front of its part, where a scrub that is under way has been already.
        let from = self.rng.choice(self.album.keys()).unwrap().clone();
        let to =
            name(&format!("{}/0 best of week {}.jpg", from.folders().next().unwrap(), self.week));
        // In those weeks the advice puts recorded files back, and one that has just moved would be doubled.
        if ![RANSOMWARE, SISTER[0]].contains(&self.week)
            && self.disks[NAS].rename(&from, &to).is_ok()
        {
            let number = self.album.remove(&from).unwrap();
            self.album.insert(to, number);
        }
        if self.week.is_multiple_of(3) {
            let disk = &self.disks[(self.week / 3) as usize % 6];
            let is_old = |(_, bytes): &(Name, Vec<u8>)| number_of(bytes) <= 120;
            let old = Vec::from_iter(files(disk).into_iter().filter(is_old));
            rot(disk, &self.rng.choice(old).unwrap().0);
        }
        match self.week {
            RANSOMWARE => {
                for (name, number) in self.album.iter().filter(|(_, number)| **number <= 120) {
                    put(&self.disks[NAS], name, photo(!number), 1 << 30);
                }
            }
            LAPTOP_DIES => {
                self.laptop = tempfile::tempdir_in(self.laptop.path().parent().unwrap()).unwrap()
            }
            week if SISTER.contains(&week) => self.visit_sister(self.usb(week == SISTER[0])),
            _ => {}
        }
        self.plug_as_usual();
    }

    /// She has the key and that disk, and nothing else.
    fn visit_sister(&mut self, disk: usize) {
        let mut options = KeepOptions { tree: self.tree(), ..KeepOptions::default() };
        (options.tree.state, options.policy.max_age) = (None, std::time::Duration::MAX);
        // The first time, it is on its way here, and has just been brought up to date.
        if disk == self.usb(true) {
            self.plug(disk, true);
            let options = CopyOptions { tree: self.tree(), ..CopyOptions::default() };
            _ = copy(&self.place(NAS), &[self.place(disk)], &self.key, &options, &()).unwrap();
        }
        (0..6).for_each(|other| self.plug(other, false));
        self.plug(disk, true);
        self.import(disk, &format!("trips/sister {}", self.week), 2);
        let kept = keep(&self.place(disk), &[], &self.key, &options, &()).unwrap();
        assert!(kept.health.report.written);
        assert!(kept.health.places.len() >= 5, "the disk knows of the others");
    }

    fn note_reads(&mut self) {
        for (disk, read) in self.disks.iter().zip(&mut self.read) {
            let starts = std::mem::take(&mut disk.disk().read_starts);
            read.extend(starts.into_iter().map(|start| (u64::from_le_bytes(start), clock::now())));
        }
    }

    fn disk_of(&self, place: &PlaceHealth) -> usize {
        let is_it = |disk: &Memory| Target::disk(disk).as_ref() == Some(&place.disk);
        self.disks.iter().position(is_it).unwrap()
    }

    /// Whatever `health` says of a place must be true of its disk.
    fn hold_to_account(&mut self, health: &Health) {
        self.note_reads();
        for place in &health.places {
            let disk = self.disk_of(place);
            let checked: Timestamp = place.checked().unwrap().parse().unwrap();
            let age = clock::now().duration_since(checked).unsigned_abs();
            assert_eq!(place.is_overdue, age > health.policy.max_age);
            let manifest = self.disks[disk].disk().manifest.clone().unwrap();
            let manifest = crate::manifest::open(&manifest[..], None, &self.key, &"").unwrap();
            let recorded = BTreeSet::from_iter(manifest.entries().map(|line| line.unwrap().name));
            for (name, bytes) in files(&self.disks[disk]) {
                let number = number_of(&bytes);
                if self.album.len() as u64 >= number && recorded.contains(&name) {
                    let read = self.read[disk].get(&number);
                    assert!(
                        read >= Some(&checked),
                        "week {}: {name} on disk {disk} was read {read:?}, not since {checked}",
                        self.week
                    );
                }
            }
        }
    }

    /// In a hurry, each run scrubs a third of the archive. Says how many runs it took until all was well.
    fn keep(&mut self, is_hurried: bool) -> usize {
        for runs in 1..8 {
            let bytes = is_hurried.then_some((self.album.len() * PHOTO / 3) as u64);
            let mut options = KeepOptions { tree: self.tree(), bytes, ..KeepOptions::default() };
            (options.edited, options.missing, options.policy.copies) = (true, true, 2);
            let KeepReport { health, work } =
                keep(&self.place(NAS), &[], &self.key, &options, &()).unwrap();
            self.mended += work.iter().map(|work| work.mended).sum::<u64>();
            self.hold_to_account(&health);
            let Some(worst) = health.concerns.first().filter(|it| it.verdict != Verdict::Intact)
            else {
                return runs;
            };
            println!("week {}: {}", self.week, worst.message);
            self.concerns.insert(worst.kind);
            self.follow(worst, &health);
        }
        panic!("week {}: the advice does not help", self.week);
    }

    fn follow(&mut self, concern: &Concern, health: &Health) {
        let place = health.places.iter().find(|place| Some(&place.id) == concern.place.as_ref());
        let disk = place.map(|place| self.disk_of(place));
        let applies = |remedy: &&Remedy| match remedy.when {
            "to list them" | "if the changes are yours" | "to see which files to bring over" => {
                false
            }
            "once it is plugged in" => !self.is_dead(disk.unwrap()),
            _ => true,
        };
        let remedy = concern.remedies.iter().find(applies).unwrap_or_else(|| panic!("{concern:?}"));
        let (key, tree) = (&self.key, self.tree());
        match Vec::from_iter(remedy.arguments.iter().map(String::as_str))[..] {
            ["keep", _] => self.plug(disk.unwrap(), true),
            ["scrub", path] => {
                _ = scrub(&bay(path), key, &ScrubOptions { tree, ..Default::default() }, &())
                    .unwrap()
            }
            ["repair", path, ref flags @ ..] => {
                let options =
                    RepairOptions { tree, edited: flags == ["--edited"], ..Default::default() };
                _ = repair(&bay(path), &[], key, &options, &()).unwrap();
            }
            ["copy", from, to, ref flags @ ..] => {
                let force = flags == ["--force"];
                if force {
                    self.plug(disk.unwrap(), true);
                    self.bring_over(disk.unwrap());
                }
                let options = CopyOptions { tree, force, ..Default::default() };
                _ = copy(&bay(from), &[bay(to)], key, &options, &()).unwrap();
            }
            ["health", path, "--forget", id] => {
                let options = HealthOptions { tree, forget: vec![id.into()], ..Default::default() };
                _ = crate::health(&bay(path), key, &options, &()).unwrap();
            }
            _ => panic!("week {}: no keeper could follow {concern:?}", self.week),
        }
    }

    /// By hand, the photos that only `disk` has.
    fn bring_over(&self, disk: usize) {
        let ours =
            BTreeSet::from_iter(files(&self.disks[NAS]).values().map(|bytes| number_of(bytes)));
        for (name, bytes) in files(&self.disks[disk]) {
            let number = number_of(&bytes);
            if !ours.contains(&number) {
                put(&self.disks[NAS], &name, bytes, 1000 * number as i64);
            }
        }
    }
}

fn number_of(photo: &[u8]) -> u64 {
    u64::from_le_bytes(*photo.first_chunk().unwrap())
}

#[test]
#[ignore = "takes a minute"]
fn after_a_year_of_keep_every_photo_is_right() {
    let mut year = Year::begin(1);
    let mut silent_weeks = 0;
    while year.week < 52 {
        year.live_a_week();
        silent_weeks += u64::from(year.keep(true) == 1);
    }
    // The last rot is found within a round of each disk.
    year.plug(SMALL[0], true);
    for disk in USB.repeat(2) {
        year.plug(disk, true);
        year.keep(false);
    }

    let album = BTreeMap::from_iter(year.album.iter().map(|(name, &n)| (name.clone(), photo(n))));
    year.disks.iter().for_each(|disk| disk.disk().reads.clear());
    let options = HealthOptions { tree: year.tree(), ..HealthOptions::default() };
    let health = health(&year.place(NAS), &year.key, &options, &()).unwrap();
    // The picture in the manual is of this page.
    if let Some(file) = std::env::var_os("UNIMAC_YEAR_PAGE") {
        std::fs::write(file, health.html()).unwrap();
    }

    let mut wrong = Vec::new();
    for disk in [NAS, USB[0], USB[1], BUCKET, SMALL[0]] {
        let held = files(&year.disks[disk]);
        let due = album.keys().filter(|it| disk != SMALL[0] || it.is_within(&name(PARTS[0])));
        let differing = due.chain(held.keys()).filter(|it| held.get(it) != album.get(it));
        wrong.extend(differing.map(|it| format!("{it} on disk {disk}")));
    }

    use ConcernKind::{Ahead, Damaged, Forked, Overdue, Suspicious};
    assert!(wrong.is_empty(), "{wrong:?}");
    assert_eq!(year.concerns, [Suspicious, Damaged, Forked, Ahead, Overdue].into());
    assert!(silent_weeks >= 30 && year.mended >= 8, "{silent_weeks}, {}", year.mended);
    assert_eq!((health.places.len(), health.least_copies()), (5, Some(4)));
    assert!(year.disks.iter().all(|disk| disk.disk().reads.is_empty()), "it reads no content");
}
