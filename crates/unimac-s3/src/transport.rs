//! HTTP for `object_store`, which signs the requests and repeats them.
//!
//! Its own transport needs a process-wide choice of cryptography, limits the time of a whole
//! download, and leaves no way to tell one refusal from another.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use http::{Method, Response};
use http_body_util::{BodyExt, Limited, StreamBody};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
    HttpResponseBody, HttpService,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::time::timeout;

use crate::address::invalid;
use crate::failure::{Failure, Refusal, root_cause};
use crate::settings::Trust;

const CONNECTING: Duration = Duration::from_secs(10);
/// A store that says nothing for so long is asked again.
const SILENCE: Duration = Duration::from_secs(60);
/// In bytes a second. A request gets that much more time for its body.
const SLOWEST_UPLOAD: u64 = 8 << 10;
/// Of an answer that is no object. A page of 1,000 keys, all escaped, has less than half of this.
const LONGEST_DOCUMENT: usize = 16 << 20;

/// On a request for a listing, asks for the answer as it came; on the response, holds it.
/// `object_store` gets an empty listing instead.
#[derive(Clone, Default)]
pub struct Verbatim(pub Bytes);

#[derive(Clone, Debug)]
pub struct Transport {
    client: reqwest::Client,
    /// Until there has been an answer, a store that cannot be reached is taken for a wrong address.
    has_answered: Arc<AtomicBool>,
}

impl Transport {
    pub fn new(trust: &Trust) -> io::Result<Self> {
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(tls(trust)?)
            .user_agent(concat!("unimac/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECTING)
            .build();
        let client = client.map_err(|error| io::Error::other(root_cause(&error)))?;
        Ok(Self { client, has_answered: Arc::default() })
    }

    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let is_listing = request.extensions().get::<Verbatim>().is_some();
        let is_download = request.method() == Method::GET && !is_listing;
        let (mut head, body) = self.send(request).await?.into_parts();
        self.has_answered.store(true, Relaxed);
        // `object_store` refuses an object whose metadata is not ASCII, and we need none of that.
        let is_ascii = |(_, value): &(_, &http::HeaderValue)| value.to_str().is_ok();
        if !head.headers.iter().all(|header| is_ascii(&header)) {
            let kept = head.headers.iter().filter(is_ascii);
            head.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        if is_download && head.status.is_success() {
            return Ok(Response::from_parts(head, body));
        }
        // It resumes a download that breaks off, but no other answer. So those are read here.
        let text = Limited::new(body, LONGEST_DOCUMENT).collect().await;
        let mut text = text.map_err(|error| Failure::Unanswered(root_cause(&*error)))?.to_bytes();
        if !head.status.is_success() {
            return Err(Failure::Refused(Refusal::new(head.status, &head.headers, &text)));
        } else if is_listing {
            head.extensions.insert(Verbatim(text));
            text = "<ListBucketResult/>".into();
        }
        Ok(Response::from_parts(head, text.into()))
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let uploading =
            Duration::from_secs(request.body().content_length() as u64 / SLOWEST_UPLOAD);
        let sending =
            async { self.client.execute(request.map(reqwest::Body::wrap).try_into()?).await };
        match timeout(SILENCE + uploading, sending).await {
            Ok(Ok(response)) => Ok(Response::from(response).map(watched)),
            Ok(Err(error)) if error.is_connect() => {
                Err(Failure::Unreachable { host, cause: root_cause(&error) })
            }
            Ok(Err(error)) => Err(Failure::Unanswered(root_cause(&error))),
            Err(_) => Err(Failure::Unanswered("timed out".into())),
        }
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.exchange(request).await.map_err(|failure| {
            let may_pass = match &failure {
                Failure::Refused(refusal) => refusal.may_pass(),
                Failure::Unreachable { .. } => self.has_answered.load(Relaxed),
                _ => true,
            };
            // The first kind is always repeated, which is safe for all that we ask; the second never.
            let kind = if may_pass { HttpErrorKind::Request } else { HttpErrorKind::Unknown };
            HttpError::new(kind, failure)
        })
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

/// A body that may take any time, but not stall.
fn watched(body: reqwest::Body) -> HttpResponseBody {
    let frames = stream::try_unfold(body, |mut body| async move {
        let frame = timeout(SILENCE, body.frame()).await.map_err(|_| "timed out".to_owned())?;
        Ok(frame.transpose().map_err(|error| root_cause(&error))?.map(|frame| (frame, body)))
    });
    let broken = |cause| HttpError::new(HttpErrorKind::Interrupted, Failure::BrokenOff(cause));
    HttpResponseBody::new(StreamBody::new(frames.map_err(broken)))
}

fn tls(trust: &Trust) -> io::Result<ClientConfig> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, as the manual says")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?;
    let mut roots = RootCertStore::empty();
    let config = match trust {
        Trust::System => config.with_platform_verifier().map_err(|error| {
            io::Error::other(format!("{error}; AWS_CA_BUNDLE can name a file of certificates"))
        })?,
        Trust::Bundle(file) => {
            let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
            let unread = |error| invalid(&format!("cannot read AWS_CA_BUNDLE: {error}"));
            let certificates: Vec<_> = certificates.map_err(unread)?;
            if roots.add_parsable_certificates(certificates).0 == 0 {
                return Err(invalid("AWS_CA_BUNDLE holds no certificate in PEM form"));
            }
            config.with_root_certificates(roots)
        }
        Trust::Nobody => config.with_root_certificates(roots),
    };
    Ok(config.with_no_client_auth())
}
