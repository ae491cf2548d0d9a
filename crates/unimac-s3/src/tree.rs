//! A prefix as a tree, or an object as a single file.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use object_store::path::Path;
use object_store::{Attribute, GetOptions, ObjectStore, ObjectStoreExt};
use unicode_normalization::UnicodeNormalization;
use unimac_files::Name;
use unimac_files::internal::{
    Abilities, Attributes, Child, Chunk, Described, Draft, Facts, Fault, Kind, MANIFEST, Over,
    Reader, Source, Take, Target, Trouble, in_the_way,
};

use crate::address::{below, invalid, no_object};
use crate::download::{Download, head};
use crate::failure::Failure;
use crate::session::Bucket;
use crate::upload::{Replaces, Upload};
use crate::{listing, metadata};

/// A small object is all waiting: at 30 ms each, so many readers get 4,000 a second.
const READERS: usize = 128;
/// A read from this size on waits for its turn among the long ones.
const LONG: u64 = 512 << 10;
/// The most that one request copies.
const LARGEST_COPY: u64 = 5 << 30;
const STORAGE_CLASS: HeaderName = HeaderName::from_static("x-amz-storage-class");
/// Amazon's classes whose objects must be restored before they can be read.
const COLD: [&str; 2] = ["GLACIER", "DEEP_ARCHIVE"];

pub struct Tree {
    bucket: Arc<Bucket>,
    root: Path,
    is_folder: bool,
    storage_class: Option<String>,
}

impl Tree {
    /// The root is a file if there is such an object, and no key lies below it.
    pub fn open(bucket: Arc<Bucket>, root: Path) -> io::Result<Self> {
        let session = bucket.session()?;
        // The listing comes first because a refusal of HEAD gives no reason.
        let is_folder = match listing::is_folder(&session, &root) {
            Ok(has_keys) => has_keys || root.is_root() || head(&session, &root)?.is_none(),
            // One may be allowed to read an object and not to list.
            Err(failure) if failure.is_denied() && !root.is_root() => {
                head(&session, &root).ok().flatten().map(|_| false).ok_or(failure)?
            }
            Err(failure) => return Err(failure.into()),
        };
        Ok(Self { bucket, root, is_folder, storage_class: None })
    }

    /// The root is a file, which need not be there yet, unless a key lies below it.
    pub fn open_file(bucket: Arc<Bucket>, root: Path) -> io::Result<Self> {
        let is_folder = root.is_root() || listing::is_folder(&*bucket.session()?, &root)?;
        Ok(Self { bucket, root, is_folder, storage_class: None })
    }

    /// The data that is written from now on gets this `storage_class`.
    pub fn in_class(self, storage_class: Option<String>) -> Self {
        Self { storage_class, ..self }
    }

    fn class_of(&self, name: &Name) -> Option<&str> {
        self.storage_class.as_deref().filter(|_| is_data(name.as_bytes()))
    }

    fn key(&self, name: &Name) -> io::Result<Path> {
        below(&self.root, name.as_bytes())
    }

    /// The key of a file, which a whole bucket cannot be.
    fn object(&self, name: &Name) -> io::Result<Path> {
        Some(self.key(name)?).filter(|key| !key.is_root()).ok_or_else(no_object)
    }
}

/// All but unimac's own records, which every run must be able to read at once.
fn is_data(name: &[u8]) -> bool {
    name != MANIFEST.as_bytes()
        && name.strip_prefix(b".unimac/").is_none_or(|rest| rest.starts_with(b"old/"))
}

impl Source for Tree {
    fn abilities(&self) -> Abilities {
        Abilities {
            readers: READERS,
            max_readers: usize::MAX,
            keeps_entries: false,
            seeks: true,
            prefers_long_reads: true,
            hides_drafts: false,
            cache_caveat: None,
        }
    }

    fn describe(&self, name: &Name) -> io::Result<Described> {
        if self.is_folder && name.as_bytes().is_empty() {
            return Ok((Kind::Dir, None));
        }
        let (session, key) = (self.bucket.session()?, self.key(name)?);
        match head(&session, &key)? {
            Some(facts) => Ok((Kind::File(facts), None)),
            None if listing::is_folder(&session, &key)? => Ok((Kind::Dir, None)),
            None => Err(io::Error::new(io::ErrorKind::NotFound, "there is no such object")),
        }
    }

    fn list(&self, folder: &Name) -> io::Result<Vec<Child>> {
        listing::list(&*self.bucket.session()?, &self.key(folder)?)
    }

    fn reader(&self) -> Box<dyn Reader + '_> {
        Box::new(Objects { tree: self, last: None })
    }
}

struct Objects<'a> {
    tree: &'a Tree,
    /// The metadata that came with the last read.
    last: Option<(Name, Attributes)>,
}

impl Reader for Objects<'_> {
    fn read(
        &mut self,
        name: &Name,
        facts: &Facts,
        range: Range<u64>,
        take: &mut Take<'_>,
    ) -> Result<(), Fault> {
        let session = self.tree.bucket.session().map_err(Fault::File)?;
        let key = self.tree.object(name).map_err(Fault::File)?;
        let is_long = range.end - range.start >= LONG;
        let _turn = is_long.then(|| session.runtime.block_on(session.long_downloads.acquire()));
        if is_long {
            // The run may have been stopped during the wait, and only `take` can tell.
            take(Chunk::Data(&[]))?;
        }
        let mut download = Download::new(session.clone(), key, facts, range);
        while let Some(bytes) = download.next()? {
            take(Chunk::Data(&bytes))?;
        }
        self.last = download.attributes.map(|attributes| (name.clone(), attributes));
        Ok(())
    }

    fn attributes(&mut self, name: &Name) -> io::Result<Attributes> {
        if let Some((_, attributes)) = self.last.as_ref().filter(|(last, _)| last == name) {
            return Ok(*attributes);
        }
        let (session, key) = (self.tree.bucket.session()?, self.tree.object(name)?);
        let request = session.client.get_opts(&key, GetOptions::new().with_head(true));
        Ok(metadata::read(&session.wait(request)?.attributes))
    }
}

impl Target for Tree {
    fn draft(&self, name: &Name, size: u64) -> io::Result<Box<dyn Draft + '_>> {
        let mut upload = Upload::begin(self.bucket.session()?, self.object(name)?, size)?;
        upload.describe(self.class_of(name).map(|class| (Attribute::StorageClass, class.into())));
        Ok(Box::new(Named { upload, name: name.clone() }))
    }

    fn place(&self, draft: &Name, name: &Name) -> io::Result<()> {
        if draft == name { Ok(()) } else { Err(invalid("an object cannot be renamed")) }
    }

    fn rename(&self, from: &Name, to: &Name) -> io::Result<()> {
        self.preserve(from, to).and_then(|()| self.remove(from, false))
    }

    /// A copy on the server. Not every store takes a condition with that, so it looks first.
    fn preserve(&self, name: &Name, to: &Name) -> io::Result<()> {
        let (session, from, key) = (self.bucket.session()?, self.object(name)?, self.object(to)?);
        match head(&session, &from)? {
            None => return Err(Trouble::Absent.error("there is no such object")),
            _ if head(&session, &key)?.is_some() => return Err(in_the_way()),
            Some(facts) if facts.size > LARGEST_COPY => {
                return Err(Trouble::Unsupported.error("it is too large"));
            }
            Some(_) => {}
        }
        let class = self.class_of(to).and_then(|class| HeaderValue::from_str(class).ok());
        let with_class =
            |class| session.client_with(HeaderMap::from_iter([(STORAGE_CLASS, class)]));
        let client = class.map_or_else(|| Ok(session.client.clone()), with_class)?;
        session.wait(client.copy(&from, &key)).map_err(Failure::of_reading)
    }

    /// S3 answers a write only once it is durable.
    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn remove(&self, name: &Name, is_folder: bool) -> io::Result<()> {
        if is_folder {
            return Ok(());
        }
        let session = self.bucket.session()?;
        match session.wait(session.client.delete(&self.object(name)?)) {
            Err(failure) if !failure.is_absent() => Err(failure.into()),
            _ => Ok(()),
        }
    }

    fn merges(&self, _: &Name, a: &[u8], b: &[u8]) -> io::Result<bool> {
        let [a, b] = [a, b].map(String::from_utf8_lossy);
        Ok(self.bucket.session()?.normalises_keys && a.nfc().eq(b.nfc()))
    }

    fn is_cold(&self, name: &Name) -> bool {
        self.class_of(name).is_some_and(|class| COLD.contains(&class))
    }
}

struct Named {
    upload: Upload,
    name: Name,
}

impl Draft for Named {
    fn announce(&mut self, attributes: Attributes) {
        self.upload.describe(metadata::write(attributes));
    }

    fn write(&mut self, chunk: Chunk<'_>) -> io::Result<()> {
        Ok(chunk.slices().try_for_each(|bytes| self.upload.write(bytes))?)
    }

    fn close(mut self: Box<Self>, attributes: Attributes, over: &Over) -> io::Result<Name> {
        self.announce(attributes);
        let replaces = match over {
            Over::Nothing => Replaces::Nothing,
            Over::File(facts) => Replaces::version(facts),
            Over::Anything => Replaces::Anything,
        };
        match self.upload.finish(&replaces) {
            Ok(()) => Ok(self.name),
            Err(failure) if failure.is_outdated() => Err(in_the_way()),
            Err(failure) => Err(failure.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_data_gets_a_storage_class() {
        for name in ["", "a", "a/MANIFEST.unimac", "a/.unimac/place", ".unimac/old/1/a", ".unimacs"]
        {
            assert!(is_data(name.as_bytes()), "{name}");
        }
        for name in [MANIFEST, ".unimac/place", ".unimac/older", ".unimac/history/old/1"] {
            assert!(!is_data(name.as_bytes()), "{name}");
        }
    }
}
