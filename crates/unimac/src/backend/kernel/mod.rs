//! The inner loops. Each public function takes a back end and dispatches once.

pub mod aes;
pub mod block_hash;
pub mod elihash;
pub mod field;
pub mod horner;
pub mod lemac;
pub mod lemac_ending;
pub mod lemac_tree;
pub mod matrix;
pub mod nh;
pub mod nh64;
pub mod nh64_ifma;
pub mod packet;
pub mod petitmac;
pub mod poly1305;
pub mod poly1305_ifma;
pub mod raiju;
pub mod square;
pub mod xctr;
