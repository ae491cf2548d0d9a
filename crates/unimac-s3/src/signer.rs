//! The last touches to a request, and its signature.
//!
//! `object_store` could sign, but then nothing could be added to its requests, and it would repeat a
//! request with credentials that may have expired meanwhile.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Method};
use http_body_util::BodyExt;
use md5::{Digest, Md5};
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::HttpRequest;
use ring::digest::{Context, SHA256};

use crate::failure::Failure;

/// How requests are to be signed.
#[derive(Clone, Debug)]
pub struct Signing {
    pub region: String,
    pub covers_body: bool,
    pub requester_pays: bool,
}

#[derive(Debug)]
pub struct Signer {
    pub signing: Signing,
    pub credentials: AwsCredentialProvider,
}

impl Signer {
    pub async fn sign(&self, request: &mut HttpRequest) -> Result<(), Failure> {
        let Signing { region, covers_body, requester_pays } = &self.signing;
        let mut digest = Context::new(&SHA256);
        if *covers_body {
            for_each_chunk(request, |bytes| digest.update(bytes)).await;
        }
        let credential = self.credentials.get_credential().await;
        let credential = credential.map_err(|e| Failure::Other(Failure::from(e).to_string()))?;
        let authorizer = AwsAuthorizer::new(&credential, "s3", region)
            .with_sign_payload(*covers_body)
            .with_request_payer(*requester_pays);
        Ok(authorizer.try_authorize(request, Some(digest.finish().as_ref()))?)
    }
}

/// A bucket with Object Lock takes no bytes without a checksum. `Content-MD5` is the one that all
/// stores know, and some refuse to be given two.
pub async fn add_checksum(request: &mut HttpRequest) {
    let has = |start| request.headers().keys().any(|name| name.as_str().starts_with(start));
    if request.method() == Method::PUT && !has("x-amz-checksum-") && !has("x-amz-copy-source") {
        let mut digest = Md5::new();
        for_each_chunk(request, |bytes| digest.update(bytes)).await;
        let value = HeaderValue::try_from(BASE64_STANDARD.encode(digest.finalize()));
        request.headers_mut().insert("content-md5", value.expect("Base64 is ASCII"));
    }
}

/// The body is in memory, so a clone is cheap and cannot fail.
async fn for_each_chunk(request: &HttpRequest, mut take: impl FnMut(&[u8])) {
    let mut body = request.body().clone();
    while let Some(Ok(frame)) = body.frame().await {
        frame.data_ref().into_iter().for_each(|bytes| take(bytes));
    }
}
