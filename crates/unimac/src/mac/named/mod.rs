//! The MACs that have a name. Most are a construction, a hash, and a way to derive their keys.

mod block;
mod define;
mod hmac;
mod lemac;
mod own;
mod polynomial;
mod raiju;
mod umac;

pub use self::hmac::HmacSha256;
pub use block::{Cmac, LightMac, Pmac};
pub use lemac::{LeMac, LeMac0, LeMacTree, PetitMac};
pub use own::{Field32, Field64, Field128, Matrix32, Matrix64, Matrix128};
pub use own::{Mmh32, Mmh96, Sqh32, Sqh64, Sqh96, Sqh128, Sqh160, Sqhe96};
pub use polynomial::{Gmac, Poly1305Aes};
pub use raiju::Raiju;
pub use umac::{Umac32, Umac64, Umac96, Umac128, Vmac64, Vmac128};
