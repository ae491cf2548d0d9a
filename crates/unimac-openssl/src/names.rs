//! The names under which an algorithm is offered.

use unimac::Algorithm;

/// The default provider has MACs of these names, and its own take any cipher. A program that asks
/// for one of them must never get ours.
const OPENSSL_OWN: [&str; 2] = ["cmac", "gmac"];

/// Each must be an offer of its own. Names that share an offer become synonyms for every provider.
pub fn of(algorithm: &Algorithm) -> impl Iterator<Item = String> + use<> {
    let plain = algorithm.name().to_uppercase();
    let prefixed = format!("UNIMAC-{plain}");
    (!OPENSSL_OWN.contains(&algorithm.name())).then_some(plain).into_iter().chain([prefixed])
}
