//! A folder that has not been made yet, as a dry run sees it: empty, and not to be written.

use std::io::{self, Read};
use std::ops::Range;

use super::{Abilities, Child, Draft, Fault, Holds, Reader, Slot, Source, Take, Target};
use crate::model::entry::{Described, Facts, Kind};
use crate::model::name::Name;

pub struct Absent;

fn nothing<T>() -> io::Result<T> {
    Err(io::ErrorKind::NotFound.into())
}

impl Source for Absent {
    fn abilities(&self) -> Abilities {
        Abilities { seeks: true, hides_drafts: true, ..super::stream::StandardInput.abilities() }
    }

    fn describe(&self, name: &Name) -> io::Result<Described> {
        if name.is_root() { Ok((Kind::Dir, None)) } else { nothing() }
    }

    fn list(&self, folder: &Name) -> io::Result<Vec<Child>> {
        self.describe(folder).map(|_| Vec::new())
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(Self)
    }
}

impl Reader for Absent {
    fn read(&mut self, _: &Name, _: &Facts, _: Range<u64>, _: &mut Take<'_>) -> Result<(), Fault> {
        nothing().map_err(Fault::File)
    }
}

impl Target for Absent {
    fn draft(&self, _: &Name, _: u64) -> io::Result<Box<dyn Draft + '_>> {
        nothing()
    }

    fn place(&self, _: &Name, _: &Name) -> io::Result<()> {
        nothing()
    }

    fn sync(&self) -> io::Result<()> {
        nothing()
    }

    fn remove(&self, _: &Name, _: bool) -> io::Result<()> {
        nothing()
    }
}

impl Slot for Absent {
    fn holds(&self) -> Holds {
        Holds::Nothing
    }

    fn open(&self) -> io::Result<(Box<dyn Read + '_>, Option<u64>)> {
        nothing()
    }

    fn check_writable(&self) -> io::Result<()> {
        nothing()
    }

    fn replace(&self, _: &mut dyn Read, _: u64) -> io::Result<()> {
        nothing()
    }
}
