//! What to do about an [`Inventory`]. It does no I/O.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use super::inventory::{Inventory, Need, Present, Status, Wanted};
use crate::model::entry::{Kind, Tags};
use crate::model::name::Name;

#[derive(Clone, Copy)]
pub struct Rules {
    pub replaces: Replaces,
    pub extras: Extras,
}

/// What may be set aside to make way for something else.
#[derive(Clone, Copy, PartialEq)]
pub enum Replaces {
    Nothing,
    /// What the place's manifest has a line for.
    Recorded,
    Anything,
}

/// What becomes of recorded paths that are not wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Extras {
    /// They may be wanted by lines that this run does not have.
    Untouched,
    /// They stay, unless their content is wanted under another name.
    Kept,
    Deleted,
}

/// How a wanted line comes true.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Adjust,
    /// A folder, a link or a special file.
    Make,
    /// From this one of the present files.
    Move(usize),
    /// The file that it replaces keeps its name until the last moment.
    Write {
        replaces: Option<usize>,
    },
    /// Something is in its way that may not be moved.
    Refuse,
    /// It has no hope, or its folder has none.
    Skip,
}

/// What becomes of something that is present.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Stays,
    /// It is set aside before anything else happens.
    Cleared,
    /// It is cleared, and then moved on from `old/`. That is how chains and swaps need no room.
    ClearedAndMoved,
    Moved,
    Replaced,
    /// It is set aside at the end.
    Deleted,
}

/// A step of a plan, as `--dry-run` shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// A file is written, or a folder or a link is made.
    Write(Name),
    /// A file that the place has is given another name.
    #[allow(missing_docs)]
    Rename { from: Name, to: Name },
    /// A path is moved to `.unimac/old`.
    SetAside(Name),
}

impl Action {
    /// The path that it is about; of a rename, the new one.
    pub fn name(&self) -> &Name {
        match self {
            Self::Write(name) | Self::Rename { to: name, .. } | Self::SetAside(name) => name,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Write(_) => "write",
            Self::Rename { .. } => "rename",
            Self::SetAside(_) => "set aside",
        })
    }
}

pub struct Plan {
    pub inventory: Inventory,
    /// One for each that is wanted, and one for each that is present.
    pub steps: Vec<Step>,
    pub fates: Vec<Fate>,
    pub extras: Extras,
}

pub fn plan(inventory: Inventory, rules: Rules) -> Plan {
    let fates = vec![Fate::Stays; inventory.present.len()];
    let steps = Vec::with_capacity(inventory.wanted.len());
    let mut plan = Plan { steps, fates, inventory, extras: rules.extras };
    let is_claimed = plan.make_way(rules);
    plan.find_moves(rules, &is_claimed);
    plan.dispose_of_extras(rules, &is_claimed);
    plan
}

/// Those of `present` that are `name` or lie below it.
fn within(present: &[Present], name: &Name) -> Range<usize> {
    let start = present.partition_point(|other| other.name < *name);
    let is_there = present.get(start).is_some_and(|first| first.name == *name);
    start
        ..start
            + if is_there {
                present[start..].partition_point(|other| other.name.is_within(name))
            } else {
                0
            }
}

impl Plan {
    /// Those that are not in `old/`.
    fn live(&self) -> usize {
        self.inventory.present.partition_point(|present| present.status != Status::SetAside)
    }

    /// Gives each line its step, as if nothing could be moved. Says of each present path whether it
    /// is in some line's way.
    fn make_way(&mut self, rules: Rules) -> Vec<bool> {
        let present = &self.inventory.present[..self.live()];
        let may_go = |other: &Present| match rules.replaces {
            Replaces::Nothing => false,
            Replaces::Recorded => other.status != Status::Unrecorded || other.kind.is_dir(),
            Replaces::Anything => true,
        };
        let (mut is_claimed, mut lost) = (vec![false; self.fates.len()], None::<&Name>);
        for Wanted { entry, need } in &self.inventory.wanted {
            let in_the_way =
                within(present, if let Need::InPlaceOf(twin) = need { twin } else { &entry.name });
            let step = match (need, &entry.kind) {
                _ if lost.is_some_and(|folder| entry.name.is_within(folder)) => Step::Skip,
                (Need::Hopeless, _) => Step::Skip,
                (Need::Attributes, _) => Step::Adjust,
                _ if !present[in_the_way.clone()].iter().all(may_go) => Step::Refuse,
                (_, Kind::File(_)) => {
                    let is_its_older_self = |&i: &usize| {
                        present[i].name == entry.name && present[i].kind.file().is_some()
                    };
                    Step::Write { replaces: in_the_way.clone().next().filter(is_its_older_self) }
                }
                _ => Step::Make,
            };
            match step {
                Step::Write { replaces: Some(old) } => self.fates[old] = Fate::Replaced,
                Step::Write { .. } | Step::Make => {
                    self.fates[in_the_way.clone()].fill(Fate::Cleared)
                }
                Step::Skip | Step::Refuse
                    if lost.is_none_or(|folder| !entry.name.is_within(folder)) =>
                {
                    lost = Some(&entry.name)
                }
                _ => {}
            }
            is_claimed[in_the_way].fill(true);
            self.steps.push(step);
        }
        // Its line is no longer true, and there may be no new one for it.
        for (other, fate) in present.iter().zip(&mut self.fates) {
            if other.status == Status::Unfinished && !other.kind.is_dir() {
                *fate = Fate::Cleared;
            }
        }
        is_claimed
    }

    /// Content is found by its tags, and not by its name.
    fn find_moves(&mut self, rules: Rules, is_claimed: &[bool]) {
        let Inventory { wanted, present, .. } = &self.inventory;
        let tags_of = |i: usize| present[i].kind.file()?.tags.as_ref().map(Tags::pieces);
        let is_free = |&i: &usize| match present[i].status {
            _ if self.fates[i] != Fate::Stays => true,
            Status::SetAside => true,
            Status::Unrecorded => false,
            _ => !is_claimed[i] && rules.extras != Extras::Untouched,
        };
        let mut free =
            Vec::from_iter((0..present.len()).filter(|&i| tags_of(i).is_some()).filter(is_free));
        free.sort_by_key(|&i| tags_of(i));
        // For the first of each run of equal contents, how many of them have been taken.
        let mut taken = vec![0_u32; free.len()];
        for (Wanted { entry, .. }, step) in wanted.iter().zip(&mut self.steps) {
            let (Step::Write { replaces }, Some(content)) = (*step, entry.kind.file()) else {
                continue;
            };
            let tags = Some(content.tags.pieces());
            let first = free.partition_point(|&i| tags_of(i) < tags);
            let next = taken.get(first).and_then(|&count| free.get(first + count as usize));
            let Some(&donor) = next.filter(|&&i| tags_of(i) == tags) else { continue };
            taken[first] += 1;
            *step = Step::Move(donor);
            if let Some(old) = replaces.filter(|&old| self.fates[old] == Fate::Replaced) {
                self.fates[old] = Fate::Cleared;
            }
        }
        for step in &self.steps {
            if let Step::Move(donor) = *step {
                self.fates[donor] = if self.fates[donor] == Fate::Cleared {
                    Fate::ClearedAndMoved
                } else {
                    Fate::Moved
                };
            }
        }
        for step in &mut self.steps {
            if let Step::Write { replaces } = step {
                replaces.take_if(|old| self.fates[*old] != Fate::Replaced);
            }
        }
    }

    /// Backwards, so that a folder comes after all that is in it. It goes if that has all gone.
    fn dispose_of_extras(&mut self, rules: Rules, is_claimed: &[bool]) {
        let live = self.live();
        let (mut inhabited, mut vacated) = (HashSet::new(), HashSet::new());
        for (i, Present { name, kind, status }) in
            self.inventory.present[..live].iter().enumerate().rev()
        {
            let (path, parent) = (name.as_bytes(), name.split_last().0);
            let is_due = rules.extras == Extras::Deleted
                || kind.is_dir() && (vacated.contains(path) || *status == Status::Unfinished);
            if self.fates[i] == Fate::Stays
                && is_due
                && !is_claimed[i]
                && *status != Status::Unrecorded
                && !inhabited.contains(path)
            {
                self.fates[i] = Fate::Deleted;
            }
            if self.fates[i] == Fate::Stays { &mut inhabited } else { &mut vacated }.insert(parent);
        }
    }

    pub fn actions(&self) -> Vec<Action> {
        let Inventory { wanted, present, .. } = &self.inventory;
        let set_aside = self.going_aside().filter(|&(i, _)| self.fates[i] != Fate::ClearedAndMoved);
        let steps =
            wanted.iter().zip(&self.steps).filter_map(|(Wanted { entry, .. }, step)| match *step {
                Step::Make | Step::Write { .. } => Some(Action::Write(entry.name.clone())),
                Step::Move(donor) => Some(Action::Rename {
                    from: present[donor].name.clone(),
                    to: entry.name.clone(),
                }),
                Step::Adjust | Step::Refuse | Step::Skip => None,
            });
        set_aside.map(|(_, present)| Action::SetAside(present.name.clone())).chain(steps).collect()
    }

    /// All that will be in `old/` at some time.
    pub fn going_aside(&self) -> impl Iterator<Item = (usize, &Present)> {
        let goes = |&(i, present): &(usize, &Present)| {
            !matches!(self.fates[i], Fate::Stays | Fate::Moved) && !present.kind.is_dir()
        };
        self.inventory.present.iter().enumerate().filter(goes)
    }

    /// Every name in the tree that may come to hold something else, in order.
    pub fn touched(&self) -> Vec<&Name> {
        let Inventory { wanted, present, .. } = &self.inventory;
        let made = wanted
            .iter()
            .zip(&self.steps)
            .filter(|(_, step)| matches!(step, Step::Make | Step::Move(_) | Step::Write { .. }));
        let gone = present[..self.live()]
            .iter()
            .zip(&self.fates)
            .filter(|(_, fate)| **fate != Fate::Stays);
        let mut names = Vec::from_iter(
            made.map(|(wanted, _)| &wanted.entry.name)
                .chain(gone.map(|(present, _)| &present.name)),
        );
        names.sort();
        names.dedup();
        names
    }

    /// The files that are to be written, with their indices.
    pub fn writes(&self) -> impl Iterator<Item = (usize, &Wanted)> {
        self.inventory
            .wanted
            .iter()
            .enumerate()
            .filter(|&(i, _)| matches!(self.steps[i], Step::Write { .. }))
    }

    pub fn bytes_to_write(&self) -> u64 {
        self.writes()
            .filter_map(|(_, wanted)| wanted.entry.kind.file())
            .map(|content| content.size)
            .sum()
    }
}

#[cfg(test)]
mod tests;
