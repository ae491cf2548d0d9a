//! HTTP for `object_store`, which makes the requests and repeats them.
//!
//! Its own transport needs a process-wide choice of cryptography, limits the time of a whole
//! download, and leaves no way to tell one refusal from another.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use http::{HeaderMap, HeaderValue, Method, Response};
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
use crate::settings::{PATIENCE, Trust};
use crate::signer::{Signer, add_checksum};

const CONNECTING: Duration = Duration::from_secs(10);
/// A store that says nothing for so long is asked again.
const SILENCE: Duration = Duration::from_secs(60);
/// In bytes a second. A request gets that much more time for its body.
const SLOWEST_UPLOAD: u64 = 8 << 10;
/// Of an answer that is no object. A page of 1,000 keys, all escaped, has less than half of this.
const LONGEST_DOCUMENT: usize = 16 << 20;

/// On a request for a listing, asks for the answer as it came, with its keys URL-encoded; on the
/// response, holds it. `object_store` gets an empty listing instead.
#[derive(Clone, Default)]
pub struct Verbatim(pub Bytes);

#[derive(Clone, Debug)]
pub struct Transport {
    client: reqwest::Client,
    signer: Option<Arc<Signer>>,
    contact: Arc<Mutex<Contact>>,
}

/// How the requests to one server have fared.
#[derive(Debug, Default)]
struct Contact {
    has_answered: bool,
    /// Since when all of them have failed in ways that may pass.
    failing_since: Option<Instant>,
}

impl Contact {
    /// Says whether the request is worth repeating.
    fn note(&mut self, failure: Option<&Failure>, now: Instant) -> bool {
        self.has_answered |=
            !matches!(failure, Some(Failure::Unreachable { .. } | Failure::Other(_)));
        let may_pass = match failure {
            None | Some(Failure::Other(_) | Failure::Voided) => false,
            Some(Failure::Refused(refusal)) => refusal.may_pass(),
            // A store that has never been reached is taken for a wrong address.
            Some(_) => self.has_answered,
        };
        self.failing_since = may_pass.then(|| self.failing_since.unwrap_or(now));
        // A store that is down is waited for once, and not for each of a million files.
        self.failing_since.is_some_and(|since| now - since < PATIENCE)
    }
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
        Ok(Self { client, signer: None, contact: Arc::default() })
    }

    /// On the same connections.
    pub fn for_store(self, signer: Option<Signer>) -> Self {
        Self { signer: signer.map(Arc::new), contact: Arc::default(), ..self }
    }

    fn contact(&self) -> MutexGuard<'_, Contact> {
        self.contact.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn exchange(&self, mut request: HttpRequest) -> Result<HttpResponse, Failure> {
        let is_listing = request.extensions().get::<Verbatim>().is_some();
        let is_download = request.method() == Method::GET && !is_listing;
        let may_complete = request.method() == Method::POST;
        if is_listing {
            // XML cannot hold every character that a key can.
            let uri = format!("{}&encoding-type=url", request.uri()).parse();
            *request.uri_mut() = uri.map_err(|error| Failure::Other(root_cause(&error)))?;
        }
        add_checksum(&mut request).await;
        if let Some(signer) = &self.signer {
            signer.sign(&mut request).await?;
        }
        let (mut head, body) = self.send_for_stored_bytes(request).await?.into_parts();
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
            let refusal = Refusal::new(head.status, &head.headers, &text);
            let is_void = may_complete && refusal.is_conflict();
            return Err(if is_void { Failure::Voided } else { Failure::Refused(refusal) });
        } else if is_listing {
            head.extensions.insert(Verbatim(text));
            text = "<ListBucketResult/>".into();
        }
        Ok(Response::from_parts(head, text.into()))
    }

    /// Google unpacks an object that is stored as gzip, unless the request accepts gzip. To say so
    /// always would invite other servers to pack what is not. Google rewrites that header, so it must
    /// not be signed.
    async fn send_for_stored_bytes(
        &self,
        mut request: HttpRequest,
    ) -> Result<HttpResponse, Failure> {
        let is_unpacked = |answer: &HttpResponse| {
            let is_gzip =
                |headers: &HeaderMap, name| headers.get(name).is_some_and(|v| v == "gzip");
            answer.status().is_success()
                && is_gzip(answer.headers(), "x-goog-stored-content-encoding")
                && !is_gzip(answer.headers(), CONTENT_ENCODING.as_str())
        };
        let answer = self.send(request.clone()).await?;
        if !request.method().is_safe() || !is_unpacked(&answer) {
            return Ok(answer);
        }
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        let answer = Some(self.send(request).await?).filter(|answer| !is_unpacked(answer));
        answer.ok_or_else(|| Failure::Other("the store gives it out only unpacked".into()))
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
        let result = self.exchange(request).await;
        let may_pass = self.contact().note(result.as_ref().err(), Instant::now());
        result.map_err(|failure| {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_is_down_is_waited_for_once() {
        let down = Failure::Unreachable { host: String::new(), cause: String::new() };
        let (mut contact, start) = (Contact::default(), Instant::now());
        let mut repeats =
            |failure, seconds| contact.note(failure, start + Duration::from_secs(seconds));
        assert!(!repeats(Some(&down), 0) && !repeats(None, 1));
        assert!(repeats(Some(&down), 2) && repeats(Some(&down), 181));
        assert!(!repeats(Some(&down), 182) && !repeats(Some(&down), 900));
        assert!(!repeats(None, 901) && repeats(Some(&down), 902));
    }
}
