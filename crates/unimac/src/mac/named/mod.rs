//! The MACs that have a name. Most are a construction, a hash, and a way to derive their keys.

mod hmac;
mod lemac;

pub use self::hmac::HmacSha256;
pub use lemac::{LeMac, LeMac0, LeMacTree, PetitMac};
