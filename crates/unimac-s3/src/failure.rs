//! Why a request failed, as a value to act on and as words for people.
//!
//! The messages of `object_store` quote the store's whole answer, which can repeat a session token.
//! None of them is shown.

use std::error::Error;
use std::{fmt, io, iter};

use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use unimac_files::internal::Trouble;
use unimac_files::printable;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Refused(Refusal),
    #[error("cannot reach {host}: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("the store did not answer: {0}")]
    Unanswered(String),
    #[error("the store's answer broke off: {0}")]
    BrokenOff(String),
    #[error("the object is not the one that was expected")]
    Outdated,
    /// S3 has dropped the parts of an upload, which must begin again.
    #[error("another request for this object has voided its upload; run again to send it anew")]
    Voided,
    #[error("{0}")]
    Other(String),
}

/// An answer that is no success.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    /// Empty if the answer has no body, as that to HEAD.
    code: String,
    message: String,
    region: Option<String>,
}

impl Refusal {
    pub fn new(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let told: Self = quick_xml::de::from_reader(body).unwrap_or_default();
        let region = headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        Self { status, region: region.map(Into::into).or(told.region), ..told }
    }

    /// Whether the same request may succeed later.
    pub fn may_pass(&self) -> bool {
        // 507 is a store that is full.
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504 | 508..)
            || self.code == "RequestTimeout"
            || self.is_conflict()
    }

    /// A conditional write has met another request for its key.
    pub fn is_conflict(&self) -> bool {
        self.code == "ConditionalRequestConflict"
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, code, message, region } = self;
        let is_misplaced = status.is_redirection() || code == "AuthorizationHeaderMalformed";
        match (code.as_str(), region) {
            (_, Some(region)) if is_misplaced => {
                write!(f, "the bucket is in another region; set AWS_REGION={}", printable(region))
            }
            ("InvalidObjectState", _) => f.write_str("it is in cold storage; restore it first"),
            ("ExpiredToken", _) => f.write_str(
                "the credentials have expired; a profile with a credential_process renews them",
            ),
            ("NoSuchBucket", _) => f.write_str("there is no such bucket"),
            ("InvalidAccessKeyId", _) => {
                f.write_str("the store does not know AWS_ACCESS_KEY_ID, or the profile's key")
            }
            ("SignatureDoesNotMatch", _) => f.write_str(
                "the store refuses the signature; check AWS_SECRET_ACCESS_KEY, or the profile",
            ),
            ("", _) => write!(f, "the store answers {status}"),
            _ => write!(f, "the store answers {}: {}", printable(code), printable(message)),
        }
    }
}

impl Failure {
    fn status(&self) -> Option<u16> {
        if let Self::Refused(refusal) = self { Some(refusal.status.as_u16()) } else { None }
    }

    /// There is no such object, in a bucket that is not known to be missing.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Refused(Refusal { status: StatusCode::NOT_FOUND, code, .. })
            if matches!(code.as_str(), "" | "NoSuchKey"))
    }

    /// The object is not the version that the request named.
    pub fn is_outdated(&self) -> bool {
        matches!(self, Self::Outdated)
            || self.is_absent()
            || matches!(self.status(), Some(412 | 416))
    }

    /// Whether any other request would fail as well.
    fn is_of_the_store(&self) -> bool {
        let codes = [
            "ExpiredToken",
            "InvalidAccessKeyId",
            "InvalidToken",
            "NoSuchBucket",
            "SignatureDoesNotMatch",
        ];
        matches!(self, Self::Unreachable { .. })
            || matches!(self, Self::Refused(it) if codes.contains(&&*it.code))
    }

    /// The error for a request that needs an object's bytes. A store that fails each time at the same
    /// object, while it says that it has it, has lost some of them.
    pub fn of_reading(self) -> io::Error {
        let is_lost = matches!(self, Self::BrokenOff(_)) || self.status() == Some(500);
        if is_lost { Trouble::Broken.error(self) } else { self.into() }
    }

    pub fn is_denied(&self) -> bool {
        matches!(self.status(), Some(401 | 403))
    }

    pub fn is_unsupported(&self) -> bool {
        self.status() == Some(501)
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let ours = causes(&error).find_map(|cause| cause.downcast_ref::<Self>());
        ours.cloned().unwrap_or_else(|| Self::Other(root_cause(&error)))
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        let trouble = match &failure {
            Failure::Voided => return Self::new(io::ErrorKind::ResourceBusy, failure),
            failure if failure.is_absent() => Trouble::Absent,
            failure if failure.is_of_the_store() => Trouble::Away,
            failure if failure.is_denied() => Trouble::Denied,
            failure if failure.is_unsupported() => Trouble::Unsupported,
            failure if failure.status() == Some(507) => Trouble::Full,
            _ => Trouble::Other,
        };
        trouble.error(failure)
    }
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// The words of the innermost error, on one line.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    printable(&causes(error).last().unwrap_or(error).to_string()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(status: u16, fields: &str) -> Refusal {
        let body = format!("<?xml version=\"1.0\"?>\n<Error>{fields}</Error>");
        Refusal::new(status.try_into().unwrap(), &HeaderMap::new(), body.as_bytes())
    }

    #[test]
    fn only_the_code_and_the_message_are_repeated() {
        let fields = "<Code>InvalidToken</Code><Message>a\nb</Message><Token-0>hush</Token-0>";
        assert_eq!(refusal(400, fields).to_string(), "the store answers InvalidToken: a%0Ab");
        assert_eq!(refusal(502, "<p>hush").to_string(), "the store answers 502 Bad Gateway");
    }

    #[test]
    fn the_wrong_region_names_the_right_one() {
        let fields = "<Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region>";
        assert!(refusal(400, fields).to_string().ends_with("set AWS_REGION=eu-west-1"));
    }

    #[test]
    fn a_missing_bucket_is_no_missing_object() {
        assert!(Failure::Refused(refusal(404, "<Code>NoSuchKey</Code>")).is_absent());
        assert!(!Failure::Refused(refusal(404, "<Code>NoSuchBucket</Code>")).is_absent());
    }
}
