//! Ctrl-C and SIGTERM end a run in good order: its work is saved, and its output is closed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// How long a run may take to notice. It cannot while it waits for a pipe or a dead mount.
const GRACE: Duration = Duration::from_secs(2);

/// Sets `flag` at the first signal, and calls `give_up` if the process is still there a little
/// later. A second signal kills it at once.
pub fn watch(flag: &Arc<AtomicBool>, give_up: impl FnOnce() + Send + 'static) {
    for signal in [SIGINT, SIGTERM] {
        // Without handlers the signals kill the process, which loses nothing that is stored.
        _ = flag::register_conditional_default(signal, flag.clone());
        _ = flag::register(signal, flag.clone());
    }
    let flag = flag.clone();
    _ = thread::Builder::new().stack_size(256 << 10).spawn(move || {
        while !flag.load(Relaxed) {
            thread::sleep(GRACE / 8);
        }
        thread::sleep(GRACE);
        give_up();
    });
}
