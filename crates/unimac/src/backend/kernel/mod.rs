//! The inner loops. Each public function takes a back end and dispatches once.

pub mod aes;
pub mod lemac;
pub mod lemac_tree;
pub mod nh;
pub mod petitmac;
pub mod scalar;
