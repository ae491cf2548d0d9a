//! The progress bar, which only a terminal gets.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

pub struct Progress {
    pub bar: ProgressBar,
    deadline: OnceLock<Instant>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .expect("the templates are constant")
        .progress_chars("=> ")
}

impl Progress {
    pub fn new() -> Option<Self> {
        let bar = || {
            ProgressBar::no_length().with_style(style("{spinner} {bytes} read, {bytes_per_sec}"))
        };
        std::io::stderr().is_terminal().then(|| Self { bar: bar(), deadline: OnceLock::new() })
    }

    /// The time that it shows as left will be no more than this.
    pub fn ends_within(&self, time: Duration) {
        Instant::now().checked_add(time).into_iter().for_each(|end| _ = self.deadline.set(end));
    }

    pub fn expects(&self, bytes: u64) {
        let deadline = self.deadline.get().copied();
        let left = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let most =
                deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
            _ = write!(out, "{:#}", HumanDuration(state.eta().min(most)));
        };
        let template = "[{wide_bar}] {bytes} of {total_bytes}, {bytes_per_sec}, {left} left";
        self.bar.set_style(style(template).with_key("left", left));
        // A run may read in several stages, as when it goes on to the parity.
        self.bar.set_length(self.bar.position() + bytes);
    }
}
