//! The names under which an algorithm is offered.

use std::ffi::CStr;

use unimac::Algorithm;

use crate::error::Error;

/// The default provider has MACs of these names too, and its own take any cipher.
const SHARED: [&str; 2] = ["cmac", "gmac"];

/// Whether to offer the [`SHARED`] names, as the provider's section of the configuration says.
#[derive(Clone, Copy)]
pub struct SharedNames(bool);

impl SharedNames {
    pub const SETTING: &CStr = c"shared_names";

    /// Takes the words that OpenSSL takes for `activate`.
    pub fn parse(setting: Option<String>) -> Result<Self, Error> {
        let Some(value) = setting else { return Ok(Self(true)) };
        match value.to_ascii_lowercase().as_str() {
            "yes" | "true" | "on" | "1" => Ok(Self(true)),
            "no" | "false" | "off" | "0" => Ok(Self(false)),
            _ => Err(Error::SharedNames(value)),
        }
    }
}

/// Each must be an offer of its own. Names that share an offer become synonyms for every provider, so
/// `UNIMAC-CMAC` could then fetch OpenSSL's.
pub fn of(algorithm: &Algorithm, shared: SharedNames) -> impl Iterator<Item = String> + use<> {
    let plain = algorithm.name().to_uppercase();
    let prefixed = format!("UNIMAC-{plain}");
    let offer_plain = shared.0 || !SHARED.contains(&algorithm.name());
    offer_plain.then_some(plain).into_iter().chain([prefixed])
}
