//! What the environment and AWS's profiles say about the store.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{BackoffConfig, RetryConfig};
use reqwest::Url;
use unimac_files::printable;

use crate::address::invalid;
use crate::process::Process;
use crate::profile::Profile;
use crate::signer::Signing;

/// How long a request is repeated.
pub const PATIENCE: Duration = Duration::from_secs(180);

const INSTANCE_CREDENTIALS: &str = "UNIMAC_S3_INSTANCE_CREDENTIALS";

/// The variables that say who we are. They are taken from one source, never from both.
const CREDENTIALS: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SKIP_SIGNATURE",
    INSTANCE_CREDENTIALS,
];

/// The variables that hold the address of who hands out credentials, and whether that is always
/// asked without TLS.
const ADDRESSES: [(&str, bool); 3] = [
    ("AWS_ENDPOINT_URL_STS", false),
    ("AWS_METADATA_ENDPOINT", true),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", true),
];

/// The variables that go into a header or a URL, where `object_store` panics on an odd character.
const WORDS: [&str; 3] =
    ["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"];

/// The variables that are passed on unchecked.
const OTHERS: [&str; 10] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_CHECKSUM_ALGORITHM",
    "AWS_SERVER_SIDE_ENCRYPTION",
    "AWS_SSE_KMS_KEY_ID",
    "AWS_SSE_BUCKET_KEY_ENABLED",
    "AWS_SSE_CUSTOMER_KEY_BASE64",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
];

/// It has no `Debug`, because the builder's shows the secret key.
pub struct Settings {
    pub builder: AmazonS3Builder,
    /// `None` for a public bucket.
    pub signing: Option<Signing>,
    pub trust: Trust,
    /// Keys that are equal under Unicode's NFC name one object, as in Cloudflare's R2.
    pub normalises_keys: bool,
}

/// Whose certificates are believed.
pub enum Trust {
    /// Nothing is asked over TLS, so the machine need have no certificates.
    Nobody,
    System,
    Bundle(PathBuf),
}

/// The environment, and the profile that applies.
struct Sources<F> {
    environment: F,
    profile: Option<Profile>,
    /// A profile in the URL comes before the environment, so that a run can use two providers.
    profile_first: bool,
    environment_signs_in: bool,
}

/// A setting. No error repeats its text, since that may be a secret in the wrong place.
struct Value {
    name: String,
    text: String,
}

impl Value {
    fn must(&self, rule: &str) -> io::Error {
        invalid(&format!("{} must {rule}", self.name))
    }

    /// The address of a web server, to which a path can be added.
    fn address(&self, allows_http: bool) -> io::Result<Url> {
        let has_no_user =
            |uri: http::Uri| uri.authority().is_some_and(|a| !a.as_str().contains('@'));
        let is_bare = self.text.parse().is_ok_and(has_no_user) && !self.text.contains(['?', '#']);
        match Url::parse(&self.text).ok().filter(|_| is_bare) {
            Some(url) if url.scheme() == "https" || url.scheme() == "http" && allows_http => {
                Ok(url)
            }
            Some(url) if url.scheme() == "http" => {
                Err(self.must("begin with https://, unless AWS_ALLOW_HTTP=true"))
            }
            _ => Err(self.must("be like https://host or https://host:port")),
        }
    }
}

impl<F: Fn(&str) -> Option<String>> Sources<F> {
    fn new(in_url: Option<&str>, environment: F) -> io::Result<Self> {
        let named = in_url.map(Into::into).or_else(|| environment("AWS_PROFILE"));
        let profile_first = in_url.is_some();
        let mut sources =
            Self { environment, profile: None, profile_first, environment_signs_in: true };
        sources.environment_signs_in = !profile_first
            && (sources.get(&CREDENTIALS[..2]).is_some()
                || sources.flag("AWS_SKIP_SIGNATURE")?
                || sources.flag(INSTANCE_CREDENTIALS)?);
        sources.profile = match named {
            None if sources.environment_signs_in => None,
            None => Profile::find("default", &sources.environment)?,
            Some(name) => Some(Profile::find(&name, &sources.environment)?.ok_or_else(|| {
                let name = printable(&name);
                invalid(&format!("AWS's config and credentials files have no profile {name}"))
            })?),
        };
        Ok(sources)
    }

    /// One setting, which has all these `names`.
    fn get(&self, names: &[&str]) -> Option<Value> {
        let variable = |&name: &&str| Some((name.to_owned(), (self.environment)(name)?));
        let in_environment = names.iter().find_map(variable);
        let in_profile = names.iter().find_map(|name| self.profile.as_ref()?.get(name));
        let (name, text) = match CREDENTIALS.contains(&names[0]) {
            true if self.environment_signs_in => in_environment,
            true => in_profile,
            false if self.profile_first => in_profile.or(in_environment),
            false => in_environment.or(in_profile),
        }?;
        Some(Value { name, text })
    }

    fn flag(&self, name: &str) -> io::Result<bool> {
        let Some(value) = self.get(&[name]) else { return Ok(false) };
        match value.text.to_lowercase().as_str() {
            "0" | "false" | "no" | "n" | "off" => Ok(false),
            "1" | "true" | "yes" | "y" | "on" => Ok(true),
            _ => Err(value.must("be true or false")),
        }
    }

    fn passed_on(&self, allows_http: bool) -> io::Result<AmazonS3Builder> {
        for (name, is_local) in ADDRESSES {
            self.get(&[name]).map(|value| value.address(allows_http || is_local)).transpose()?;
        }
        let mut words = WORDS.into_iter().filter_map(|name| self.get(&[name]));
        if let Some(odd) = words.find(|word| !word.text.bytes().all(|b| b.is_ascii_graphic())) {
            return Err(odd.must("be ASCII without spaces"));
        }
        let mut builder = AmazonS3Builder::new();
        for name in ADDRESSES.map(|(name, _)| name).into_iter().chain(WORDS).chain(OTHERS) {
            if let Some(value) = self.get(&[name]) {
                let key = name.to_lowercase().parse().expect("object_store has these settings");
                builder = builder.with_config(key, value.text);
            }
        }
        Ok(builder)
    }

    fn region(&self) -> io::Result<String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        match self.get(&["AWS_REGION", "AWS_DEFAULT_REGION"]) {
            None => Ok("us-east-1".into()),
            Some(region) if region.text.chars().all(is_plain) => Ok(region.text),
            Some(region) => Err(region.must("be a name like eu-west-1")),
        }
    }

    fn retry(&self) -> io::Result<RetryConfig> {
        let max_retries = self.get(&["AWS_MAX_ATTEMPTS"]).map_or(Ok(usize::MAX), |attempts| {
            let retries = attempts.text.parse().ok().and_then(|count: usize| count.checked_sub(1));
            retries.ok_or_else(|| attempts.must("be 1 or more"))
        })?;
        // A pause is drawn from below `base` times the last. With less than e, they do not grow.
        let backoff = BackoffConfig { base: 4.0, ..Default::default() };
        Ok(RetryConfig { backoff, max_retries, retry_timeout: PATIENCE })
    }

    /// Left without credentials, `object_store` would ask the cloud's metadata address.
    fn sign_in(&self, builder: AmazonS3Builder) -> io::Result<AmazonS3Builder> {
        let profile = self.profile.as_ref().filter(|_| !self.environment_signs_in);
        if let Some(command) = profile.map_or(Ok(None), Profile::process)? {
            return Ok(builder.with_credentials(Arc::new(Process::new(command))));
        } else if self.flag("AWS_SKIP_SIGNATURE")? {
            return Ok(builder.with_access_key_id("").with_secret_access_key(""));
        }
        let has = |key| builder.get_config_value(&key).is_some();
        let why = match (has(Key::AccessKeyId), has(Key::SecretAccessKey), profile) {
            (true, true, _) => return Ok(builder),
            (false, false, _) if self.flag(INSTANCE_CREDENTIALS)? => return Ok(builder),
            (_, _, Some(profile)) => format!(
                "no credentials: give {profile} aws_access_key_id and aws_secret_access_key, or a \
                 credential_process"
            ),
            (true, false, _) => "AWS_SECRET_ACCESS_KEY must be set too".into(),
            (false, true, _) => "AWS_ACCESS_KEY_ID must be set too".into(),
            (false, false, _) => format!(
                "no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, \
                 or {INSTANCE_CREDENTIALS}=true to use the role of this cloud machine"
            ),
        };
        Err(invalid(&why))
    }
}

impl Settings {
    /// `profile` is the one in the URL.
    pub fn from_environment(profile: Option<&str>, bucket: &str) -> io::Result<Self> {
        Self::new(profile, bucket, |name| Some(std::env::var_os(name)?.to_string_lossy().into()))
    }

    fn new(
        profile: Option<&str>,
        bucket: &str,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> io::Result<Self> {
        // A file of variables that was saved with CRLF leaves a carriage return on each.
        let variable = |name: &str| Some(lookup(name)?.trim().to_owned()).filter(|v| !v.is_empty());
        let sources = Sources::new(profile, variable)?;
        let (allows_http, region) = (sources.flag("AWS_ALLOW_HTTP")?, sources.region()?);
        let endpoint = sources.get(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        let endpoint = endpoint.map(|value| value.address(allows_http)).transpose()?;
        let in_host = sources.flag("AWS_VIRTUAL_HOSTED_STYLE_REQUEST")?;

        let mut builder = sources
            .sign_in(sources.passed_on(allows_http)?)?
            .with_bucket_name(bucket)
            .with_region(&region)
            .with_retry(sources.retry()?)
            .with_disable_bulk_delete(true)
            .with_virtual_hosted_style_request(in_host);
        if let Some(endpoint) = &endpoint {
            let hosted = virtual_host(endpoint, bucket).filter(|_| in_host);
            builder = builder
                .with_virtual_hosted_style_request(hosted.is_some())
                .with_endpoint(hosted.as_ref().unwrap_or(endpoint).as_str().trim_end_matches('/'));
        }

        let signing = Signing {
            region,
            covers_body: !sources.flag("AWS_UNSIGNED_PAYLOAD")?,
            requester_pays: sources.flag("AWS_REQUEST_PAYER").or_else(|error| {
                let value = sources.get(&["AWS_REQUEST_PAYER"]);
                value
                    .filter(|v| v.text.eq_ignore_ascii_case("requester"))
                    .map(|_| true)
                    .ok_or(error)
            })?,
        };
        let is_plain = endpoint.as_ref().is_some_and(|url| url.scheme() == "http");
        let trust = match sources.get(&["AWS_CA_BUNDLE"]) {
            _ if is_plain && !sources.flag(INSTANCE_CREDENTIALS)? => Trust::Nobody,
            Some(file) => Trust::Bundle(file.text.into()),
            None => Trust::System,
        };
        let host = endpoint.as_ref().and_then(Url::domain).unwrap_or_default();
        Ok(Self {
            builder,
            signing: (!sources.flag("AWS_SKIP_SIGNATURE")?).then_some(signing),
            trust,
            normalises_keys: host.ends_with(".r2.cloudflarestorage.com"),
        })
    }
}

/// `endpoint` with the bucket's name before its host's, unless it is there already. `None` if there
/// can be no such host, and the name must go in the path.
fn virtual_host(endpoint: &Url, bucket: &str) -> Option<Url> {
    let host = endpoint.domain()?;
    let mut url = endpoint.clone();
    if !host.starts_with(&format!("{bucket}.")) {
        url.set_host(Some(&format!("{bucket}.{host}"))).ok()?;
    }
    (!bucket.contains(|c: char| c == '_' || c.is_ascii_uppercase())).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [(&str, &str); 2] =
        [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "hush")];

    fn read_as(profile: Option<&str>, variables: &[(&str, &str)]) -> Result<Settings, String> {
        let lookup = |name: &str| Some(variables.iter().rfind(|v| v.0 == name)?.1.into());
        Settings::new(profile, "b", lookup).map_err(|error| error.to_string())
    }

    fn read(variables: &[(&str, &str)]) -> Result<Settings, String> {
        read_as(None, variables)
    }

    fn shown<const N: usize>(settings: Settings, keys: [Key; N]) -> String {
        keys.map(|key| settings.builder.get_config_value(&key).unwrap_or("-".into())).join(" ")
    }

    #[test]
    fn the_bucket_is_always_in_the_host_or_in_the_path() {
        for (endpoint, expected) in [
            ("https://s3.test:9000/", "https://b.s3.test:9000 true"),
            ("https://b.s3.test", "https://b.s3.test true"),
            ("https://other.s3.test", "https://b.other.s3.test true"),
            ("https://127.0.0.1:9000", "https://127.0.0.1:9000 false"),
            ("https://[::1]", "https://[::1] false"),
        ] {
            let style = ("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "true");
            let settings =
                read(&[KEYS[0], KEYS[1], style, ("AWS_ENDPOINT_URL", endpoint)]).unwrap();
            assert_eq!(shown(settings, [Key::Endpoint, Key::VirtualHostedStyleRequest]), expected);
        }
    }

    #[test]
    fn r2_is_known_by_its_address() {
        let merges =
            |url| read(&[KEYS[0], KEYS[1], ("AWS_ENDPOINT_URL", url)]).unwrap().normalises_keys;
        assert!(merges("https://0a1b.eu.r2.cloudflarestorage.com") && !merges("https://r2.test"));
    }

    #[test]
    fn profiles_and_variables_have_an_order() {
        let home = tempfile::tempdir().unwrap();
        let write = |name, text: &str| {
            let path = home.path().join(".aws").join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        };
        write(
            "config",
            "[default]\nregion = home\n# A comment\n\
             [profile  B2] ; another\nREGION=far\nendpoint_url = https://all.test\nservices = own\n\
             s3 =\n  addressing_style = virtual\naws_access_key_id = outdated\n\
             [services own]\ns3 =\n\tendpoint_url = https://s3.test\n\
             [profile bare]\n[profile odd]\nregion = hush hush\n[profile lost]\nservices = x\n\
             [profile role]\nrole_arn = arn\naws_access_key_id = a\naws_secret_access_key = s\n",
        );
        write(
            "credentials",
            "[default]\naws_access_key_id = usual\naws_secret_access_key = u\n\
             [B2]\naws_access_key_id = second\naws_secret_access_key = a#b;c=\n",
        );
        let read = |profile, variables: &[(&str, &str)]| {
            let variables = [&[("HOME", home.path().to_str().unwrap())], variables].concat();
            let keys =
                [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::Region, Key::Endpoint];
            read_as(profile, &variables)
                .map_or_else(|error| error, |settings| shown(settings, keys))
        };
        let (named, token) = (("AWS_PROFILE", "B2"), ("AWS_SESSION_TOKEN", "t"));
        let all = [KEYS[0], KEYS[1], token, ("AWS_ENDPOINT_URL", "https://near.test"), named];
        assert_eq!(read(None, &[]), "usual u - home -");
        assert_eq!(read(None, &KEYS), "id hush - us-east-1 -");
        assert_eq!(read(None, &[named, token]), "second a#b;c= - far https://b.s3.test");
        assert_eq!(read(None, &all), "id hush t far https://b.near.test");
        assert_eq!(read(Some("B2"), &all), "second a#b;c= - far https://b.s3.test");
        for (profile, why) in [
            ("b2", "no profile b2"),
            ("bare", "no credentials: give profile bare"),
            ("odd", "region in profile odd must"),
            ("lost", "[services ...]"),
            ("role", "signs in with role_arn"),
        ] {
            let error = read(Some(profile), &[KEYS[0], KEYS[1], (INSTANCE_CREDENTIALS, "1")]);
            assert!(error.contains(why) && !error.contains("hush"), "{error}");
        }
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
