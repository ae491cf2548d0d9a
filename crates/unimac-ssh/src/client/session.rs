//! A link, and the answers about records that it has had lately.
//!
//! A command looks at dozens of small files in `.unimac`, one after another. So they are asked for
//! ahead and together, and an answer serves until that name is changed or a few seconds have passed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use unimac_files::Name;

use super::link::{Link, Pending};
use crate::names;
use crate::wire::{Question, Request};

const FRESH: Duration = Duration::from_secs(10);
const MOST_REMEMBERED: usize = 2048;
const MOST_BYTES: u64 = 8 << 20;

pub struct Session {
    pub link: Link,
    memo: Mutex<Memo>,
    /// Held while a listing too long for the usual limit is taken, so that only one is.
    pub long_listing: Mutex<()>,
    /// How many threads are downloading.
    pub downloads: AtomicUsize,
    /// The server has said that it could not avoid its cache.
    pub is_cached: AtomicBool,
}

#[derive(Default)]
struct Memo {
    /// With the name in its tree that each is about, and when it was asked.
    answers: HashMap<Request, (Name, Instant, Pending)>,
    bytes: u64,
}

impl Session {
    pub fn new(link: Link) -> Self {
        let (memo, long_listing, downloads, is_cached) = Default::default();
        Self { link, memo, long_listing, downloads, is_cached }
    }

    fn memo(&self) -> MutexGuard<'_, Memo> {
        self.memo.lock().expect("no holder panics")
    }

    /// Sends `request`, which is about `subject`, unless that has been done.
    pub fn recall(&self, subject: &Name, request: Request) -> Pending {
        let mut memo = self.memo();
        let len =
            if let Request::Ask(_, Question::Read(it)) = &request { Some(it.len) } else { None };
        // A read names the version of its file, and so cannot grow stale.
        let is_fresh = |asked: &Instant| len.is_some() || asked.elapsed() < FRESH;
        if let Some((_, _, pending)) = memo.answers.get(&request).filter(|it| is_fresh(&it.1)) {
            return pending.clone();
        } else if memo.answers.len() >= MOST_REMEMBERED || memo.bytes >= MOST_BYTES {
            *memo = Memo::default();
        }
        let pending = self.link.send(&request, &[]);
        memo.bytes += len.unwrap_or(0);
        memo.answers.insert(request, (subject.clone(), Instant::now(), pending.clone()));
        pending
    }

    /// Call it once a change to `name` has been sent. The server makes that before it answers more.
    pub fn forget(&self, name: &Name) {
        let folder = names::split(name).0;
        self.memo().answers.retain(|request, (subject, ..)| {
            let is_listing = matches!(request, Request::Ask(_, Question::List { .. }));
            subject != name && !(is_listing && *subject == folder)
        });
    }

    pub fn forget_all(&self) {
        *self.memo() = Memo::default();
    }
}
