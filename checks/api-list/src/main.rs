//! Prints the public items in a file of rustdoc's JSON, one a line.
//!
//! Rustdoc names a type by the module that defines it. Here it gets the path that users write, so
//! that moving a private module changes nothing.

use std::collections::HashSet;

/// Implementations that come and go with the compiler, or that say nothing of this crate.
const NOISE: [&str; 5] = ["Freeze", "Unpin", "UnwindSafe", "StructuralPartialEq", "TrivialClone"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let file = arguments.next().ok_or("usage: api-list RUSTDOC.json [LIST OF A DEPENDENCY]...")?;
    let others: Vec<String> = arguments.map(std::fs::read_to_string).collect::<Result<_, _>>()?;
    let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?;
    let (mut trait_impls, mut lines) = (HashSet::new(), Vec::new());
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
            lines.push(line);
        }
    }
    let all = lines.iter().map(String::as_str).chain(others.iter().flat_map(|list| list.lines()));
    let public: Vec<&str> = all.filter_map(declared).collect();
    for line in &lines {
        let words = line.split_inclusive(|c| !is_in_path(c));
        println!("{}", words.map(|word| with_public_path(word, &public)).collect::<String>());
    }
    Ok(())
}

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == ':'
}

/// The path of the type, trait or module that `line` declares.
fn declared(line: &str) -> Option<&str> {
    let kinds = ["pub struct ", "pub enum ", "pub trait ", "pub type ", "pub mod "];
    let rest = kinds.iter().find_map(|kind| Some(line.split_once(kind)?.1))?;
    rest.split(|c| !is_in_path(c)).next().map(|path| path.trim_end_matches(':'))
}

/// A type that users cannot name becomes `_::Name`.
fn with_public_path(word: &str, public: &[&str]) -> String {
    let Some(at) = word
        .match_indices("::")
        .map(|(at, _)| at)
        .find(|&at| word.starts_with("unimac") && word[at + 2..].starts_with(char::is_uppercase))
    else {
        return word.into();
    };
    let (module, rest) = word.split_at(at);
    let name =
        &rest[..2 + rest[2..].find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len() - 2)];
    if public.contains(&module) {
        return word.into();
    }
    let same_crate = |path: &&&str| path.split("::").next() == module.split("::").next();
    let paths = public.iter().filter(same_crate).filter_map(|path| path.strip_suffix(name));
    // Of two with one name, the one whose modules are among those that define it.
    let shared = |path: &&str| {
        path.split("::").filter(|part| module.split("::").any(|m| m == *part)).count()
    };
    format!("{}{rest}", paths.max_by_key(shared).unwrap_or("_"))
}
