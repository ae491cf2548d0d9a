//! A real S3 server, on loopback.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use super::{ID, SECRET};

/// It ends the server and clears up when its input is closed, so also if the tests are killed.
const KEEPER: &str = r#"
    data=$(mktemp -d) && mkdir "$data/ready" || exit
    minio server "$data" --quiet --address "$1" --certs-dir "${2:-$data/.certs}" &
    trap '' INT TERM
    read -r _
    kill -KILL $!
    wait
    rm -rf "$data"
"#;

/// It begins with one bucket, `ready`.
pub struct Minio {
    pub address: SocketAddr,
    keeper: Child,
}

impl Minio {
    /// The one that most tests use, each with its own bucket.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Minio> = LazyLock::new(|| Minio::start(None));
        &SHARED
    }

    /// With a folder of `certificates`, it speaks TLS.
    pub fn start(certificates: Option<&Path>) -> Self {
        Command::new("minio").arg("--version").output().expect("minio is on the PATH");
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let keeper = Command::new("sh")
            .args(["-c", KEEPER, "sh", &address.to_string()])
            .args(certificates)
            .envs([("MINIO_ROOT_USER", ID), ("MINIO_ROOT_PASSWORD", SECRET)])
            .envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|v| (v, "off")))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // From then on it answers 503 until it is ready, which every client waits out.
        let start = Instant::now();
        while TcpStream::connect(address).is_err() {
            assert!(start.elapsed() < Duration::from_secs(60), "MinIO does not start");
            thread::sleep(Duration::from_millis(20));
        }
        Self { address, keeper }
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.keeper.wait();
    }
}
