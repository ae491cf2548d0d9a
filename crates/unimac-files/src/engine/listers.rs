//! Listing folders ahead of the walk, on several threads. On a far store, most of a walk is waiting.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::threads::Threads;
use crate::model::entry::Kind;
use crate::model::filter::Filter;
use crate::model::name::Name;
use crate::source::Child;

/// No listing begins while those that wait for the walk take this many bytes.
const BUDGET: usize = 2 << 20;
/// A folder with a longer name is left to the walk, which finds it from its parent.
const LONGEST_NAME: usize = 1024;
const MOST_THREADS: usize = 64;

/// What a folder holds, last name first.
pub type Listing = io::Result<Vec<Child>>;
pub type List<'a> = dyn Fn(&Name) -> Listing + Sync + 'a;

pub struct Listers<'a> {
    list: &'a List<'a>,
    filter: &'a Filter,
    state: Mutex<State>,
    has_work: Condvar,
    has_listed: Condvar,
}

#[derive(Default)]
struct State {
    /// The first of these is the next that the walk will want.
    waiting: BTreeSet<Name>,
    running: HashSet<Name>,
    /// With their weights.
    listed: HashMap<Name, (Listing, usize)>,
    weight: usize,
    wanted: Option<Name>,
    idle: usize,
    is_closed: bool,
}

/// Does `work` while threads list ahead of it. With one thread, the walk does its own listing.
pub fn ahead<R>(
    list: &List<'_>,
    filter: &Filter,
    threads: usize,
    work: impl FnOnce(&Listers<'_>) -> R,
) -> R {
    let (mut work, mut result) = (Some(work), None);
    with_listers(list, filter, threads, &mut |listers| result = work.take().map(|it| it(listers)));
    result.expect("the work has been done")
}

/// Not generic, since it would be compiled anew for every command.
fn with_listers(
    list: &List<'_>,
    filter: &Filter,
    threads: usize,
    work: &mut dyn FnMut(&Listers<'_>),
) {
    let (state, has_work, has_listed) = Default::default();
    let listers = Listers { list, filter, state, has_work, has_listed };
    thread::scope(|scope| {
        let mut helpers = Threads::new(scope);
        let _closing = Closing(&listers);
        for _ in (0..threads.min(MOST_THREADS)).filter(|_| threads > 1) {
            // If a thread cannot be had, the walk is only slower.
            _ = helpers.start(|| listers.serve());
        }
        work(&listers);
    });
}

impl Listers<'_> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, folder: &Name) -> Listing {
        let mut state = self.lock();
        while state.running.contains(folder) && !state.is_closed {
            state.wanted = Some(folder.clone());
            state = self.has_listed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        if let Some((listing, weight)) = state.listed.remove(folder) {
            state.weight -= weight;
            // Waking them for each folder would cost more than it saves.
            if state.idle > 0 && state.weight < BUDGET / 2 && !state.waiting.is_empty() {
                self.has_work.notify_all();
            }
            return listing;
        }
        state.waiting.remove(folder);
        drop(state);
        let (listing, folders) = self.list(folder);
        self.add(&mut self.lock(), folders);
        listing
    }

    /// Also gives the folders in it that the walk will enter.
    fn list(&self, folder: &Name) -> (Listing, Vec<Name>) {
        let mut listing = (self.list)(folder);
        if let Ok(children) = &mut listing {
            children.sort_unstable_by(|a, b| b.0.cmp(&a.0));
            // A folder that changes while it is listed can give a name twice.
            children.dedup_by(|a, b| a.0 == b.0);
        }
        let is_near = |child: &&Child| folder.as_bytes().len() + child.0.len() < LONGEST_NAME;
        let children = listing.iter().flatten().filter(is_near);
        let folders = children.filter(|child| matches!(child.1, Ok((Kind::Dir, _))));
        let names = folders.map(|child| folder.join(&child.0));
        let folders = names.filter(|name| self.filter.visits(name, Some(true))).collect();
        (listing, folders)
    }

    fn add(&self, state: &mut State, folders: Vec<Name>) {
        (0..folders.len().min(state.idle)).for_each(|_| self.has_work.notify_one());
        state.waiting.extend(folders);
    }

    fn serve(&self) {
        let _closing = Closing(self);
        let mut state = self.lock();
        while !state.is_closed {
            let has_room = state.weight < BUDGET;
            let Some(folder) = has_room.then(|| state.waiting.pop_first()).flatten() else {
                state.idle += 1;
                state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.idle -= 1;
                continue;
            };
            state.running.insert(folder.clone());
            drop(state);
            let (listing, folders) = self.list(&folder);
            let weight = 256 + listing.iter().flatten().map(weight_of).sum::<usize>();
            state = self.lock();
            self.add(&mut state, folders);
            state.running.remove(&folder);
            if state.wanted.take_if(|wanted| *wanted == folder).is_some() {
                self.has_listed.notify_one();
            }
            state.weight += weight;
            state.listed.insert(folder, (listing, weight));
        }
    }
}

fn weight_of((name, described): &Child) -> usize {
    let target = if let Ok((Kind::Link(target), _)) = described { target.len() } else { 0 };
    size_of::<Child>() + name.len() + target
}

struct Closing<'a>(&'a Listers<'a>);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        self.0.has_work.notify_all();
        self.0.has_listed.notify_all();
    }
}
