//! Settling a batch in a far place, with no download and no round trip for each file.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use rayon::prelude::*;

use super::{Closed, explain_taken, misread, synced, unwritable};
use crate::model::entry::Content;
use crate::model::finding::Finding;
use crate::model::name::Name;
use crate::source::Target;
use crate::source::far::Far;
use crate::source::pool::Pool;

/// Replacing a file takes several steps, each of which depends on the last. So many go side by side.
const REPLACERS: usize = 32;

fn draft(closed: &Closed) -> &Name {
    closed.draft.as_ref().unwrap_or(&closed.to.name)
}

type Results = Vec<(usize, Result<Content, Finding>)>;

/// A batch that is settled on a thread of its own, so that the connection carries the next meanwhile.
#[derive(Default)]
pub struct Settling(Option<JoinHandle<Results>>);

impl Settling {
    pub fn start(target: Arc<dyn Target>, files: Vec<(usize, Closed)>) -> std::io::Result<Self> {
        let work = move || {
            let mut results = Vec::new();
            let mut done = |index, result| results.push((index, result));
            let files = synced(&*target, files, &mut done);
            settle(target.far().expect("it is far"), files, done);
            results
        };
        Ok(Self(Some(thread::Builder::new().spawn(work)?)))
    }

    pub fn wait(&mut self) -> Results {
        let ended = self.0.take().map(JoinHandle::join).transpose();
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unwrap_or_default()
    }
}

impl Drop for Settling {
    /// A run that fails must not go on writing once it has given up its lock.
    fn drop(&mut self) {
        _ = self.0.take().map(JoinHandle::join);
    }
}

/// The drafts have been synced.
fn settle(
    far: &dyn Far,
    files: Vec<(usize, Closed)>,
    mut done: impl FnMut(usize, Result<Content, Finding>),
) {
    let verdicts = far.read_back(&Vec::from_iter(files.iter().map(|(_, closed)| draft(closed))));
    let (mut new, mut replacing) = (Vec::new(), Vec::new());
    for ((index, closed), verdict) in files.into_iter().zip(verdicts) {
        match verdict {
            Ok(true) if closed.to.is_taken => replacing.push((index, closed)),
            Ok(true) => new.push((index, closed)),
            Ok(false) => done(index, Err(misread(&closed.to.name))),
            Err(error) => done(index, Err(unwritable(&closed.to.name, &error))),
        }
    }
    let moves = Vec::from_iter(new.iter().map(|(_, closed)| (draft(closed), &closed.to.name)));
    let mut results = Vec::from_iter(
        far.rename_all(&moves).into_iter().map(|renamed| renamed.map_err(explain_taken)),
    );
    let place = |(_, closed): &mut (usize, Closed)| closed.place();
    match Pool::new(replacing.len().clamp(1, REPLACERS)).get() {
        Some(pool) => {
            pool.install(|| results.par_extend(replacing.par_iter_mut().with_max_len(1).map(place)))
        }
        None => results.extend(replacing.iter_mut().map(place)),
    }
    for ((index, mut closed), result) in new.into_iter().chain(replacing).zip(results) {
        closed.draft.take_if(|_| result.is_ok());
        let result = result.map_err(|error| unwritable(&closed.to.name, &error));
        done(index, result.map(|()| closed.content.clone()));
    }
}
