//! Timing several runners against each other in one run.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Runners take at least this many turns at each size, spread over the whole race.
const TURNS: usize = 15;
/// On a shared host a slow spell can last many seconds. A race outlasts it by taking a second for each
/// runner, within these limits.
const LEAST_SECONDS: usize = 5;
const MOST_SECONDS: usize = 60;
/// A turn is two timings at least, and lasts this long. The first ones pay for the clock speed and the
/// caches that the last runner left.
const TURN: Duration = Duration::from_millis(5);
const TIMING: Duration = Duration::from_micros(700);

/// Something that processes a message a given number of times.
pub struct Runner {
    label: String,
    run: Box<Run>,
    /// Whether each call waits for the last, if that is possible.
    chained: Option<bool>,
}

type Run = dyn FnMut(&[u8], usize, bool);

impl Runner {
    /// `call` gets a message and a nonce that counts up, big-endian.
    pub fn new<R>(label: &str, call: impl FnMut(&[u8; 16], &[u8]) -> R + 'static) -> Self {
        Self { chained: None, ..Self::with_tag(label, call, |_| 0) }
    }

    /// [`new`](Self::new), for a runner that can be [`chained`](Self::chained). `byte` reads a tag.
    pub fn with_tag<R>(
        label: &str,
        mut call: impl FnMut(&[u8; 16], &[u8]) -> R + 'static,
        byte: impl Fn(&R) -> u8 + 'static,
    ) -> Self {
        let nonces: [[u8; 16]; 256] = std::array::from_fn(|i| (i as u128).to_be_bytes());
        let run = move |message: &[u8], calls, chained: bool| {
            if !chained {
                return (0..calls)
                    .for_each(|i| _ = black_box(&call(&nonces[i % 256], black_box(message))));
            }
            // The offset is always zero, but the CPU learns that only from the last tag.
            let (zero, mut offset) = (black_box(0), 0);
            for i in 0..calls {
                let tag = call(&nonces[(i + offset) % 256], black_box(&message[offset..]));
                offset = usize::from(byte(black_box(&tag)) & zero);
            }
        };
        Self { label: label.into(), run: Box::new(run), chained: Some(false) }
    }

    /// `run` gets a message and the number of times to process it.
    pub fn repeated(label: String, mut run: impl FnMut(&[u8], usize) + 'static) -> Self {
        Self { label, run: Box::new(move |message, calls, _| run(message, calls)), chained: None }
    }

    /// Makes each call wait for the last one's tag, so that the time is a latency.
    pub fn chained(self) -> Self {
        assert!(self.chained.is_some(), "{} shows no tag to wait for", self.label);
        Self { chained: Some(true), ..self }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    fn time(&mut self, message: &[u8], calls: usize) -> Duration {
        let start = Instant::now();
        (self.run)(message, calls, self.chained == Some(true));
        start.elapsed()
    }

    fn calls_for_a_timing(&mut self, message: &[u8]) -> usize {
        self.time(message, 1);
        (0..).map(|i| 1 << i).find(|&calls| self.time(message, calls) >= TIMING).unwrap()
    }
}

/// The best time in nanoseconds of each runner at each size.
pub struct Times {
    pub sizes: Vec<usize>,
    pub rows: Vec<(String, Vec<f64>)>,
}

impl Times {
    /// The time of a runner, unless it could not run on this CPU.
    pub fn ns(&self, label: &str, size: usize) -> Option<f64> {
        let column = self.sizes.iter().position(|&s| s == size).expect("the size was raced");
        self.rows.iter().find(|(l, _)| l == label).map(|(_, times)| times[column])
    }

    /// The fastest of `labels`, and its time.
    pub fn fastest<'a>(&self, labels: &[&'a str], size: usize) -> Option<(&'a str, f64)> {
        let timed = labels.iter().filter_map(|&label| Some((label, self.ns(label, size)?)));
        timed.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// How many times faster `ours` is than the fastest of `peers`.
    pub fn ratio(&self, ours: &str, peers: &[&str], size: usize) -> Option<f64> {
        Some(self.fastest(peers, size)?.1 / self.ns(ours, size)?)
    }
}

pub fn race(runners: impl IntoIterator<Item = Runner>, sizes: &[usize]) -> Times {
    let mut runners: Vec<Runner> = runners.into_iter().collect();
    let mut storage = vec![0; sizes.iter().max().unwrap() + 64];
    fastrand::Rng::with_seed(1).fill(&mut storage);
    let data = &storage[storage.as_ptr().align_offset(64)..];

    let calls: Vec<Vec<usize>> = (runners.iter_mut())
        .map(|runner| sizes.iter().map(|&size| runner.calls_for_a_timing(&data[..size])).collect())
        .collect();
    let mut best = vec![vec![f64::INFINITY; sizes.len()]; runners.len()];
    let end = Instant::now()
        + Duration::from_secs(runners.len().clamp(LEAST_SECONDS, MOST_SECONDS) as u64);
    for _ in (0..).take_while(|&turn| turn < TURNS || Instant::now() < end) {
        for (column, &size) in sizes.iter().enumerate() {
            for ((runner, calls), best) in runners.iter_mut().zip(&calls).zip(&mut best) {
                let (calls, start) = (calls[column], Instant::now());
                for _ in (0..).take_while(|&timing| timing < 2 || start.elapsed() < TURN) {
                    let ns = runner.time(&data[..size], calls).as_nanos() as f64 / calls as f64;
                    best[column] = best[column].min(ns);
                }
            }
        }
    }
    Times { sizes: sizes.to_vec(), rows: runners.into_iter().map(|r| r.label).zip(best).collect() }
}
