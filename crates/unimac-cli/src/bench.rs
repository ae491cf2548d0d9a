//! `unimac bench`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use unimac::{Algorithm, Backend, Key, Mac};

use crate::arguments::Bench;
use crate::output::Output;
use crate::status::Failure;

const TIMING: Duration = Duration::from_millis(1);
const BUDGET: Duration = Duration::from_millis(50);

pub fn run(arguments: Bench, output: &mut Output) -> Result<(), Failure> {
    let algorithms =
        if arguments.algorithm.is_empty() { Algorithm::all() } else { &arguments.algorithm };
    let sizes: Vec<usize> = arguments.size.iter().map(|&size| size as usize).collect();
    let storage = vec![0x5a; sizes.iter().max().unwrap_or(&0) + 64];
    let data = &storage[storage.as_ptr().align_offset(64)..];
    let backend = Backend::selected()?;

    let mut objects = Vec::new();
    let mut rows = vec![
        [String::new()].into_iter().chain(sizes.iter().map(|size| format!("{size} B"))).collect(),
    ];
    for &algorithm in algorithms {
        let key = Key::new(algorithm, &vec![1; algorithm.key_len()])?;
        let mut row = vec![algorithm.to_string()];
        for &size in &sizes {
            let ns = best_ns(&key, &data[..size]);
            let rate = size as f64 / ns;
            row.push(if size < 1024 { format!("{ns:.0} ns") } else { format!("{rate:.2} GB/s") });
            objects.push(json!({
                "algorithm": algorithm.name(), "backend": backend.name(), "size": size, "ns": ns, "gb_per_s": rate,
            }));
        }
        rows.push(row);
    }
    if arguments.json {
        output.line(format_args!("{:#}", Value::from(objects)));
    } else {
        output.line(format_args!("One core, back end {backend}; nonce and finalisation included."));
        output.table(&rows, 1);
    }
    Ok(())
}

/// The time of one call, from the best of many short timings.
fn best_ns(key: &Key, message: &[u8]) -> f64 {
    let nonce = vec![0; key.algorithm().nonce_len()];
    let time = |calls: u32| {
        let start = Instant::now();
        for _ in 0..calls {
            black_box(&key.tag(black_box(&nonce), black_box(message)));
        }
        start.elapsed()
    };
    let calls = (0..24).map(|i| 1 << i).find(|&calls| time(calls) >= TIMING).unwrap_or(1 << 24);
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < BUDGET {
        best = best.min(time(calls));
    }
    best.as_nanos() as f64 / f64::from(calls)
}
