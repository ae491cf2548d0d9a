//! Writing an object, whole or not at all.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{io, mem};

use futures_util::future::join_all;
use http::header::{IF_MATCH, IF_NONE_MATCH};
use http::{HeaderMap, HeaderName, HeaderValue};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, GetOptions, MultipartId, ObjectStore, PutOptions, PutPayload,
};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use unimac_files::internal::Facts;

use crate::address::invalid;
use crate::download::{e_tag, head};
use crate::failure::Failure;
use crate::session::{Session, UPLOAD_MEMORY};

/// S3's limits.
const MOST_PARTS: u64 = 10_000;
const LARGEST_PART: u64 = 5 << 30;
const LARGEST_OBJECT: u64 = MOST_PARTS * LARGEST_PART;
/// S3 takes no part under 5 MiB but the last. An object up to this size takes one request.
const SMALLEST_PART: u64 = 8 << 20;

/// How long an upload that is given up waits for the parts that are on their way. It is short,
/// because the user may have pressed Ctrl-C.
const LAST_PARTS: Duration = Duration::from_millis(1500);

/// The metadata in which each upload leaves a random number. If the answer to its last request is
/// lost, repeating that can fail although the object is there, and the number tells.
const MARK: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("unimac-upload"));

/// What an upload may replace.
pub enum Replaces {
    Anything,
    Nothing,
    /// The object with this ETag.
    Version(String),
}

impl Replaces {
    /// The object that has these `facts`, as far as the store gives its objects versions.
    pub fn version(facts: &Facts) -> Self {
        e_tag(facts).map_or(Self::Anything, Self::Version)
    }
}

/// For each condition on a write, how many of its forms the store has turned out not to understand.
#[derive(Default)]
pub struct Conditions {
    if_match: AtomicUsize,
    if_none_match: AtomicUsize,
}

/// If it is dropped unfinished, its parts are removed.
pub struct Upload {
    session: Arc<Session>,
    key: Path,
    /// Its metadata and storage class.
    attributes: Attributes,
    part_size: usize,
    left: u64,
    buffer: Vec<u8>,
    /// The right to fill the buffer. An upload waits for memory only before it begins, and later for
    /// its own parts, so uploads that are fed in turn cannot block each other.
    memory: Option<OwnedSemaphorePermit>,
    id: Option<MultipartId>,
    sending: VecDeque<(JoinHandle<object_store::Result<PartId>>, Option<OwnedSemaphorePermit>)>,
    sent: Vec<PartId>,
}

impl Upload {
    pub fn begin(session: Arc<Session>, key: Path, size: u64) -> io::Result<Self> {
        let part_size = part_size(size)? as usize;
        let memory = session.upload_memory.clone().acquire_many_owned(permits(part_size));
        let memory = session.runtime.block_on(memory).ok();
        let mark =
            format!("{:016x}", getrandom::u64().map_err(|e| io::Error::other(e.to_string()))?);
        let (buffer, id, sending, sent) = Default::default();
        let attributes = Attributes::from_iter([(MARK, mark)]);
        Ok(Self {
            session,
            key,
            attributes,
            part_size,
            left: size,
            buffer,
            memory,
            id,
            sending,
            sent,
        })
    }

    /// They go with the first request, so an upload in parts takes none after its first part.
    pub fn describe(&mut self, attributes: impl IntoIterator<Item = (Attribute, String)>) {
        attributes
            .into_iter()
            .for_each(|(name, value)| _ = self.attributes.insert(name, value.into()));
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> Result<(), Failure> {
        self.left = self.left.checked_sub(bytes.len() as u64).ok_or_else(wrong_size)?;
        while !bytes.is_empty() {
            if self.buffer.len() == self.part_size {
                self.send_part()?;
                self.find_memory()?;
            }
            let room = self.part_size - self.buffer.len();
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            self.buffer.reserve_exact(room);
            self.buffer.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    /// Puts the object in its place. The failure is outdated if something else was there.
    pub fn finish(mut self, replaces: &Replaces) -> Result<(), Failure> {
        if self.left > 0 {
            return Err(wrong_size());
        } else if self.id.is_some() {
            self.send_part()?;
            while !self.sending.is_empty() {
                self.await_part()?;
            }
        }
        let whole = mem::take(&mut self.buffer).into();
        match self.commit_if(&whole, replaces) {
            Err(_) if self.has_arrived() => {}
            result => result?,
        }
        self.id = None;
        Ok(())
    }

    /// Tries each form of the condition, until the store understands one. Ceph and Spaces take an
    /// ETag only without its quotes. Where none will do, the best is to look just beforehand.
    fn commit_if(&self, whole: &PutPayload, replaces: &Replaces) -> Result<(), Failure> {
        let Conditions { if_match, if_none_match } = &self.session.conditions;
        let (name, forms, failed, expected) = match replaces {
            Replaces::Anything => return self.commit(whole, None),
            Replaces::Nothing => (IF_NONE_MATCH, vec!["*"], if_none_match, None),
            Replaces::Version(tag) => {
                (IF_MATCH, vec![tag, tag.trim_matches('"')], if_match, Some(Some(tag.clone())))
            }
        };
        let mut form = failed.load(Relaxed);
        loop {
            if form > 0 && head(&self.session, &self.key)?.as_ref().map(e_tag) != expected {
                return Err(Failure::Outdated);
            }
            // No store is known to answer `If-None-Match` with a false 412.
            let may_be_misread = |failure: &Failure| {
                failure.is_unsupported() || failure.is_outdated() && expected.is_some()
            };
            match self.commit(whole, forms.get(form).map(|&value| (name.clone(), value))) {
                Err(failure) if form < forms.len() && may_be_misread(&failure) => form += 1,
                result => return result.inspect(|()| _ = failed.fetch_max(form, Relaxed)),
            }
        }
    }

    /// Fails if the store does not let us write `key`, and leaves it as it is.
    pub fn rehearse(session: Arc<Session>, key: Path) -> io::Result<()> {
        Ok(Self::begin(session, key, 0)?.id().map(drop)?)
    }

    fn id(&mut self) -> Result<MultipartId, Failure> {
        if let Some(id) = &self.id {
            return Ok(id.clone());
        }
        let request =
            self.session.client.create_multipart_opts(&self.key, self.attributes.clone().into());
        let id = self.session.wait(request)?;
        Ok(self.id.insert(id).clone())
    }

    fn send_part(&mut self) -> Result<(), Failure> {
        let (id, client, key) = (self.id()?, self.session.client.clone(), self.key.clone());
        let (index, part) = (self.sent.len() + self.sending.len(), mem::take(&mut self.buffer));
        let request = async move { client.put_part(&key, &id, index, part.into()).await };
        self.sending.push_back((self.session.runtime.spawn(request), self.memory.take()));
        Ok(())
    }

    /// Takes memory that no other upload wants, or else that of the oldest part.
    fn find_memory(&mut self) -> Result<(), Failure> {
        while self.sending.front().is_some_and(|(request, _)| request.is_finished()) {
            self.await_part()?;
        }
        if self.memory.is_none() {
            let spare = self.session.upload_memory.clone();
            self.memory = spare.try_acquire_many_owned(permits(self.part_size)).ok();
        }
        if self.memory.is_none() { self.await_part() } else { Ok(()) }
    }

    fn await_part(&mut self) -> Result<(), Failure> {
        if let Some((request, memory)) = self.sending.pop_front() {
            self.sent.push(self.session.wait(async { request.await? })?);
            self.memory = memory;
        }
        Ok(())
    }

    /// The last request. `object_store` has no conditions for an upload in parts, so they are headers.
    fn commit(
        &self,
        whole: &PutPayload,
        condition: Option<(HeaderName, &str)>,
    ) -> Result<(), Failure> {
        let Self { session, key, .. } = self;
        let client = match condition {
            None => session.client.clone(),
            Some((name, value)) => {
                let value =
                    HeaderValue::from_str(value).map_err(|e| Failure::Other(e.to_string()))?;
                session.client_with(HeaderMap::from_iter([(name, value)]))?
            }
        };
        let options = PutOptions::from(self.attributes.clone());
        match &self.id {
            Some(id) => session.wait(client.complete_multipart(key, id, self.sent.clone())),
            None => session.wait(client.put_opts(key, whole.clone(), options)),
        }
        .map(drop)
    }

    fn has_arrived(&self) -> bool {
        let request = self.session.client.get_opts(&self.key, GetOptions::new().with_head(true));
        let is_ours = |found: Attributes| found.get(&MARK) == self.attributes.get(&MARK);
        self.session.wait(request).is_ok_and(|answer| is_ours(answer.attributes))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // A part that arrives after the upload is aborted may be kept, and paid for.
        let parts = async {
            let all = join_all(self.sending.iter_mut().map(|(request, _)| request));
            timeout(LAST_PARTS, all).await
        };
        _ = self.session.runtime.block_on(parts);
        self.sending.iter().for_each(|(request, _)| request.abort());
        if let Some(id) = &self.id {
            // Parts that cannot be removed are invisible, and a lifecycle rule can see to them.
            _ = self.session.wait(self.session.client.abort_multipart(&self.key, id));
        }
    }
}

fn wrong_size() -> Failure {
    Failure::Other("its size changed while it was written".into())
}

fn part_size(size: u64) -> io::Result<u64> {
    if size > LARGEST_OBJECT {
        return Err(invalid("it is larger than 48.8 TiB, the limit for an object"));
    }
    Ok(size.div_ceil(MOST_PARTS).next_multiple_of(1 << 20).max(SMALLEST_PART).min(size))
}

/// A part that is larger than all the memory for uploads goes alone.
fn permits(part_size: usize) -> u32 {
    part_size.min(UPLOAD_MEMORY as usize) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_keep_within_the_limits_of_s3() {
        let mut rng = fastrand::Rng::with_seed(3);
        let edges = [1, SMALLEST_PART, SMALLEST_PART * MOST_PARTS, LARGEST_OBJECT - 1];
        let sizes = (0..10_000).map(|_| 1 + (rng.u64(..LARGEST_OBJECT) >> rng.u32(..40)));
        for size in sizes.chain(edges).chain(edges.map(|size| size + 1)) {
            let part = part_size(size).unwrap();
            assert!(size.div_ceil(part) <= MOST_PARTS, "{size}");
            assert!(part == size || (5 << 20..=5 << 30).contains(&part), "{size}");
        }
        assert!(part_size(LARGEST_OBJECT + 1).is_err());
    }
}
