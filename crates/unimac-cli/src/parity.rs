//! `unimac parity`.

use unimac_files::ParityOptions;

use crate::arguments::{Parity, Part};
use crate::status::Status;
use crate::tree::on_tree;
use crate::view::{self, Verb};

pub fn parity(Parity { common, percent, no_latest }: Parity) -> Status {
    let part = Part { common, label: None, only: Vec::new(), no_latest };
    on_tree(Verb::Parity, part, |path, key, tree, view| {
        let mut options = ParityOptions::default();
        (options.tree, options.percent) = (tree, percent);
        Ok(view::parity::parity(unimac_files::parity(path, key, &options, view)?))
    })
}
