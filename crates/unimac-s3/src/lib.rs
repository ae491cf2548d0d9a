//! A bucket as a [`Place`] for the jobs of [`unimac_files`]. `docs/s3.md` says how to set it up, and
//! how a bucket differs from a folder.
//!
//! ```no_run
//! use unimac_files::{MasterKey, tag};
//!
//! let photos = unimac_s3::place("s3://archive/photos");
//! tag(&photos, &MasterKey::generate()?, &Default::default(), &())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The jobs block. In asynchronous code, run them with the like of Tokio's `spawn_blocking`.
//!
//! ```text
//! tree, slot ──▶ listing, download, upload ──▶ session ──┬─▶ settings ──▶ profile, process
//!                                                        └─▶ transport ──▶ signer
//! ```

mod address;
mod download;
mod failure;
mod listing;
mod metadata;
mod process;
mod profile;
mod session;
mod settings;
mod signer;
mod slot;
mod transport;
mod tree;
mod upload;

use std::io;
use std::sync::Arc;

use unimac_files::Place;
use unimac_files::internal::{Slot, Store, Target, remote};

use address::Address;
use session::Bucket;
use tree::Tree;

/// The prefix or the object at `url`, which is `s3://bucket` or `s3://bucket/key`. The key stands as
/// it is, without percent-encoding. `s3://profile@bucket` uses one of AWS's profiles.
///
/// Nothing is checked or sent until a job opens the place. The environment is read then, too.
pub fn place(url: &str) -> Place {
    let address = Address::new(url);
    let bucket = Arc::new(Bucket::new(address.bucket()));
    remote(Arc::new(Location { address, bucket, storage_class: None }))
}

/// The place at `url`, if that is one of S3's. Give it as [`TreeOptions::remotes`](unimac_files::TreeOptions::remotes),
/// so that a job can reach the buckets that a tree is known to have copies in.
pub fn remotes(url: &str) -> Option<Place> {
    url.starts_with("s3://").then(|| place(url))
}

struct Location {
    address: Address,
    bucket: Arc<Bucket>,
    storage_class: Option<String>,
}

impl Location {
    /// Another place in the same bucket.
    fn at(&self, address: Address) -> Self {
        Self { address, bucket: self.bucket.clone(), storage_class: None }
    }
}

impl Store for Location {
    fn url(&self) -> &str {
        self.address.url()
    }

    fn with_suffix(&self, suffix: &str) -> Arc<dyn Store> {
        Arc::new(self.at(self.address.with_suffix(suffix)))
    }

    fn parent(&self) -> Option<Arc<dyn Store>> {
        let storage_class = self.storage_class.clone();
        Some(Arc::new(Self { storage_class, ..self.at(self.address.parent()?) }))
    }

    fn in_storage_class(&self, class: &str) -> Option<Arc<dyn Store>> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let storage_class = Some(class.to_ascii_uppercase());
        let same = Self { storage_class, ..self.at(self.address.clone()) };
        (!class.is_empty() && class.chars().all(is_name)).then(|| Arc::new(same) as _)
    }

    fn tree(&self) -> io::Result<Arc<dyn Target>> {
        let tree = Tree::open(self.bucket.clone(), self.address.key()?)?;
        Ok(Arc::new(tree.in_class(self.storage_class.clone())))
    }

    fn file(&self) -> io::Result<Arc<dyn Target>> {
        let tree = Tree::open_file(self.bucket.clone(), self.address.key()?)?;
        Ok(Arc::new(tree.in_class(self.storage_class.clone())))
    }

    fn slot(&self) -> io::Result<Box<dyn Slot>> {
        Ok(Box::new(slot::Object::find(self.bucket.clone(), self.address.key()?)?))
    }
}
