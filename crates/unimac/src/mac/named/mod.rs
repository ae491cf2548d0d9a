//! The MACs that have a name. Most are a construction, a hash, and a way to derive their keys.

mod block;
mod hmac;
mod lemac;
mod polynomial;
mod umac;

pub use self::hmac::HmacSha256;
pub use block::{Cmac, LightMac, Pmac};
pub use lemac::{LeMac, LeMac0, LeMacTree, PetitMac};
pub use polynomial::{Gmac, Poly1305Aes};
pub use umac::{Umac32, Umac64, Umac96, Umac128, Vmac64, Vmac128};
