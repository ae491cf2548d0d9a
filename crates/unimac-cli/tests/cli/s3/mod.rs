//! Buckets. The tests that are ignored start a MinIO on loopback, and take rclone as the other party.

mod copies;
mod faults;
mod manifests;
mod minio;
mod profiles;
mod proxy;
mod reading;
mod setup;
mod stores;

use std::ops::Deref;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use minio::Minio;
use proxy::{Act, Proxy, Request};

use crate::{Run, Runs, Scene};

const ID: &str = "madeupuser";
const SECRET: &str = "madeupsecret123";
const MIB: usize = 1 << 20;

/// The scene's variables for the store at `endpoint`, and none of the user's own.
fn aimed(mut command: Command, endpoint: &str) -> Command {
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        let is_ours = ["AWS_", "RCLONE_", "UNIMAC_S3_", "SSL_CERT_"].map(|p| upper.starts_with(p));
        if is_ours.contains(&true) || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command.envs([
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", ID),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        // Whatever goes wrong, no request for credentials leaves this machine.
        ("AWS_METADATA_ENDPOINT", endpoint),
    ]);
    command
}

/// Aims `command` at a store with a new, empty `bucket`. To rclone, that is `store:BUCKET`.
pub fn with_bucket(command: Command, bucket: &str) -> Command {
    let endpoint = Minio::shared().endpoint();
    let with_remote = |command| {
        let mut command = aimed(command, &endpoint);
        let remote = [
            ("TYPE", "s3"),
            ("PROVIDER", "Minio"),
            ("ENDPOINT", &endpoint),
            ("ACCESS_KEY_ID", ID),
            ("SECRET_ACCESS_KEY", SECRET),
        ];
        command.envs(remote.map(|(name, value)| (format!("RCLONE_CONFIG_STORE_{name}"), value)));
        command.env("RCLONE_CONFIG", "/dev/null");
        command
    };
    with_remote(Command::new("rclone")).args(["mkdir", &format!("store:{bucket}")]).run().is(0);
    with_remote(command)
}

/// A scene with an empty bucket of its own. In arguments, `@` stands for that bucket.
struct Cloud {
    scene: Scene,
    bucket: String,
}

impl Deref for Cloud {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl Cloud {
    fn new() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let bucket = format!("bucket{}", COUNT.fetch_add(1, Relaxed));
        let cloud = Self { scene: Scene::new(), bucket };
        cloud.rclone("mkdir @");
        cloud
    }

    /// Tags the tree, and lets rclone copy it to `@/tree`.
    fn publish(&self, flags: &str) {
        self.run(&format!("tag tree {flags}")).is(0);
        self.rclone("copy tree @/tree --skip-links --transfers 16 --s3-no-head");
    }

    fn command_at(&self, endpoint: &str, arguments: &str) -> Command {
        let arguments = arguments.replace('@', &format!("s3://{}", self.bucket));
        aimed(self.scene.command(&arguments), endpoint)
    }

    fn command(&self, arguments: &str) -> Command {
        self.command_at(&Minio::shared().endpoint(), arguments)
    }

    fn run(&self, arguments: &str) -> Run {
        self.command(arguments).run()
    }

    /// Runs the command through a proxy, and also gives the requests that it made.
    fn through(
        &self,
        arguments: &str,
        act: impl Fn(&Request) -> Act + Sync,
    ) -> (Run, Vec<Request>) {
        Proxy::with(act, |endpoint| self.command_at(endpoint, arguments).run())
    }

    #[track_caller]
    fn rclone(&self, arguments: &str) -> Run {
        let endpoint = Minio::shared().endpoint();
        let mut command = aimed(self.program("rclone"), &endpoint);
        command.args(arguments.replace('@', &format!(":s3:{}", self.bucket)).split_whitespace());
        command.args([
            "--no-unicode-normalization",
            "--s3-provider=Minio",
            "--s3-endpoint",
            &endpoint,
        ]);
        command.args(["--s3-access-key-id", ID, "--s3-secret-access-key", SECRET]);
        command.output().map(Run::from).expect("rclone is on the PATH").is(0)
    }

    /// Lets rclone write an object.
    fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        self.write("upload", content);
        self.rclone(&format!("copyto --ignore-times upload @/{key}"));
    }

    fn get(&self, key: &str) -> String {
        self.rclone(&format!("cat @/{key}")).out
    }

    /// But for unimac's records.
    fn keys(&self) -> Vec<String> {
        let listed = self.rclone("lsf --recursive --files-only --exclude .unimac/** @").out;
        let mut keys = Vec::from_iter(listed.lines().map(String::from));
        keys.sort();
        keys
    }

    /// MinIO also lists the uploads to other buckets, which other tests have under way. Those come
    /// to an end, and one that was left behind does not.
    fn has_unfinished_uploads(&self) -> bool {
        let start = Instant::now();
        while self.rclone("backend list-multipart-uploads @").out.contains("UploadId") {
            if start.elapsed() > Duration::from_secs(120) {
                return true;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        false
    }
}
