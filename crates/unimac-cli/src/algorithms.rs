//! `unimac algorithms`.

use serde_json::{Value, json};
use unimac::{Algorithm, Lengths};

use crate::output::Output;

pub fn run(json: bool, output: &mut Output) {
    if json {
        return output
            .line(format_args!("{:#}", Algorithm::all().iter().map(object).collect::<Value>()));
    }
    let header = [
        "name",
        "status",
        "key bytes",
        "nonce bytes",
        "tag bits",
        "forgery chance",
        "repeated nonce",
    ];
    let rows = Algorithm::all().iter().map(|algorithm| {
        vec![
            algorithm.to_string(),
            algorithm.status().to_string(),
            algorithm.key_lengths().to_string(),
            algorithm.nonce_lengths().to_string(),
            (8 * algorithm.tag_len()).to_string(),
            algorithm.forgery_bound().into(),
            algorithm.nonce_reuse().into(),
        ]
    });
    output.table(
        &[header.map(Into::into).into()].into_iter().chain(rows).collect::<Vec<_>>(),
        header.len(),
    );
}

fn object(algorithm: &Algorithm) -> Value {
    json!({
        "name": algorithm.name(),
        "status": algorithm.status().to_string(),
        "key_len": algorithm.key_len(),
        "nonce_len": algorithm.nonce_len(),
        "tag_len": algorithm.tag_len(),
        "key_lengths": lengths(algorithm.key_lengths()),
        "nonce_lengths": lengths(algorithm.nonce_lengths()),
        "forgery_bound": algorithm.forgery_bound(),
        "nonce_reuse": algorithm.nonce_reuse(),
    })
}

fn lengths(lengths: Lengths) -> Value {
    json!({ "min": lengths.min(), "max": lengths.max(), "step": lengths.step() })
}
