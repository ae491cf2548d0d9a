//! A queue that threads take jobs from in order, and whose answers come back in order.
//!
//! Waking a thread costs more than reading a small file. So jobs go in and out in batches, and the
//! caller is woken only when the queue runs low, or else by its own clock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// An answer waits at most this long for the caller to notice it.
const TICK: Duration = Duration::from_millis(20);

/// How much a thread takes at once.
#[derive(Clone, Copy)]
pub struct Portions {
    /// A batch has at most one in this many of the waiting jobs, so that other threads get some too.
    pub shares: usize,
    /// But a batch may always have jobs that together cost this much.
    pub least: u64,
    /// The most that the jobs of a batch may cost together, unless there is only one.
    pub most: u64,
    /// The caller is woken when no more jobs than this are waiting.
    pub low: usize,
}

pub struct Crew<J, A> {
    state: Mutex<State<J, A>>,
    has_jobs: Condvar,
    has_answers: Condvar,
    is_closed: AtomicBool,
    portions: Portions,
}

struct State<J, A> {
    /// With their costs.
    waiting: VecDeque<(J, u64)>,
    /// Batches are numbered as they are taken.
    taken: u64,
    collected: u64,
    answered: BTreeMap<u64, Vec<A>>,
    idle: usize,
    caller_waits: bool,
}

impl<J, A> Crew<J, A> {
    pub fn new(portions: Portions) -> Self {
        let (waiting, answered) = Default::default();
        let state =
            State { waiting, taken: 0, collected: 0, answered, idle: 0, caller_waits: false };
        let (has_jobs, has_answers, is_closed) = Default::default();
        Self { state: Mutex::new(state), has_jobs, has_answers, is_closed, portions }
    }

    fn lock(&self) -> MutexGuard<'_, State<J, A>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds `jobs`, and moves the answers that are next in order to `answers`. Returns how many jobs
    /// have no idle thread to take them.
    pub fn exchange(&self, jobs: &mut Vec<(J, u64)>, answers: &mut VecDeque<A>) -> usize {
        let mut state = self.lock();
        let (count, idle) = (jobs.len(), state.idle);
        state.waiting.extend(jobs.drain(..));
        state.collect(answers);
        drop(state);
        (0..count.min(idle)).for_each(|_| self.has_jobs.notify_one());
        count.saturating_sub(idle)
    }

    /// Waits a little for the next answers.
    pub fn wait(&self, answers: &mut VecDeque<A>) {
        let mut state = self.lock();
        if !state.collect(answers) {
            state.caller_waits = true;
            state = self
                .has_answers
                .wait_timeout(state, TICK)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            state.caller_waits = false;
            state.collect(answers);
        }
    }

    /// Does batches until the crew is closed. `work` gives one answer for each job of a batch.
    pub fn serve(&self, mut work: impl FnMut(Vec<J>) -> Vec<A>) {
        // Should `work` panic, the caller must not wait for its answers.
        let _closing = Closing(self);
        let mut state = self.lock();
        while !self.is_closed() {
            if state.waiting.is_empty() {
                state.idle += 1;
                state = self.has_jobs.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle -= 1;
                continue;
            }
            let (number, batch) = state.take(self.portions);
            drop(state);
            let answers = work(batch);
            state = self.lock();
            state.answered.insert(number, answers);
            let is_low = state.waiting.len() <= self.portions.low;
            if state.caller_waits && is_low && state.answered.contains_key(&state.collected) {
                state.caller_waits = false;
                self.has_answers.notify_one();
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}

impl<J, A> State<J, A> {
    fn take(&mut self, portions: Portions) -> (u64, Vec<J>) {
        let share = self.waiting.len() / portions.shares;
        let totals = self.waiting.iter().scan(0_u64, |total, (_, cost)| {
            *total = total.saturating_add(*cost);
            Some(*total)
        });
        let limit = |index| if index < share { portions.most } else { portions.least };
        let count = totals.enumerate().take_while(|&(i, total)| total <= limit(i)).count().max(1);
        self.taken += 1;
        (self.taken - 1, self.waiting.drain(..count).map(|(job, _)| job).collect())
    }

    fn collect(&mut self, answers: &mut VecDeque<A>) -> bool {
        let before = self.collected;
        while let Some(batch) = self.answered.remove(&self.collected) {
            answers.extend(batch);
            self.collected += 1;
        }
        self.collected > before
    }
}

/// Makes the threads end when it is dropped. Jobs that are waiting are not done.
pub struct Closing<'a, J, A>(pub &'a Crew<J, A>);

impl<J, A> Drop for Closing<'_, J, A> {
    fn drop(&mut self) {
        let _state = self.0.lock();
        self.0.is_closed.store(true, Relaxed);
        self.0.has_jobs.notify_all();
    }
}

#[test]
fn batches_shrink_as_the_queue_does() {
    let portions = Portions { shares: 4, least: 20, most: 50, low: 0 };
    let crew = Crew::<(), ()>::new(portions);
    crew.exchange(&mut vec![((), 10); 30], &mut VecDeque::new());
    let mut state = crew.lock();
    assert_eq!([(); 10].map(|()| state.take(portions).1.len()), [5, 5, 5, 3, 3, 2, 2, 2, 2, 1]);
}
