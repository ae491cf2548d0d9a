//! Making the file of one group, and storing it.

use super::code;
use crate::error::{Context, Error};
use crate::key::master::MasterKey;
use crate::key::piece::PieceKey;
use crate::manifest::TreeId;
use crate::records::folder::RecordFolder;
use crate::records::parity::group::{Member, Roster};
use crate::source::Fault;

/// Turns the bytes of members into the file of a group.
pub struct Maker<'a> {
    pub key: &'a MasterKey,
    pub tree: TreeId,
    pub shard_key: &'a PieceKey,
    pub percent: u8,
    pub threads: usize,
}

/// The room that `len` bytes need when they are cut into shards.
pub fn padded(len: usize) -> usize {
    let shape = code::shape(len, 1);
    shape.data * shape.shard
}

impl Maker<'_> {
    /// `buffer` begins with the members, and has room for them to be [`padded`].
    pub fn make(&self, serial: u64, members: Vec<Member>, buffer: &mut [u8]) -> (Roster, Vec<u8>) {
        let len = members.iter().map(|member| member.len as usize).sum();
        let shape = code::shape(len, self.percent);
        let data = &mut buffer[..padded(len)];
        data[len..].fill(0);
        let roster = Roster::new((self.key, self.tree), (serial, self.percent), shape, members);
        let (mut file, recovery) = (vec![0; roster.file_len()], roster.recovery());
        code::encode(shape, data, &mut file[recovery.clone()], self.threads);
        let tags = [data, &file[recovery.clone()]]
            .map(|shards| code::tags(shards, shape, self.shard_key, self.threads));
        let [head, tail] = roster.ends(&tags.concat(), self.key);
        file[..recovery.start].copy_from_slice(&head);
        file[recovery.end..].copy_from_slice(&tail);
        (roster, file)
    }
}

/// Writes the file of a group, and reads it back.
pub fn store(folder: &RecordFolder, roster: &Roster, file: &[u8]) -> Result<(), Error> {
    let (path, target) = (roster.path(), &*folder.target);
    let name = folder.name(&path);
    target.put(&name, &mut &*file, file.len() as u64).cannot("write", folder.shown(&path))?;
    let read_back = || {
        let facts = target.describe(&name)?.0.file().cloned().ok_or(Fault::Changed)?;
        let mut rest = file;
        target.reader().read(&name, &facts, 0..facts.size, &mut |chunk| {
            let compare = |bytes| rest.strip_prefix(bytes).map(|left| rest = left);
            chunk.slices().try_for_each(compare).ok_or_else(|| Fault::File(differs()))
        })?;
        if rest.is_empty() { Ok(()) } else { Err(differs()) }
    };
    let result = if target.is_cold(&name) { Ok(()) } else { read_back() };
    result.inspect_err(|_| _ = folder.remove(&path)).cannot("read back", folder.shown(&path))
}

fn differs() -> std::io::Error {
    std::io::Error::other("it is not what was written")
}
