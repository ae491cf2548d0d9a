//! Sharing the time for scrubbing among the places: each disk has a thread, and its places take turns.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::time::{Duration, Instant};

use super::listener::{Listener, Unsettled};
use super::present::PresentPlace;
use super::{KeepOptions, Keeper};
use crate::error::Error;
use crate::model::clock;
use crate::ops::scrub::{ScrubOptions, ScrubReport, scrub};

/// One scrub of one place.
pub struct Shift<'s> {
    pub stop: &'s PresentPlace,
    pub result: Result<ScrubReport, Error>,
    pub heard: Unsettled,
}

impl Keeper<'_> {
    pub(super) fn scrub_all<'s>(&self, stops: &'s [PresentPlace]) -> Vec<Shift<'s>> {
        let mut disks = BTreeMap::<&str, Vec<&PresentPlace>>::new();
        for stop in stops.iter().filter(|stop| stop.is_readable) {
            disks.entry(&stop.disk).or_default().push(stop);
        }
        let count = disks.len() as u64;
        let share = |rate: NonZero<u64>| NonZero::new(rate.get().div_ceil(count.max(1)));
        let rate = self.options.rate.and_then(share);
        std::thread::scope(|scope| {
            let start = |stops| scope.spawn(clock::inherited(move || self.scrub_disk(stops, rate)));
            let threads = Vec::from_iter(disks.into_values().map(start));
            let ended = threads.into_iter().map(|thread| thread.join());
            ended
                .flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// The longest unchecked goes first. Each gets an equal share of the time that is left, and what
    /// the last ones do not need goes back to those that have not finished.
    fn scrub_disk<'s>(
        &self,
        mut stops: Vec<&'s PresentPlace>,
        rate: Option<NonZero<u64>>,
    ) -> Vec<Shift<'s>> {
        stops.sort_by_key(|stop| stop.checked);
        let turns = |stops: Vec<&'s PresentPlace>| {
            let waiting = (1..=stops.len() as u32).rev();
            let turn =
                |(stop, waiting)| self.shift(stop, self.time_left().map(|t| t / waiting), rate);
            Vec::from_iter(stops.into_iter().zip(waiting).map(turn))
        };
        let mut shifts = turns(stops);
        let KeepOptions { time, bytes, .. } = *self.options;
        let is_worth_it = self.time_left().zip(time).is_some_and(|(left, all)| left > all / 10);
        if is_worth_it && bytes.is_none() {
            let is_cut = |shift: &&Shift<'_>| {
                shift.result.as_ref().is_ok_and(|report| report.round_bytes < report.total)
            };
            let again = turns(shifts.iter().filter(is_cut).map(|shift| shift.stop).collect());
            shifts.extend(again);
        }
        shifts
    }

    fn time_left(&self) -> Option<Duration> {
        self.options.time.map(|time| time.saturating_sub(Instant::now() - self.began))
    }

    fn shift<'s>(
        &self,
        stop: &'s PresentPlace,
        time: Option<Duration>,
        rate: Option<NonZero<u64>>,
    ) -> Shift<'s> {
        let (tree, bytes) = (self.tree_for(stop, &[]), self.options.bytes);
        let against = stop.against.clone();
        let options = ScrubOptions { tree, time, bytes, rate, against, ..ScrubOptions::default() };
        let listener = Listener::new(self.observer, None);
        let result = scrub(&stop.place, self.key, &options, &listener);
        Shift { stop, result, heard: listener.take(None) }
    }
}
