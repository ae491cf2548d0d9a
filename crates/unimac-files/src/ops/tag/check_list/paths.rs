//! Which files of a tree the names in a list stand for.

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind};
use crate::lists::Listed;
use crate::model::escape::{Escaped, printable};
use crate::model::filter::OWN_FOLDER;
use crate::model::name::Name;
use crate::run::{Run, parts};
use crate::source::local::sys;
use crate::source::place::{MANIFEST, folder_of};

/// So many names are looked up to learn what a list's paths have in common.
const SAMPLE: usize = 16;

pub struct Paths<'a> {
    pub list: &'a Path,
    pub run: &'a Run<'a>,
}

impl Paths<'_> {
    fn has(&self, name: &Name) -> bool {
        self.run.source.describe(name).is_ok()
    }

    fn finds(&self, written: &[u8]) -> bool {
        self.spelt(written).is_some_and(|name| self.has(&name))
    }

    /// Takes a mode of `shasum` off the name, and notes it in the claims.
    pub fn take_mode(&self, file: &mut Listed) -> Result<(), &'static str> {
        if let [mode @ (b'U' | b'^'), rest @ ..] = &file.name[..]
            && file.claims.iter().any(|claim| claim.may_have_mode)
            && !self.finds(&file.name)
            && self.finds(rest)
        {
            if *mode == b'^' {
                return Err("is of `shasum --01`, which covers only the digits 0 and 1 in a file");
            }
            file.claims.iter_mut().for_each(|claim| claim.may_be_of_text = true);
            file.name.remove(0);
        }
        Ok(())
    }

    pub fn resolve(&self, file: &Listed) -> Result<Name, &'static str> {
        match file.name.trim_ascii() {
            b"" | b"-" if !self.run.site.is_tree => return Ok(Name::default()),
            b"-" if self.finds(b"-") => {}
            b"" | b"-" => {
                return self.beside_list().ok_or("names no file, and none is named like the list");
            }
            _ => {}
        }
        self.spelt(&file.name).ok_or("names a path that is not inside the tree")
    }

    /// The file of a digest without a name: `disk.img` for the list `disk.img.sha256`, or the only one.
    fn beside_list(&self) -> Option<Name> {
        let Run { site, source, .. } = self.run;
        let namesake = self.list.with_extension("");
        let at_top = namesake.file_name().and_then(|name| Name::from_path(name.as_ref()));
        let own = site.name_of(self.list);
        let is_data = |name: &Name| {
            Some(name) != own.as_ref()
                && ![MANIFEST, OWN_FOLDER].map(str::as_bytes).contains(&name.as_bytes())
        };
        let mut namesakes = site.name_of(&namesake).into_iter().chain(at_top);
        namesakes.find(|name| is_data(name) && !name.is_root() && self.has(name)).or_else(|| {
            let children = source.list(&Name::default()).ok()?;
            let names = children.iter().map(|(name, _)| Name::default().join(name)).filter(is_data);
            <[Name; 1]>::try_from(Vec::from_iter(names)).ok().map(|[only]| only)
        })
    }

    /// Lists do not say how they spell names. So a name is taken as it stands if the tree has that,
    /// and else with Windows' slashes, with BagIt's escapes, or without the blanks of an editor.
    fn spelt(&self, written: &[u8]) -> Option<Name> {
        let trimmed = written.trim_ascii();
        if written == trimmed && !written.contains(&b'\\') && !written.contains(&b'%') {
            return self.literal(written);
        }
        let windows = Vec::from_iter(trimmed.iter().map(|&b| if b == b'\\' { b'/' } else { b }));
        let spellings = [written, trimmed, &windows, &without_bagit_escapes(written)];
        let mut names = spellings.into_iter().filter_map(|text| self.literal(text));
        names.find(|name| self.has(name)).or_else(|| self.literal(&windows))
    }

    fn literal(&self, text: &[u8]) -> Option<Name> {
        let (path, site) = (PathBuf::from(sys::os_name(text)), &self.run.site);
        let name =
            if path.is_absolute() { parts::completed(&path, site) } else { Name::from_path(&path) };
        match name?.as_bytes() {
            name if !site.is_tree && name == site.base_name().as_bytes() => Some(Name::default()),
            name => Name::parse(name),
        }
    }

    /// Refuses a list whose paths all start from another folder, before anything is read.
    pub fn check_origin(&self, files: &[Listed]) -> Result<(), Error> {
        let sample = &files[..files.len().min(SAMPLE)];
        if sample.iter().any(|file| file.name.trim_ascii().is_empty() || self.finds(&file.name)) {
            return Ok(());
        }
        let finds_any = |change: &dyn Fn(&[u8]) -> Vec<u8>| {
            sample.iter().any(|file| self.finds(&change(&file.name)))
        };
        let first = &files[0].name;
        let shared =
            |file: &Listed| first.iter().zip(&file.name).take_while(|(a, b)| a == b).count();
        let common = &first[..files.iter().map(shared).min().unwrap_or(0)];
        let ends = memchr::memchr2_iter(b'/', b'\\', common).map(|slash| slash + 1);
        let surplus = ends.take(100).find(|&end| finds_any(&|name| name[end..].into()));

        let has_drive = |file: &Listed| {
            let name = file.name.strip_prefix(br"\\?\").unwrap_or(&file.name);
            matches!(name, [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic())
        };
        let drive = files.iter().all(has_drive).then_some("a drive letter");
        let why = match (surplus.map(|end| &common[..end]), drive) {
            (Some(start), drive) => {
                let folder = &start[..start.len() - 1];
                let is_own = folder.strip_prefix(b"./").unwrap_or(folder)
                    == self.run.site.base_name().as_bytes();
                let what = drive.or(is_own.then_some("the tree's own name"));
                let what = what.map(|what| format!("{what}, as ")).unwrap_or_default();
                format!(
                    "each begins with {what}{}; the files are there without that",
                    Escaped::for_people(start)
                )
            }
            (None, Some(drive)) => {
                format!("each begins with {drive}; make them relative to the tree")
            }
            (None, None) => {
                let folders = folder_of(self.list).ancestors().take(2);
                let mut folders = folders.filter_map(|folder| self.run.site.name_of(folder));
                match folders.find(|folder| finds_any(&|name| folder.join(name).as_bytes().into()))
                {
                    Some(folder) => {
                        format!("they start from its folder {folder}; put that before each")
                    }
                    None => return Ok(()),
                }
            }
        };
        let list = printable(self.list);
        Err(ErrorKind::BadList
            .because(format!("the paths in the list {list} are not inside the tree: {why}")))
    }
}

/// RFC 8493, section 2.1.3.
fn without_bagit_escapes(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    loop {
        let (byte, rest) = match text {
            [b'%', b'0', b'a' | b'A', rest @ ..] => (b'\n', rest),
            [b'%', b'0', b'd' | b'D', rest @ ..] => (b'\r', rest),
            [b'%', b'2', b'5', rest @ ..] => (b'%', rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return plain,
        };
        plain.push(byte);
        text = rest;
    }
}
