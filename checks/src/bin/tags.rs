//! Prints the selected back end, and then tags that must not depend on it.

#[path = "../tags.rs"]
mod tags;

fn main() -> Result<(), unimac::Error> {
    println!("{}", unimac::Backend::selected()?);
    tags::each(|line| println!("{line}"))
}
