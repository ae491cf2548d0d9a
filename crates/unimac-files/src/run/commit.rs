//! Putting a new manifest in its place. The way back from it goes first, and what follows from it last.

use super::site::Site;
use crate::error::{Error, ErrorKind};
use crate::key::master::MasterKey;
use crate::manifest::block::Block;
use crate::manifest::{Follows, Header, Manifest, Writer};
use crate::model::join::{Named, join};
use crate::records::Records;
use crate::records::history::Origin;

/// Makes `new` the next generation after `old`, and returns what the place now has.
///
/// What a partial copy lacks is not taken as deleted. Its changes are made to the generation that it
/// follows, and it then follows the result.
pub fn commit(
    site: &Site,
    records: &Records<'_>,
    old: Option<&Manifest>,
    new: Manifest,
) -> Result<Manifest, Error> {
    let Some(old) = old else {
        // A run that is killed here must leave a tree that can be tagged again, or one that is tagged.
        site.replace(&new)?;
        records.or_warn(records.prepare(&new, Origin::Nothing));
        records.settle(&new, Some(true), &[]);
        return Ok(new);
    };
    let parent = records.generation_of(old);
    let held = match (&old.header.follows, &parent) {
        (Some(follows @ Follows { partial: Some(_), .. }), Some(parent))
            if new.header.scheme() == old.header.scheme() =>
        {
            let whole = with_changes(parent, (old, &new), records.envelope.key)?;
            records.prepare(&whole, Origin::Generation(parent))?;
            let follows = Some(Follows { seal: whole.generation().seal, ..follows.clone() });
            let held = new.edited(
                &Header { follows, ..new.header.clone() },
                records.envelope.key,
                Default::default(),
            )?;
            records.prepare(&held, Origin::Generation(&whole)).map(|()| held)?
        }
        (Some(Follows { partial: Some(_), .. }), _) => return Err(cannot_change_partial(site)),
        _ => {
            records.prepare(
                &new,
                parent.as_ref().map_or(Origin::Named(old.generation()), Origin::Generation),
            )?;
            new
        }
    };
    site.replace(&held)?;
    records.settle(&held, Some(true), &[]);
    Ok(held)
}

fn cannot_change_partial(site: &Site) -> Error {
    ErrorKind::Usage.because(format!(
        "{} is a partial copy, and this change cannot be recorded without the rest of the tree; \
         make it in a complete place, and copy it here",
        site.data
    ))
}

/// `whole`, with all that differs between `before` and `after` as `after` has it.
fn with_changes(
    whole: &Manifest,
    (before, after): (&Manifest, &Manifest),
    key: &MasterKey,
) -> Result<Manifest, Error> {
    if after.header.modes != whole.header.modes {
        return Err(ErrorKind::Usage.because("a partial copy cannot change what the tree records"));
    }
    let is_folder = |block: &Block| block.text.starts_with(b"dir ");
    let mut writer = Writer::new(&after.header, key)?;
    // A folder that has gone here stays as long as it holds something that was never here.
    let (mut gone, mut last_file) = (Vec::<Block>::new(), None);
    for both in join(whole.blocks(), join(before.blocks(), after.blocks())) {
        let both = both?;
        gone.retain(|folder| both.name().is_within(&folder.name));
        let block = match both {
            (Some(block), Some((Some(_), None))) if is_folder(&block) => {
                gone.push(block);
                continue;
            }
            (_, Some((before, after))) if before != after => after,
            (block, _) => block,
        };
        let Some(block) = block else { continue };
        if let Some(file) = last_file.as_ref().filter(|file| block.name.is_within(file)) {
            let why = format!(
                "{file} is a folder in the whole tree, and has files that this partial copy lacks"
            );
            return Err(ErrorKind::Usage.because(why));
        }
        gone.drain(..).try_for_each(|folder| writer.push_block(&folder))?;
        writer.push_block(&block)?;
        last_file = (!is_folder(&block)).then_some(block.name);
    }
    writer.finish()
}
