//! The way back from one manifest to another.
//!
//! It is a sorted list of blocks: the earlier manifest's own for each path that differs, and
//! `new PATH` for each that only the later one has. So it is small whatever is added, and any number
//! of them can be applied in one pass.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::block::{Block, Blocks};
use super::sealed::Manifest;
use super::spool::{Spooling, Text};
use crate::error::Error;
use crate::key::master::MasterKey;
use crate::model::escape::Escaped;
use crate::model::join::join;
use crate::model::text::Id;

const NEW: &[u8] = b"new ";

/// How many paths differ.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    pub added: u64,
    pub changed: u64,
    pub removed: u64,
}

/// What turns `later` back into `earlier`.
pub fn undo_between(earlier: &Manifest, later: &Manifest) -> Result<(Text, Changes), Error> {
    let (mut out, mut changes) = (Spooling::new(), Changes::default());
    for both in join(earlier.blocks(), later.blocks()) {
        match both? {
            (Some(old), new) if new.as_ref() != Some(&old) => {
                *if new.is_some() { &mut changes.changed } else { &mut changes.removed } += 1;
                out.write(&old.text)?;
            }
            (None, Some(new)) => {
                changes.added += 1;
                let name = if new.name.is_root() { b"." } else { new.name.as_bytes() };
                out.write(NEW)?;
                out.write(format!("{}\n", Escaped::field(name)).as_bytes())?;
            }
            _ => {}
        }
    }
    Ok((out.finish()?, changes))
}

/// The earlier manifest's block, if it had the path.
pub fn restored(block: Block) -> Option<Block> {
    Some(block).filter(|block| !block.text.starts_with(NEW))
}

/// The manifest that has `header` and `seal`, and that `undos` lead back to from `later`. They come
/// newest first. It is checked like any other manifest.
pub fn rebuild(
    later: &Manifest,
    undos: &[Text],
    (header, seal): (&str, Id<32>),
    key: &MasterKey,
    place: &dyn Display,
) -> Result<Manifest, Error> {
    let mut lists = Vec::from_iter(undos.iter().rev().map(Blocks::new).chain([later.blocks()]));
    // For each name, the oldest list comes out first, and has the last word.
    let mut next = BinaryHeap::new();
    let mut advance = |age: usize, next: &mut BinaryHeap<_>| {
        let block = lists[age].next().transpose()?;
        next.extend(block.map(|Block { name, text }| Reverse((name, age, text))));
        Ok::<_, Error>(())
    };
    (0..=undos.len()).try_for_each(|age| advance(age, &mut next))?;
    let (mut out, mut last) = (Spooling::new(), None);
    out.write(header.as_bytes())?;
    while let Some(Reverse((name, age, text))) = next.pop() {
        if last.replace(name.clone()).is_none_or(|last| last != name) {
            restored(Block { name, text }).map_or(Ok(()), |block| out.write(&block.text))?;
        }
        advance(age, &mut next)?;
    }
    out.write(format!("seal {seal}\n").as_bytes())?;
    super::open(out.finish()?.reader(), None, key, place)
}
