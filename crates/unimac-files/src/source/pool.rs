//! Threads to share out one large task. Most runs have none, so they start on first use.

use std::sync::OnceLock;
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Its threads have all ended once it is dropped.
pub struct Pool {
    threads: usize,
    started: OnceLock<(Option<ThreadPool>, Vec<JoinHandle<()>>)>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads, started: OnceLock::new() }
    }

    /// `None` if there is to be one thread, or if no more can be started.
    pub fn get(&self) -> Option<&ThreadPool> {
        let start = || {
            let mut handles = Vec::new();
            let builder =
                ThreadPoolBuilder::new().num_threads(self.threads).spawn_handler(|worker| {
                    handles.push(std::thread::Builder::new().spawn(|| worker.run())?);
                    Ok(())
                });
            (builder.build().ok(), handles)
        };
        (self.threads > 1).then(|| self.started.get_or_init(start).0.as_ref())?
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Some((pool, handles)) = self.started.take() {
            drop(pool);
            handles.into_iter().for_each(|handle| _ = handle.join());
        }
    }
}
