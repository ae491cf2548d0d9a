//! Names in one folder that a file system takes for the same, as exFAT does `a.jpg` and `A.jpg`.

use std::collections::hash_map::{Entry, HashMap};
use std::io;

use crate::model::filter::OWN_FOLDER;
use crate::model::name::{Name, fold};
use crate::source::Target;
use crate::source::place::MANIFEST;

#[derive(Clone)]
pub struct Spelling {
    pub name: Name,
    pub is_wanted: bool,
    pub is_there: bool,
}

/// A wanted name that cannot be had while `other` is.
pub struct Clash {
    pub name: Name,
    pub other: Spelling,
}

pub struct Twins<'a> {
    target: &'a dyn Target,
    /// Whether it may be written to, to find out.
    may_probe: bool,
    /// Whether it merges names that differ in the case of ASCII letters, once that is known.
    merges_case: Option<bool>,
    /// The folders on the way to the last name, each with its children by their folded names.
    levels: Vec<(Name, HashMap<String, Spelling>)>,
}

impl<'a> Twins<'a> {
    pub fn new(target: &'a dyn Target, has_manifest: bool, may_probe: bool) -> Self {
        let ours = [OWN_FOLDER].into_iter().chain(has_manifest.then_some(MANIFEST)).map(|own| {
            let name = Name::default().join(own.as_bytes());
            (fold(own.as_bytes()), Spelling { name, is_wanted: true, is_there: false })
        });
        Self {
            target,
            may_probe,
            merges_case: None,
            levels: vec![(Name::default(), ours.collect())],
        }
    }

    /// Names must come in order.
    pub fn add(&mut self, this: Spelling) -> io::Result<Option<Clash>> {
        while self.levels.pop_if(|(folder, _)| !this.name.is_within(folder)).is_some() {}
        if self
            .levels
            .last()
            .is_none_or(|(folder, _)| folder.as_bytes() != this.name.split_last().0)
        {
            self.levels.push((this.name.parent(), HashMap::new()));
        }
        let siblings = &mut self.levels.last_mut().expect("it was just seen to").1;
        let first = match siblings.entry(fold(this.name.base())) {
            Entry::Occupied(first) => first.into_mut(),
            Entry::Vacant(free) => {
                free.insert(this);
                return Ok(None);
            }
        };
        let earlier = first.clone();
        if this.is_wanted && !earlier.is_wanted {
            *first = this.clone();
        }
        // What is there has the right to stay, and else what came first.
        let (new, other) = if this.is_there { (earlier, this) } else { (this, earlier) };
        let is_merged = new.is_wanted && !new.is_there && self.merges(&new, &other)?;
        Ok(is_merged.then_some(Clash { name: new.name, other }))
    }

    fn merges(&mut self, new: &Spelling, other: &Spelling) -> io::Result<bool> {
        let (a, b) = (new.name.base(), other.name.base());
        match self.merges_case.filter(|_| a.eq_ignore_ascii_case(b)) {
            _ if a == b => Ok(true),
            _ if other.is_there => Ok(self.target.describe(&new.name).is_ok()),
            Some(merges) => Ok(merges),
            None if self.may_probe => {
                let merges = self.target.merges(&Name::default(), a, b)?;
                self.merges_case = self.merges_case.or(a.eq_ignore_ascii_case(b).then_some(merges));
                Ok(merges)
            }
            None => Ok(false),
        }
    }
}
