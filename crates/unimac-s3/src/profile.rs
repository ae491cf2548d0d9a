//! The profiles in AWS's `config` and `credentials` files, as the "AWS SDKs and Tools Reference
//! Guide" describes them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use configparser::ini::Ini;
use unimac_files::printable;

use crate::address::invalid;

/// For a variable of the environment, the keys that say the same in a profile. The first that is set
/// counts. `s3.x` is an `x` that is indented below `s3 =`.
const KEYS: [(&str, &[&str]); 9] = [
    ("AWS_ACCESS_KEY_ID", &["aws_access_key_id"]),
    ("AWS_SECRET_ACCESS_KEY", &["aws_secret_access_key"]),
    ("AWS_SESSION_TOKEN", &["aws_session_token"]),
    ("AWS_REGION", &["region"]),
    ("AWS_ENDPOINT_URL_S3", &["services.s3.endpoint_url", "s3.endpoint_url", "endpoint_url"]),
    ("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", &["s3.addressing_style"]),
    ("AWS_CA_BUNDLE", &["ca_bundle"]),
    ("AWS_MAX_ATTEMPTS", &["max_attempts"]),
    ("AWS_ALLOW_HTTP", &["allow_http"]),
];

/// Ways to sign in that only AWS's own tools know.
const SIGN_INS: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];

type Section = HashMap<String, String>;

/// It has no `Debug`, because it holds secrets.
pub struct Profile {
    name: String,
    values: Section,
}

impl Profile {
    /// `None` if neither file has it. `variable` reads the environment.
    pub fn find(name: &str, variable: impl Fn(&str) -> Option<String>) -> io::Result<Option<Self>> {
        let home = variable("HOME").or_else(|| variable("USERPROFILE")).map(PathBuf::from);
        let read = |name, usual: &str| {
            let path = variable(name).unwrap_or_else(|| format!("~/.aws/{usual}"));
            match path.strip_prefix("~/") {
                Some(rest) => home.as_ref().map_or(Ok(HashMap::new()), |h| sections(&h.join(rest))),
                None => sections(path.as_ref()),
            }
        };
        let mut config = read("AWS_CONFIG_FILE", "config")?;
        let found = [
            config.remove("default").filter(|_| name == "default"),
            config.remove(&format!("profile {name}")),
            read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?.remove(name),
        ];
        if found.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut values = Section::from_iter(found.into_iter().flatten().flatten());
        if let Some(services) = values.get("services") {
            // Without it, the requests and the keys would go to another provider.
            let services = config.remove(&format!("services {services}")).ok_or_else(|| {
                let name = printable(name);
                invalid(&format!("profile {name} names a section [services ...] that is not there"))
            })?;
            values.extend(services.into_iter().map(|(key, v)| (format!("services.{key}"), v)));
        }
        Ok(Some(Self { name: name.into(), values }))
    }

    /// What stands for `variable` here: its name for a message, and its value.
    pub fn get(&self, variable: &str) -> Option<(String, String)> {
        let (_, keys) = KEYS.iter().find(|(name, _)| *name == variable)?;
        let (key, value) = keys.iter().find_map(|&key| self.values.get_key_value(key))?;
        let value = match key.as_str() {
            "s3.addressing_style" => (value == "virtual").to_string(),
            _ => value.clone(),
        };
        Some((format!("{key} in {self}"), value))
    }

    /// The command that prints its credentials, unless it has them itself.
    pub fn process(&self) -> io::Result<Option<&str>> {
        if let Some(key) = SIGN_INS.iter().find(|&&key| self.values.contains_key(key)) {
            return Err(invalid(&format!(
                "{self} signs in with {key}, which unimac leaves to AWS's own command; use another \
                 profile that has: credential_process = aws configure export-credentials --profile {}",
                printable(&self.name)
            )));
        }
        let process = self.values.get("credential_process").map(String::as_str);
        Ok(process.filter(|_| !self.values.contains_key("aws_access_key_id")))
    }
}

impl std::fmt::Display for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "profile {}", printable(&self.name))
    }
}

/// A file that is not there has none.
fn sections(path: &Path) -> io::Result<HashMap<String, Section>> {
    let unread = |why: String| invalid(&format!("cannot read {}: {why}", printable(path)));
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text.map_err(|error| unread(error.to_string()))?,
    };
    let mut ini = Ini::new_cs();
    ini.set_default_section("");
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    let parsed = ini.read(text.trim_start_matches('\u{feff}').into()).map_err(unread)?;
    let sections = parsed.into_iter().map(|(title, values)| {
        let values = values.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let values = values.flat_map(|(key, value)| flatten(&key, &value));
        (Vec::from_iter(title.split_whitespace()).join(" "), values.collect())
    });
    Ok(sections.collect())
}

/// A value, and each `key = value` that is indented below it.
fn flatten(key: &str, value: &str) -> Vec<(String, String)> {
    let mut lines = value.lines();
    let own = lines.next().map(|line| (key.to_owned(), line));
    let nested = lines.filter_map(|line| line.split_once('='));
    own.into_iter()
        .chain(nested.map(|(inner, value)| (format!("{key}.{}", inner.trim()), value)))
        .map(|(key, value)| (key.to_lowercase(), value.trim().to_owned()))
        .filter(|(_, value)| !value.is_empty())
        .collect()
}
