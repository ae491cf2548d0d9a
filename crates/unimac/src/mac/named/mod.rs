//! The MACs that have a name. Most are a construction, a hash, and a way to derive their keys.

mod hmac;
mod lemac;
mod umac;

pub use self::hmac::HmacSha256;
pub use lemac::{LeMac, LeMac0, LeMacTree, PetitMac};
pub use umac::{Umac32, Umac64, Umac96, Umac128, Vmac64, Vmac128};
