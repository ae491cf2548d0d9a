//! Writing a key file.

use std::path::Path;

use crate::error::{Context, Error};
use crate::key::master::MasterKey;
use crate::model::escape::printable;
use crate::source::local::create_whole;

impl MasterKey {
    /// Writes a key file that only its owner can read. It never replaces a file.
    pub fn save(&mut self, file: &Path) -> Result<(), Error> {
        self.store(file, |line| create_whole(file, line)).cannot("create the key", printable(file))
    }
}
