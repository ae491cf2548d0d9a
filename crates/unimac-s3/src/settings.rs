//! What the environment says about the store.

use std::io;
use std::path::PathBuf;

use object_store::RetryConfig;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use crate::address::invalid;

const INSTANCE_CREDENTIALS: &str = "UNIMAC_S3_INSTANCE_CREDENTIALS";

/// The variables that hold the address of a store, or of who hands out credentials for it, and
/// whether that is always asked without TLS.
const ADDRESSES: [(&str, bool); 6] = [
    ("AWS_ENDPOINT", false),
    ("AWS_ENDPOINT_URL", false),
    ("AWS_ENDPOINT_URL_S3", false),
    ("AWS_ENDPOINT_URL_STS", false),
    ("AWS_METADATA_ENDPOINT", true),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", true),
];

/// The variables that go into a header or a URL, where `object_store` panics on an odd character.
const WORDS: [&str; 3] =
    ["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"];

/// The variables that are passed on unchecked.
const OTHERS: [&str; 13] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST",
    "AWS_REQUEST_PAYER",
    "AWS_CHECKSUM_ALGORITHM",
    "AWS_SERVER_SIDE_ENCRYPTION",
    "AWS_SSE_KMS_KEY_ID",
    "AWS_SSE_BUCKET_KEY_ENABLED",
    "AWS_SSE_CUSTOMER_KEY_BASE64",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_UNSIGNED_PAYLOAD",
];

/// It has no `Debug`, because the builder's shows the secret key.
pub struct Settings {
    pub builder: AmazonS3Builder,
    pub trust: Trust,
}

/// Whose certificates are believed.
pub enum Trust {
    /// Nothing is asked over TLS, so the machine need have no certificates.
    Nobody,
    System,
    Bundle(PathBuf),
}

impl Settings {
    pub fn from_environment() -> io::Result<Self> {
        Self::new(|name| Some(std::env::var_os(name)?.to_string_lossy().into()))
    }

    /// No error repeats a value, since any of them may be a secret in the wrong place.
    fn new(lookup: impl Fn(&str) -> Option<String>) -> io::Result<Self> {
        // A file of variables that was saved with CRLF leaves a carriage return on each.
        let get = |name: &str| Some(lookup(name)?.trim().to_owned()).filter(|v| !v.is_empty());
        let must = |name: &str, rule: &str| invalid(&format!("{name} must {rule}"));
        let flag = |name: &str| match get(name).map(|value| value.to_lowercase()).as_deref() {
            None | Some("0" | "false" | "no" | "n" | "off") => Ok(false),
            Some("1" | "true" | "yes" | "y" | "on") => Ok(true),
            Some(_) => Err(must(name, "be true or false")),
        };

        let allows_http = flag("AWS_ALLOW_HTTP")?;
        for (name, is_local) in ADDRESSES {
            match get(name).map(|address| is_https(&address)) {
                Some(None) => return Err(must(name, "be like https://host or https://host:port")),
                Some(Some(false)) if !is_local && !allows_http => {
                    return Err(must(name, "begin with https://, unless AWS_ALLOW_HTTP=true"));
                }
                _ => {}
            }
        }
        let is_odd = |word: String| !word.bytes().all(|byte| byte.is_ascii_graphic());
        if let Some(name) = WORDS.into_iter().find(|name| get(name).is_some_and(is_odd)) {
            return Err(must(name, "be ASCII without spaces"));
        }

        let mut builder = AmazonS3Builder::new().with_disable_bulk_delete(true);
        for name in ADDRESSES.map(|(name, _)| name).into_iter().chain(WORDS).chain(OTHERS) {
            if let Some(value) = get(name) {
                let key = name.to_lowercase().parse().expect("object_store has these settings");
                builder = builder.with_config(key, value);
            }
        }
        if let Some(region) = get("AWS_REGION").or_else(|| get("AWS_DEFAULT_REGION")) {
            if !region.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                return Err(must("AWS_REGION", "be a name like eu-west-1"));
            }
            builder = builder.with_region(region);
        }
        if let Some(attempts) = get("AWS_MAX_ATTEMPTS") {
            let retries = attempts.parse().ok().and_then(|count: usize| count.checked_sub(1));
            let max_retries = retries.ok_or_else(|| must("AWS_MAX_ATTEMPTS", "be 1 or more"))?;
            builder = builder.with_retry(RetryConfig { max_retries, ..Default::default() });
        }

        // Left without keys, `object_store` would ask the cloud's metadata address.
        let has = |key| builder.get_config_value(&key).is_some();
        let asks_for_keys = match (has(Key::AccessKeyId), has(Key::SecretAccessKey)) {
            _ if flag("AWS_SKIP_SIGNATURE")? => {
                builder = builder.with_access_key_id("").with_secret_access_key("");
                builder = builder.with_skip_signature(true);
                false
            }
            (true, true) => false,
            (true, false) => return Err(must("AWS_SECRET_ACCESS_KEY", "be set too")),
            (false, true) => return Err(must("AWS_ACCESS_KEY_ID", "be set too")),
            (false, false) if flag(INSTANCE_CREDENTIALS)? => true,
            (false, false) => {
                return Err(invalid(&format!(
                    "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
                     {INSTANCE_CREDENTIALS}=true to use the role of this cloud machine"
                )));
            }
        };

        let endpoint = [Key::S3Endpoint, Key::Endpoint].map(|key| builder.get_config_value(&key));
        let is_plain =
            endpoint.iter().flatten().next().and_then(|url| is_https(url)) == Some(false);
        let trust = match get("AWS_CA_BUNDLE") {
            _ if is_plain && !asks_for_keys => Trust::Nobody,
            Some(file) => Trust::Bundle(file.into()),
            None => Trust::System,
        };
        Ok(Self { builder, trust })
    }
}

/// `None` unless it is the address of a web server, to which a path can be added.
fn is_https(address: &str) -> Option<bool> {
    let (uri, url) = (address.parse::<http::Uri>().ok()?, address.parse::<reqwest::Url>().ok()?);
    let is_bare = !uri.authority()?.as_str().contains('@') && !address.contains(['?', '#']);
    (is_bare && matches!(url.scheme(), "http" | "https")).then(|| url.scheme() == "https")
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [(&str, &str); 2] =
        [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "hush")];

    fn read(variables: &[(&str, &str)]) -> Result<Settings, String> {
        let lookup = |name: &str| Some(variables.iter().rfind(|v| v.0 == name)?.1.into());
        Settings::new(lookup).map_err(|error| error.to_string())
    }

    #[test]
    fn a_role_is_used_only_on_request() {
        let container = ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/role");
        for variables in [&[][..], &[container], &[(INSTANCE_CREDENTIALS, "0")], &[(KEYS[0].0, "")]]
        {
            assert!(read(variables).err().unwrap().starts_with("no credentials"));
        }
        assert!(read(&[(INSTANCE_CREDENTIALS, "1")]).is_ok());
        assert!(read(&[KEYS[0], (INSTANCE_CREDENTIALS, "1")]).is_err());
        let public = read(&[("AWS_SKIP_SIGNATURE", "true")]).unwrap().builder;
        assert!(public.get_config_value(&Key::AccessKeyId).is_some());
    }

    #[test]
    fn a_bad_value_is_named_and_not_shown() {
        for (name, value) in [
            ("AWS_ENDPOINT_URL", "hush:9000"),
            ("AWS_ENDPOINT_URL", "http://hush"),
            ("AWS_ENDPOINT_URL", "https://id:hush@host"),
            ("AWS_ENDPOINT_URL_S3", "https://host/hush hush"),
            ("AWS_REGION", "hush/1"),
            ("AWS_SESSION_TOKEN", "hush\nhush"),
            ("AWS_ALLOW_HTTP", "hush"),
            ("AWS_MAX_ATTEMPTS", "0"),
        ] {
            let error = read(&[KEYS[0], KEYS[1], (name, value)]).err().unwrap();
            assert!(error.starts_with(name) && !error.contains("hush"), "{error}");
        }
    }

    #[test]
    fn every_variable_is_passed_on_without_its_line_end() {
        let addresses = ADDRESSES.map(|(name, _)| name);
        for name in addresses.into_iter().chain(WORDS).chain(OTHERS) {
            let builder = read(&[KEYS[0], KEYS[1], (name, "https://x\r")]).unwrap().builder;
            let key = name.to_lowercase().parse().unwrap();
            assert_eq!(builder.get_config_value(&key).unwrap(), "https://x", "{name}");
        }
    }
}
