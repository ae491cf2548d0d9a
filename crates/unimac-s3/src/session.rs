//! The client of a bucket, and the threads that serve its connections.

use std::sync::{Arc, Mutex, PoisonError};
use std::{io, mem, process, thread};

use http::HeaderMap;
use object_store::ClientOptions;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use tokio::runtime::{self, Runtime};
use tokio::sync::Semaphore;

use crate::failure::Failure;
use crate::settings::Settings;
use crate::signer::Signer;
use crate::transport::Transport;
use crate::upload::Conditions;

/// They only move bytes and do TLS. The engine's own threads do the tagging.
const MOST_THREADS: usize = 8;
/// A few long downloads fill any line. More would only starve each other, and each has buffers.
const LONG_DOWNLOADS: usize = 16;
/// The bytes that uploads may hold together.
pub const UPLOAD_MEMORY: u32 = 96 << 20;

/// A bucket, with a session from its first use on.
pub struct Bucket {
    profile: Option<String>,
    name: String,
    /// With the id of the process that began it.
    session: Mutex<Option<(u32, Arc<Session>)>>,
}

impl Bucket {
    pub fn new((profile, name): (Option<&str>, &str)) -> Self {
        Self { profile: profile.map(Into::into), name: name.into(), session: Mutex::default() }
    }

    pub fn session(&self) -> io::Result<Arc<Session>> {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        disown_if_forked(&mut session);
        let (_, session) = match &mut *session {
            Some(session) => session,
            none => none.insert((process::id(), Arc::new(Session::new(self)?))),
        };
        Ok(session.clone())
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        disown_if_forked(self.session.get_mut().unwrap_or_else(PoisonError::into_inner));
    }
}

/// A child of `fork` has none of the session's threads, and its sockets are the parent's too. So it
/// may neither use the session nor shut it down.
fn disown_if_forked(session: &mut Option<(u32, Arc<Session>)>) {
    mem::forget(session.take_if(|(owner, _)| *owner != process::id()));
}

pub struct Session {
    pub client: AmazonS3,
    pub long_downloads: Semaphore,
    /// A permit for each byte.
    pub upload_memory: Arc<Semaphore>,
    pub conditions: Conditions,
    /// Keys that are equal under Unicode's NFC name one object.
    pub normalises_keys: bool,
    pub runtime: Runtime,
    builder: AmazonS3Builder,
}

impl Session {
    fn new(bucket: &Bucket) -> io::Result<Self> {
        let Settings { builder, signing, trust, normalises_keys } =
            Settings::from_environment(bucket.profile.as_deref(), &bucket.name)?;
        let transport = Transport::new(&trust)?;
        // Requests for credentials go unsigned, so they have a client of their own.
        let unsigned = builder.clone().with_http_connector(transport.clone()).build();
        let credentials = unsigned.map_err(Failure::from)?.credentials().clone();
        let signer = signing.map(|signing| Signer { signing, credentials: credentials.clone() });
        let builder = builder
            .with_credentials(credentials)
            .with_skip_signature(true)
            .with_http_connector(transport.for_store(signer));
        let threads = thread::available_parallelism().map_or(1, |n| n.get().min(MOST_THREADS));
        Ok(Self {
            client: builder.clone().build().map_err(Failure::from)?,
            long_downloads: Semaphore::new(LONG_DOWNLOADS),
            upload_memory: Arc::new(Semaphore::new(UPLOAD_MEMORY as usize)),
            conditions: Conditions::default(),
            normalises_keys,
            runtime: runtime::Builder::new_multi_thread()
                .worker_threads(threads)
                .thread_name("unimac-s3")
                .enable_all()
                .build()?,
            builder,
        })
    }

    /// Blocks this thread until a request is done.
    pub fn wait<T>(
        &self,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Failure> {
        Ok(self.runtime.block_on(request)?)
    }

    /// A client on the same connections that adds `headers` to each request.
    pub fn client_with(&self, headers: HeaderMap) -> Result<AmazonS3, Failure> {
        let options = ClientOptions::new().with_default_headers(headers);
        Ok(self.builder.clone().with_client_options(options).build()?)
    }
}
