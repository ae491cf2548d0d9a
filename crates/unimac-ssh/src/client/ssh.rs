//! Running the user's own `ssh`, and saying why it has ended.

use std::env;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use unimac_files::internal::{Trouble, words_of};
use unimac_files::printable;

use super::address::Host;
use super::link::Pipes;

/// Long enough to type a password, and for a slow disk to sync a gigabyte.
const PATIENCE: Duration = Duration::from_secs(300);
/// How much of the end of its standard error is kept.
const LAST_WORDS: usize = 600;

pub struct Ssh {
    child: Mutex<Child>,
    words: Arc<Mutex<Vec<u8>>>,
    listener: JoinHandle<()>,
    host: String,
}

/// The path is no part of the command: it travels in the protocol, where no shell sees it.
pub fn connect(host: &Host) -> io::Result<Pipes> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    let patience = setting("UNIMAC_SSH_TIMEOUT").map_or(Ok(PATIENCE), |text| {
        let seconds = text.to_str().and_then(|text| text.parse().ok()).filter(|&count| count > 0);
        let why = "UNIMAC_SSH_TIMEOUT must be a number of seconds, above zero";
        seconds.map(Duration::from_secs).ok_or_else(|| io::Error::other(why))
    })?;
    let program = setting("UNIMAC_SSH").unwrap_or("ssh".into());
    let mut command = Command::new(&program);
    // No terminal, and neither the agent nor the display for a machine that is not trusted.
    command.args(["-T", "-a", "-x"]);
    command.args(host.port.iter().flat_map(|port| ["-p".into(), port.to_string()]));
    let user = host.user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
    command.arg(user + &host.name).args(["unimac", "serve"]);
    // A `SendEnv` in the user's configuration could pass it on.
    command.env_remove("UNIMAC_KEY");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| {
        Trouble::Away.error(format!("cannot run {}: {}", printable(&program), words_of(&error)))
    })?;
    let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
    let ((input, output), mut errors) = pipes.expect("all three are piped");
    let words = Arc::new(Mutex::new(Vec::new()));
    let heard = words.clone();
    let listener = thread::Builder::new().spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(len @ 1..) = errors.read(&mut buffer) {
            let mut words = heard.lock().expect("no holder panics");
            words.extend(&buffer[..len]);
            let excess = words.len().saturating_sub(LAST_WORDS);
            words.drain(..excess);
        }
    })?;
    let ssh = Ssh { child: Mutex::new(child), words, listener, host: host.name.clone() };
    Ok(Pipes { input: Box::new(input), output: Box::new(output), ssh: Some(ssh), patience })
}

fn wait_for(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(5));
    }
}

impl Ssh {
    /// Gives it `grace` to end by itself, and then ends it.
    pub fn end(&self, grace: Duration) -> Option<ExitStatus> {
        let child = || self.child.lock().expect("no holder panics");
        wait_for(grace, || !matches!(child().try_wait(), Ok(None)));
        let mut child = child();
        _ = child.kill();
        child.wait().ok()
    }

    /// Once its output has ended.
    pub fn explain(&self, has_greeted: bool) -> String {
        let status = self.end(Duration::from_secs(2)).and_then(|status| status.code());
        // A master connection that stays behind may keep the pipe open.
        wait_for(Duration::from_millis(500), || self.listener.is_finished());
        let words =
            String::from_utf8_lossy(&self.words.lock().expect("no holder panics")).into_owned();
        let host = &self.host;
        let what = match status {
            _ if has_greeted => "the connection was lost".into(),
            Some(127) => format!(
                "{host} has no unimac; install it there, so that `ssh {host} unimac --version` works"
            ),
            Some(2) if words.contains("unrecognized subcommand") => {
                return format!(
                    "the unimac on {host} is too old to serve; install a newer one there"
                );
            }
            _ => format!("`unimac serve` could not be started on {host}"),
        };
        let lines = words.lines().map(str::trim).filter(|line| !line.is_empty());
        match Vec::from_iter(lines).join("; ") {
            words if words.is_empty() => what,
            words => format!("{what} ({})", printable(&words)),
        }
    }
}
