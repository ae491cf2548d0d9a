//! Reading bytes of one version of an object.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use unimac_files::internal::{Attributes, Facts, Fault};

use crate::failure::Failure;
use crate::metadata;
use crate::session::Session;

/// An object's time is that of its upload, which says nothing of the file. Its version is its ETag,
/// without the quotes that some stores leave out of listings.
pub fn facts(size: u64, e_tag: Option<&str>) -> Facts {
    let version = e_tag.unwrap_or_default().trim_matches('"').as_bytes().into();
    Facts { size, version, ..Facts::default() }
}

pub fn facts_of(object: &ObjectMeta) -> Facts {
    facts(object.size, object.e_tag.as_deref())
}

/// The value of `If-Match` for the object that has these `facts`.
pub fn e_tag(facts: &Facts) -> Option<String> {
    let version = str::from_utf8(&facts.version).ok().filter(|version| !version.is_empty())?;
    version.bytes().all(|byte| byte.is_ascii_graphic()).then(|| format!("\"{version}\""))
}

/// The facts of the object at `key`, if there is one.
pub fn head(session: &Session, key: &Path) -> Result<Option<Facts>, Failure> {
    match session.wait(session.client.head(key)) {
        Err(failure) if failure.is_absent() => Ok(None),
        found => Ok(Some(facts_of(&found?))),
    }
}

pub struct Download {
    session: Arc<Session>,
    key: Path,
    facts: Facts,
    left: Range<u64>,
    /// Known from the first answer on.
    pub attributes: Option<Attributes>,
    /// With the offset at which it began.
    body: Option<(BoxStream<'static, object_store::Result<Bytes>>, u64)>,
}

impl Download {
    pub fn new(session: Arc<Session>, key: Path, facts: &Facts, range: Range<u64>) -> Self {
        Self { session, key, facts: facts.clone(), left: range, attributes: None, body: None }
    }

    /// The next bytes as they arrive, or `None` at the end.
    pub fn next(&mut self) -> Result<Option<Bytes>, Fault> {
        while !self.left.is_empty() {
            let Some((body, start)) = &mut self.body else {
                self.request()?;
                continue;
            };
            match self.session.wait(body.try_next()) {
                Ok(Some(bytes)) if bytes.len() as u64 <= self.left.end - self.left.start => {
                    self.left.start += bytes.len() as u64;
                    return Ok(Some(bytes));
                }
                Ok(_) => {
                    return Err(Fault::File(io::Error::other("the store sent a wrong length")));
                }
                // `object_store` resumes only so often, and only for minutes. A file of a terabyte
                // needs more, so any progress earns a new request.
                Err(_) if self.left.start > *start => self.body = None,
                Err(failure) => return Err(fault(failure)),
            }
        }
        Ok(None)
    }

    fn request(&mut self) -> Result<(), Fault> {
        let range = (self.left != (0..self.facts.size)).then(|| self.left.clone());
        let options = GetOptions::new().with_range(range).with_if_match(e_tag(&self.facts));
        let request = self.session.client.get_opts(&self.key, options);
        let answer = self.session.wait(request).map_err(fault)?;
        // Not every store heeds `If-Match`.
        let found = facts_of(&answer.meta);
        let is_comparable = !found.version.is_empty() && !self.facts.version.is_empty();
        if found.size != self.facts.size || is_comparable && found.version != self.facts.version {
            return Err(Fault::Changed);
        }
        self.attributes = Some(metadata::read(&answer.attributes));
        self.body = Some((answer.into_stream(), self.left.start));
        Ok(())
    }
}

fn fault(failure: Failure) -> Fault {
    match failure {
        _ if failure.is_outdated() => Fault::Changed,
        // A store that stops at the same byte each time has lost that part of the object.
        Failure::BrokenOff(_) => Fault::Bytes(failure.of_reading()),
        _ => Fault::File(failure.of_reading()),
    }
}
