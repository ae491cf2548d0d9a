//! URLs, and the keys that names stand for.

use std::io;

use object_store::path::Path;

const SCHEME: &str = "s3://";
/// Stands for credentials that were written in a URL.
const HIDDEN: &str = "...";
/// S3's limit, in bytes.
const LONGEST_KEY: usize = 1024;

/// A URL in its one spelling. It need not be valid.
#[derive(Clone)]
pub struct Address(String);

impl Address {
    pub fn new(url: &str) -> Self {
        let split = url.split_at_checked(SCHEME.len());
        let Some((_, rest)) = split.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME))
        else {
            return Self(url.into());
        };
        // Some tools take `s3://ID:SECRET@bucket`, and every message would repeat the secret.
        let has_secret = rest.split('/').next().is_some_and(|bucket| bucket.contains(':'));
        Self(match rest.rsplit_once('@').filter(|_| has_secret) {
            Some((_, rest)) => format!("{SCHEME}{HIDDEN}@{rest}"),
            None => format!("{SCHEME}{}", rest.trim_end_matches('/')),
        })
    }

    pub fn url(&self) -> &str {
        &self.0
    }

    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self(format!("{}{suffix}", self.0))
    }

    /// `None` for a whole bucket.
    pub fn parent(&self) -> Option<Self> {
        let (parent, _) = self.0.strip_prefix(SCHEME)?.rsplit_once('/')?;
        Some(Self(format!("{SCHEME}{parent}")))
    }

    fn split(&self) -> (&str, &str) {
        let rest = self.0.strip_prefix(SCHEME).unwrap_or_default();
        rest.split_once('/').unwrap_or((rest, ""))
    }

    /// The profile, if one is named, and the bucket. They are valid if [`key`](Self::key) succeeds.
    pub fn bucket(&self) -> (Option<&str>, &str) {
        let both = self.split().0;
        both.rsplit_once('@').map_or((None, both), |(profile, bucket)| (Some(profile), bucket))
    }

    /// The key or prefix, which is empty for a whole bucket.
    pub fn key(&self) -> io::Result<Path> {
        let ((profile, bucket), key) = (self.bucket(), self.split().1);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        if profile == Some(HIDDEN) {
            Err(invalid("credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not here"))
        } else if profile == Some("") {
            Err(invalid("it names no profile; write s3://profile@bucket"))
        } else if bucket.contains(':') {
            Err(invalid("the bucket comes after s3://; the server goes in AWS_ENDPOINT_URL"))
        } else if bucket.trim_matches('.').is_empty() {
            Err(invalid("it names no bucket; write s3://bucket or s3://bucket/prefix"))
        } else if !bucket.chars().all(is_plain) {
            Err(invalid("a bucket's name has only letters, digits, dots, hyphens and underscores"))
        } else {
            below(&Path::ROOT, key.as_bytes())
        }
    }
}

/// The key of `name` in the tree at `root`: the same bytes, with nothing escaped.
pub fn below(root: &Path, name: &[u8]) -> io::Result<Path> {
    if name.is_empty() {
        return Ok(root.clone());
    }
    let name = str::from_utf8(name).map_err(|_| invalid("S3 holds only names in UTF-8"))?;
    name.split('/').try_for_each(check_component)?;
    let key = prefix(root) + name;
    if key.len() > LONGEST_KEY {
        let len = key.len();
        return Err(invalid(&format!("its key has {len} bytes, and S3 allows {LONGEST_KEY}")));
    }
    Path::parse(key).map_err(io::Error::other)
}

/// Refuses what can stand between two slashes of a key, but not in a request of `object_store`.
pub fn check_component(component: &str) -> io::Result<()> {
    match component {
        "" => Err(invalid("a key with an empty part, as in a//b or /a, is no path")),
        "." | ".." => Err(invalid("a key with . or .. as a part is no path")),
        _ if component.contains(|c: char| c.is_ascii_control()) => {
            Err(invalid("unimac cannot use a key with a control character"))
        }
        _ => Ok(()),
    }
}

/// What the keys in `folder` begin with.
pub fn prefix(folder: &Path) -> String {
    if folder.is_root() { String::new() } else { format!("{folder}/") }
}

pub fn no_object() -> io::Error {
    invalid("that is a bucket, and not an object in it")
}

pub fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_has_one_spelling_and_a_literal_key() {
        for (given, url, key) in [
            ("s3://b", "s3://b", ""),
            ("s3://me@work@b/x@y", "s3://me@work@b/x@y", "x@y"),
            ("S3://b//", "s3://b", ""),
            ("s3://b/x/y/", "s3://b/x/y", "x/y"),
            ("s3://b/50%25 #?:@é", "s3://b/50%25 #?:@é", "50%25 #?:@é"),
        ] {
            let address = Address::new(given);
            assert_eq!((address.url(), address.bucket().1), (url, "b"));
            assert_eq!(address.key().unwrap().as_ref(), key);
        }
    }

    #[test]
    fn a_bad_url_says_what_is_wrong() {
        for (url, why) in [
            ("s3://", "no bucket"),
            ("s3:///x", "no bucket"),
            ("s3://../x", "no bucket"),
            ("s3://@b", "no profile"),
            ("ééé", "no bucket"),
            ("s3://b?x", "only letters"),
            ("s3://host:9000/b", "AWS_ENDPOINT_URL"),
            ("s3://b//x", "empty part"),
            ("s3://b/x/../y", ". or .."),
            ("s3://b/x\ty", "control character"),
        ] {
            let error = Address::new(url).key().unwrap_err().to_string();
            assert!(error.contains(why), "{url}: {error}");
        }
    }

    #[test]
    fn a_secret_in_a_url_is_dropped() {
        let address = Address::new("s3://id:very/secret@b/x");
        assert_eq!(address.url(), "s3://...@b/x");
        assert!(address.key().unwrap_err().to_string().contains("AWS_SECRET_ACCESS_KEY"));
    }

    #[test]
    fn a_key_must_be_short_text() {
        let root = Path::from("top");
        assert!(below(&root, &[b'n'; 1020]).is_ok());
        assert!(below(&root, &[b'n'; 1021]).unwrap_err().to_string().contains("1025 bytes"));
        assert!(below(&root, b"\xff").unwrap_err().to_string().contains("UTF-8"));
    }
}
