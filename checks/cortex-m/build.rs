//! Links for the board, and writes what `cost` measures. The variable MAC calls one of its macros.

use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rerun-if-changed=memory.x");
    let [mac, key, nonce] =
        [("MAC", "nothing!()"), ("KEY_LEN", "16"), ("NONCE_LEN", "16")].map(|(name, default)| {
            println!("cargo::rerun-if-env-changed={name}");
            env::var(name).unwrap_or(default.into())
        });
    let code = format!("{mac}; const KEY_LEN: usize = {key}; const NONCE_LEN: usize = {nonce};");
    Ok(fs::write(env::var("OUT_DIR")? + "/mac.rs", code)?)
}
