//! A statistical timing test for the kernels that valgrind cannot run, after Reparaz, Balasch and
//! Verbauwhede's dudect: does one fixed key and message take another time than random ones?
//!
//! It tests the selected back end, on the algorithms that are named or else on all.
//! Run it on a quiet machine; it is too noisy for CI.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use unimac::hash::matrix::{Matrix, NotConstantTimeTables};
use unimac::{Algorithm, Backend, Hctr2, Key, Mac, Packet};

/// Lengths that between them reach every kernel, and how many samples each gets.
const SINGLES: [(usize, usize); 4] = [(20, 30_000), (100, 30_000), (4200, 30_000), (200_000, 3000)];
const BATCH: (usize, usize) = (8 * 100, 30_000);

/// Welch's t beyond which a difference is no accident.
const THRESHOLD: f64 = 10.0;

/// The largest |t| between the two classes, over several cuts of the slow tail. `expand` is not timed.
fn leakage<K>(
    (len, count): (usize, usize),
    expand: impl Fn(&[u8; 32]) -> K,
    run: impl Fn(&K, &mut [u8]),
) -> f64 {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut key, mut message) = ([0; 32], vec![0; len]);
    let mut samples: Vec<(f64, bool)> = (0..count)
        .map(|_| {
            // Both classes are prepared by the same instructions, in the same memory.
            let random = rng.bool();
            let mut source =
                fastrand::Rng::with_seed(rng.u64(..) & black_box(u64::from(random).wrapping_neg()));
            source.fill(&mut key);
            source.fill(&mut message);
            let key = expand(&key);
            let start = Instant::now();
            run(black_box(&key), black_box(&mut message));
            (start.elapsed().as_nanos() as f64, random)
        })
        .collect();
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    [50, 75, 90, 99]
        .map(|percent| welch(&samples[..count * percent / 100]).abs())
        .into_iter()
        .fold(0.0, f64::max)
}

fn welch(samples: &[(f64, bool)]) -> f64 {
    let [(mean_a, spread_a), (mean_b, spread_b)] = [false, true].map(|class| {
        let times: Vec<f64> =
            samples.iter().filter(|sample| sample.1 == class).map(|sample| sample.0).collect();
        let count = times.len() as f64;
        let mean = times.iter().sum::<f64>() / count;
        (mean, times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0) / count)
    });
    // With a coarse clock, the fastest samples can all be equal, and t would be 0 / 0.
    if mean_a == mean_b {
        return 0.0;
    }
    let t = (mean_a - mean_b) / (spread_a + spread_b).sqrt();
    // One class alone among the fastest is the plainest leak of all.
    if t.is_nan() { f64::INFINITY } else { t }
}

fn main() -> ExitCode {
    println!("back end {}; |t| above {THRESHOLD} is a leak", Backend::selected().unwrap());
    let lengths = SINGLES.map(|(len, _)| format!("{len:>8}")).concat();
    println!("{:<14}{lengths}{:>8}", "bytes", "batch");
    let mut as_expected = true;
    let mut report = |name: &str, ts: &[f64], must_leak: bool| {
        let leaks = ts.iter().any(|&t| t > THRESHOLD);
        let row: String = ts.iter().map(|t| format!("{t:8.1}")).collect();
        println!("{name:<14}{row}{}", if leaks { "  leaks" } else { "" });
        as_expected &= leaks == must_leak;
    };
    let named: Result<Vec<Algorithm>, _> =
        std::env::args().skip(1).map(|name| name.parse()).collect();
    let Ok(named) = named.inspect_err(|error| eprintln!("{error}")) else {
        return ExitCode::from(2);
    };
    for &algorithm in if named.is_empty() { Algorithm::all() } else { &named } {
        let (nonce, tag) = (vec![1; algorithm.nonce_len()], vec![0; algorithm.tag_len()]);
        let expand = |key: &[u8; 32]| Key::new(algorithm, &key[..algorithm.key_len()]).unwrap();
        let single =
            |key: &Key, message: &mut [u8]| _ = black_box(key.verify(&nonce, message, &tag));
        let batch = |key: &Key, all: &mut [u8]| {
            let len = all.len() / 8;
            let packets: [_; 8] =
                std::array::from_fn(|i| Packet { nonce: &nonce, message: &all[len * i..][..len] });
            _ = black_box(key.verify_batch(&packets, &[&tag[..]; 8], &mut [false; 8]));
        };
        let singles = SINGLES.map(|size| leakage(size, expand, single));
        report(algorithm.name(), &[&singles[..], &[leakage(BATCH, expand, batch)]].concat(), false);
    }
    let encrypt = |key: &Hctr2, data: &mut [u8]| key.encrypt(data, &[]).unwrap();
    report(
        "HCTR2",
        &SINGLES.map(|size| leakage(size, |key| Hctr2::new(key).unwrap(), encrypt)),
        false,
    );

    let tables = NotConstantTimeTables::<16>::new(&Matrix::uniform(fastrand::fill));
    let hash = |(): &(), message: &mut [u8]| {
        _ = black_box(tables.hash([0; 16], message[..256].as_chunks().0))
    };
    report("table method", &[leakage(SINGLES[2], |_| (), hash)], true);
    ExitCode::from(u8::from(!as_expected))
}
