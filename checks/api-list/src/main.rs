//! Prints the public items in a file of rustdoc's JSON, one a line.

use std::collections::HashSet;

/// Implementations that come and go with the compiler, or that say nothing of this crate.
const NOISE: [&str; 5] = ["Freeze", "Unpin", "UnwindSafe", "StructuralPartialEq", "TrivialClone"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args_os().nth(1).ok_or("usage: api-list RUSTDOC.json")?;
    let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?;
    let mut trait_impls = HashSet::new();
    for item in api.items() {
        let line = item.to_string();
        let is_trait_impl = line.starts_with("impl") && line.contains(" for ");
        // An implementation is listed under both its type and its trait.
        let repeated = is_trait_impl && !trait_impls.insert(item.id());
        // Its methods are the trait's, and the type of a hash's state has no public name.
        let implied = item.parent_id().is_some_and(|parent| trait_impls.contains(&parent))
            && (line.starts_with("pub fn") || line.contains("::State = "));
        let noise = NOISE.iter().any(|name| line.contains(&format!("{name} for ")));
        if !(repeated || implied || noise) {
            println!("{line}");
        }
    }
    Ok(())
}
