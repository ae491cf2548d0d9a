//! Reading a state folder of version 1. Its files are left as they are, and each counts until a
//! record has taken its place.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::Read;
use std::iter::successors;
use std::path::{Path, PathBuf};

use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::{State, digest};
use crate::engine::noticed::{Bad, Badness};
use crate::manifest::{self, GenerationId, Manifest, TreeId};
use crate::model::escape::unescape;
use crate::model::name::Name;
use crate::model::text::Id;
use crate::model::time::Time;
use crate::records::checks::{Checks, Round};
use crate::source::local::sys;
use crate::source::place::Address;

pub const FIRST_LINE: &str = "unimac-state 1\n";
const MAX_LEN: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub struct Released<'a>(&'a State<'a>);

impl State<'_> {
    pub fn released(&self) -> Released<'_> {
        Released(self)
    }

    /// The file of this `kind` that belongs to all of `subject`.
    pub(super) fn file(&self, kind: &str, subject: &[&[u8]]) -> PathBuf {
        self.folder.join("places").join(format!("{}.{kind}", Id(digest(subject))))
    }

    /// It covers the file's name too, so that one file cannot stand in for another.
    pub(super) fn seal(&self, path: &Path) -> Hmac<Sha256> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        self.key.state_seal().chain_update(name).chain_update("\n").chain_update(FIRST_LINE)
    }
}

impl<'a> Released<'a> {
    /// The lines of a file, split at their first spaces, if there is one and it can be believed.
    fn lines(self, kind: &str, subject: &[&[u8]]) -> Option<Vec<(String, String)>> {
        let (path, mut text) = (self.0.file(kind, subject), String::new());
        File::open(&path).ok()?.take(MAX_LEN).read_to_string(&mut text).ok()?;
        let (lines, seal) =
            text.strip_prefix(FIRST_LINE)?.strip_suffix('\n')?.rsplit_once("seal ")?;
        self.0
            .seal(&path)
            .chain_update(lines)
            .verify_slice(&Id::<32>::parse(seal.as_bytes())?.0)
            .ok()?;
        lines.lines().map(|line| line.split_once(' ').map(|(a, b)| (a.into(), b.into()))).collect()
    }

    /// The tree whose manifest was last written at `manifest`.
    pub fn tree_at(self, manifest: &Address) -> Option<TreeId> {
        Id::parse(self.lines("tree", &[&manifest.bytes()])?.first()?.1.as_bytes()).map(TreeId)
    }

    /// Where the disk was mounted that held the folder `copy`.
    pub fn mount_of(self, copy: &Path) -> Option<PathBuf> {
        let lines =
            self.lines("mount", &[copy.as_os_str().as_encoded_bytes(), &self.0.key.id().0])?;
        Some(sys::os_name(&unescape(lines.first()?.1.as_bytes())?).into())
    }

    /// The scrub of `parts`, the pieces that it found bad, and what `accept` had doubts about.
    pub fn checks(self, place: &Address, tree: TreeId, parts: &[Name]) -> Option<Checks> {
        let place = place.bytes();
        let subject = Vec::from_iter(
            [&place[..], &tree.0.0].into_iter().chain(parts.iter().map(Name::as_bytes)),
        );
        let spot = |fields: &str| {
            let (offset, name) = fields.split_once(" /")?;
            Some((Name::parse(&unescape(name.as_bytes())?)?, offset.parse().ok()?))
        };
        let (mut checks, mut round) =
            (Checks::default(), Round { parts: parts.into(), ..Round::default() });
        let files = [self.lines("round", &subject), self.lines("doubts", &[&tree.0.0])];
        for (word, fields) in files.into_iter().flatten().flatten() {
            match (&*word, fields.split_once(' ')) {
                ("ended", _) => round.last_ended = fields.parse().ok(),
                ("next", _) => {
                    round.next = spot(&fields)?;
                    checks.set_round(round.clone());
                }
                ("bad", _) => {
                    let (name, offset) = spot(&fields)?;
                    checks.add_bad(&name, Bad { what: Badness::Damaged, offsets: [offset].into() });
                }
                (_, doubt) => {
                    _ = checks
                        .doubts
                        .insert((doubt?.0.parse().ok()?, Time::parse(doubt?.1.as_bytes())?))
                }
            }
        }
        Some(checks).filter(|checks| *checks != Checks::default())
    }

    /// The good spares of a tree, newest first.
    pub fn spares(self, tree: TreeId) -> impl Iterator<Item = Manifest> + use<'a> {
        let number =
            |path: &PathBuf| path.file_name()?.to_str()?.split_once('-')?.0.parse::<u64>().ok();
        let folder = fs::read_dir(self.0.folder.join("trees").join(tree.to_string()));
        let mut paths =
            Vec::from_iter(folder.into_iter().flatten().flatten().map(|entry| entry.path()));
        paths.sort_by_key(|path| Reverse(number(path)));
        let open = move |path| manifest::open(File::open(path).ok()?, None, self.0.key, &"").ok();
        paths.into_iter().filter_map(open).filter(move |spare| spare.header.tree == Some(tree))
    }

    /// Whether `copy` is an earlier state of `root`, for all that this machine saw of the two. It
    /// has seen nothing unless it wrote `root`.
    pub fn vouches(self, tree: TreeId, copy: GenerationId, root: GenerationId) -> bool {
        let lines = self.lines("lineage", &[&tree.0.0, &self.0.key.id().0]).unwrap_or_default();
        let steps = Vec::from_iter(lines.iter().filter_map(|(_, fields)| {
            let [number, seal, parent] = Vec::from_iter(fields.split(' '))[..] else { return None };
            Some((number, seal, parent))
        }));
        let find = |seal: &str| steps.iter().find(|step| seal.starts_with(step.1));
        let has_forked = find(&copy.seal.to_string()).is_some_and(|own| {
            let mut chain =
                successors(find(&root.seal.to_string()), |step| find(step.2)).take(steps.len());
            chain.any(|step| step.0 == own.0 && step.1 != own.1)
        });
        copy.number < root.number
            && !has_forked
            && self.spares(tree).any(|spare| spare.generation() == root)
    }
}
