//! Credentials from a profile's `credential_process`, which is run again before they expire.

use std::process::{Command, Stdio};
use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use crate::failure::Failure;

/// Credentials are renewed so long before they expire, or halfway there if that is later.
const MARGIN: SignedDuration = SignedDuration::from_mins(10);

pub struct Process {
    command: String,
    lease: Mutex<Option<Lease>>,
}

#[derive(Clone)]
struct Lease {
    credential: Arc<AwsCredential>,
    expires: Timestamp,
    renews: Timestamp,
}

impl Lease {
    /// `None` if it has expired.
    fn new(credential: Arc<AwsCredential>, expires: Timestamp, now: Timestamp) -> Option<Self> {
        let renews = || expires - MARGIN.min(expires.duration_since(now) / 2);
        (now < expires).then(|| Self { credential, expires, renews: renews() })
    }
}

/// What the command prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

impl Process {
    pub fn new(command: &str) -> Self {
        Self { command: command.into(), lease: Mutex::default() }
    }

    async fn credential_at(&self, now: Timestamp) -> Result<Arc<AwsCredential>, String> {
        let mut held = self.lease.lock().await;
        if let Some(lease) = held.as_ref().filter(|lease| now < lease.renews) {
            return Ok(lease.credential.clone());
        }
        let command = self.command.clone();
        let fresh = spawn_blocking(move || run(&command, now)).await.map_err(|e| e.to_string())?;
        // If a renewal fails, the old ones serve while they last.
        let old = held.take().and_then(|old| Lease::new(old.credential, old.expires, now));
        Ok(held.insert(fresh.or_else(|why| old.ok_or(why))?).credential.clone())
    }
}

/// No error repeats the command or its output, since either may hold a secret.
fn run(command: &str, now: Timestamp) -> Result<Lease, String> {
    let output = shell(command).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("cannot be run: {error}"))?;
    if !output.status.success() {
        return Err(format!("failed with {}", output.status));
    }
    let is_word = |word: &String| word.bytes().all(|byte| byte.is_ascii_graphic());
    let printed = serde_json::from_slice(&output.stdout)
        .ok()
        .filter(|printed: &Printed| printed.version == 1)
        .filter(|printed| is_word(&printed.access_key_id))
        .filter(|printed| printed.session_token.iter().all(is_word))
        .ok_or("must print JSON with Version 1, an AccessKeyId and a SecretAccessKey")?;
    let expires = printed.expiration.map_or(Ok(Timestamp::MAX), |time| time.parse());
    let expires = expires.map_err(|_| "must print an Expiration like 2031-05-17T09:30:00Z")?;
    let credential = AwsCredential {
        key_id: printed.access_key_id,
        secret_key: printed.secret_access_key,
        token: printed.session_token.filter(|token| !token.is_empty()),
    };
    Lease::new(credential.into(), expires, now)
        .ok_or_else(|| format!("gives credentials that expired at {expires}"))
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;

    let mut command = Command::new("cmd");
    command.raw_arg(format!("/S /C \"{line}\""));
    command
}

#[async_trait]
impl CredentialProvider for Process {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.credential_at(Timestamp::now()).await.map_err(|why| object_store::Error::Generic {
            store: "S3",
            source: Failure::Other(format!("credential_process {why}")).into(),
        })
    }
}

impl std::fmt::Debug for Process {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Process").finish_non_exhaustive()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_renewed_before_they_expire() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let process = Process::new(&format!("cat '{}'", file.path().display()));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let key_at = |time: &str| {
            let now = format!("2031-01-01T{time}:00Z").parse().unwrap();
            runtime.block_on(process.credential_at(now)).map(|given| given.key_id.clone())
        };
        let offer = |id: &str, until: &str| {
            let json = serde_json::json!({ "Version": 1, "AccessKeyId": id,
                "SecretAccessKey": "hush", "Expiration": format!("2031-01-01T{until}:00+00:00") });
            std::fs::write(&file, json.to_string()).unwrap();
        };
        offer("first", "01:00");
        assert_eq!(key_at("00:00").unwrap(), "first");
        offer("second", "02:00");
        assert_eq!(key_at("00:49").unwrap(), "first");
        assert_eq!(key_at("00:50").unwrap(), "second");
        offer("hush\n", "03:00");
        assert_eq!(key_at("01:55").unwrap(), "second");
        assert!(key_at("02:00").unwrap_err().starts_with("must print JSON"));
        offer("stale", "02:00");
        assert!(key_at("02:01").unwrap_err().contains("expired at 2031-01-01T02:00:00Z"));
    }
}
