//! A real `sshd` on loopback, with its own host key, configuration and authorized keys.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::time::Duration;

use crate::{Run, Runs, Scene};

pub struct Sshd {
    pub scene: Scene,
    daemon: Child,
    port: u16,
}

impl Sshd {
    /// With a forced command that has these `flags`, if there are any. The folder `far` is there.
    pub fn start(scene: Scene, flags: &str) -> Self {
        let home = scene.path("").display().to_string();
        let keys = "for key in host id; do ssh-keygen -qt ed25519 -N '' -f $key; done";
        scene.shell(&format!("mkdir -p far bin /run/sshd; ln -s $U bin/unimac; {keys}")).is(0);
        let forced = format!(
            "restrict,command=\"unimac serve {}\" ",
            flags.replace("far", &format!("{home}far"))
        );
        let forced = if flags.is_empty() { "" } else { &forced };
        scene.write("authorized_keys", format!("{forced}{}", scene.read("id.pub")));
        scene.write("known_hosts", format!("far {}", scene.read("host.pub")));
        scene.write(
            "ssh_config",
            format!(
                "IdentityFile {home}id\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n\
                 UserKnownHostsFile {home}known_hosts\nHostKeyAlias far\nStrictHostKeyChecking yes\n"
            ),
        );
        // It keeps what is sent, and cuts the connection after $CUT bytes.
        let upward = "stdbuf -o0 head -c ${CUT:-1E} | tee -a sent";
        let ssh = "#!/bin/bash\nexec ssh -F ssh_config \"$@\"";
        scene.write("ssh", format!("{ssh} < <({upward})\n"));
        fs::set_permissions(scene.path("ssh"), PermissionsExt::from_mode(0o755)).unwrap();
        // Another test may take the port before `sshd` does.
        for _ in 0..10 {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            scene.write(
                "sshd_config",
                format!(
                    "ListenAddress 127.0.0.1:{port}\nHostKey {home}host\nPidFile {home}pid\n\
                     AuthorizedKeysFile {home}authorized_keys\nStrictModes no\nUsePAM yes\n\
                     AuthenticationMethods publickey\nSetEnv PATH={home}bin HOME={home}far\n"
                ),
            );
            let mut command = Command::new("/usr/sbin/sshd");
            command.args(["-D", "-E", &format!("{home}log"), "-f", &format!("{home}sshd_config")]);
            let mut daemon = command.spawn().expect("install openssh-server");
            while daemon.try_wait().unwrap().is_none() {
                if scene.path("pid").exists() && TcpStream::connect(("127.0.0.1", port)).is_ok() {
                    return Self { scene, daemon, port };
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        panic!("sshd does not start: {}", scene.read("log"));
    }

    /// `FAR` stands for the URL of the folder `far`.
    pub fn command(&self, arguments: &str) -> Command {
        let url = format!("ssh://127.0.0.1:{}{}", self.port, self.scene.path("far").display());
        let mut command = self.scene.command(&arguments.replace("FAR", &url));
        command.env("UNIMAC_SSH", self.scene.path("ssh"));
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.command(arguments).run()
    }

    /// All that the client has sent since the last call.
    pub fn sent(&self) -> Vec<u8> {
        let sent = fs::read(self.scene.path("sent")).unwrap();
        fs::remove_file(self.scene.path("sent")).map(|()| sent).unwrap()
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        _ = self.daemon.kill();
        _ = self.daemon.wait();
    }
}
