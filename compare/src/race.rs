//! Timing several runners against each other in one run.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Runners take at least this many turns at each size, spread over the whole race.
const TURNS: usize = 15;
/// On a shared host a slow spell can last many seconds. A race outlasts it by taking this long, or a
/// second for each runner if that is more.
const LEAST_SECONDS: usize = 5;
/// A turn is this many timings. The first ones pay for the clock speed that the last runner left.
const TIMINGS: usize = 5;
const TIMING: Duration = Duration::from_micros(700);

/// Something that processes a message a given number of times.
pub struct Runner {
    label: String,
    run: Box<Run>,
}

type Run = dyn FnMut(&[u8], usize);

impl Runner {
    /// `call` gets a message and a nonce that counts up, big-endian.
    pub fn new<R>(label: &str, mut call: impl FnMut(&[u8; 16], &[u8]) -> R + 'static) -> Self {
        let nonces: [[u8; 16]; 256] = std::array::from_fn(|i| (i as u128).to_be_bytes());
        Self::repeated(label.into(), move |message, calls| {
            for i in 0..calls {
                black_box(&call(&nonces[i % 256], black_box(message)));
            }
        })
    }

    /// `run` gets a message and the number of times to process it.
    pub fn repeated(label: String, run: impl FnMut(&[u8], usize) + 'static) -> Self {
        Self { label, run: Box::new(run) }
    }

    fn time(&mut self, message: &[u8], calls: usize) -> Duration {
        let start = Instant::now();
        (self.run)(message, calls);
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

    /// How many times faster `ours` is than the fastest of `peers`.
    pub fn ratio(&self, ours: &str, peers: &[&str], size: usize) -> Option<f64> {
        let best = peers.iter().filter_map(|peer| self.ns(peer, size)).min_by(f64::total_cmp)?;
        Some(best / self.ns(ours, size)?)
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
    let end = Instant::now() + Duration::from_secs(runners.len().max(LEAST_SECONDS) as u64);
    for _ in (0..).take_while(|&turn| turn < TURNS || Instant::now() < end) {
        for (column, &size) in sizes.iter().enumerate() {
            for ((runner, calls), best) in runners.iter_mut().zip(&calls).zip(&mut best) {
                let calls = calls[column];
                for _ in 0..if calls == 1 { 2 } else { TIMINGS } {
                    let ns = runner.time(&data[..size], calls).as_nanos() as f64 / calls as f64;
                    best[column] = best[column].min(ns);
                }
            }
        }
    }
    Times { sizes: sizes.to_vec(), rows: runners.into_iter().map(|r| r.label).zip(best).collect() }
}
