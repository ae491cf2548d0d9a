//! A place over SSH against rsync and rclone, through a real `sshd` on loopback. It needs root.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::Child;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::commands::{LIMITS, Scratch, limited, ms};
use crate::page::{Page, Target};

const ROUND_TRIP: Duration = Duration::from_millis(50);
const DATA: f64 = (2_u64 << 30) as f64;
const TURNS: usize = 2;

pub fn run() -> Result<Page> {
    let at = Scratch::new()?;
    at.small_files().and_then(|()| at.large_files())?;
    let sshd = Sshd::start(&at)?;
    let (home, near) = (at.path.display(), sshd.port);
    let (far, traffic) = delaying_proxy(near)?;
    let url = |port: u16, name: &str| format!("ssh://127.0.0.1:{port}{home}/{name}");
    let rsync = |port: u16, flags: &str, tree: &str| {
        format!("rsync -a {flags} -e './ssh -p {port}' {tree}/ 127.0.0.1:{home}/to/")
    };
    let best = |before: &dyn Fn() -> Result<()>, script: String| {
        let turns = (0..TURNS).map(|_| before().and_then(|()| measure(&at, &script)));
        let turns = turns.collect::<Result<Vec<_>>>()?;
        turns.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).context("no turn")
    };
    let copies = |tree: &str, port| {
        let clear =
            || at.shell(&format!("rm -rf to; sync; tar c {tree} | cat > /dev/null")).map(drop);
        let peer = best(&clear, format!("{}; sync", rsync(port, "", tree)))?;
        anyhow::Ok([best(&clear, format!("$U copy {tree} {} --force", url(port, "to")))?, peer])
    };
    let [small, rsync_small] = copies("small", far)?;
    let [large, rsync_large] = copies("films", near)?;

    let evict = || ["films", "to"].iter().try_for_each(|tree| evict_films(&at.path.join(tree)));
    let verify = |port| format!("$U verify {} --against films", url(port, "to"));
    let ours = best(&evict, verify(near))?;
    traffic.store(0, Relaxed);
    let delayed = best(&evict, verify(far))?;
    let traffic = traffic.load(Relaxed) as f64 / TURNS as f64;
    let checksum = || rsync(near, "--checksum --dry-run --include '[0-3]' --exclude '*'", "films");
    let (rsync_disk, rsync_cache) = (best(&evict, checksum())?, best(&|| Ok(()), checksum())?);
    let sftp = format!(
        ":sftp,host=127.0.0.1,port={near},key_file=id,md5sum_command=md5sum,sha1sum_command=none"
    );
    let rclone = best(&evict, format!("rclone check films {sftp}:{home}/to --include '/[0-3]'"))?;
    at.shell("rm -rf to")?;

    let mut page = Page::new("Places over SSH", "ssh");
    let rows = [
        ("`verify --against`, four files of 512 MiB", &ours),
        ("the same, with a round trip of 50 ms", &delayed),
        ("`rsync --checksum --dry-run`", &rsync_disk),
        ("the same, with both sides cached", &rsync_cache),
        ("`rclone check` over SFTP", &rclone),
        ("a first `copy` of those files", &large),
        ("`rsync -a` and `sync`", &rsync_large),
        ("a first `copy` of 20,000 files of 0 to 8 KiB, with a round trip of 50 ms", &small),
        ("`rsync -a` and `sync`", &rsync_small),
    ];
    let row =
        |(what, took): (&str, &Took)| vec![what.into(), ms(took.seconds), ms(took.cpu_seconds)];
    page.table(&["ms", "wall", "CPU"], rows.map(row));
    page.paragraph(
        "Both ends share this machine's cores and its disk. The checks read both sides from the disk, \
         unless the row says otherwise; the source of a copy is cached. CPU time is that of the two \
         programs. It leaves out `sshd`, and has `ssh` only where the program waits for it.",
    );
    page.targets([
        Target("`verify --against` to rsync", 3.0, Some(rsync_disk.seconds / ours.seconds)),
        Target("`verify --against` to rclone", 3.0, Some(rclone.seconds / ours.seconds)),
        Target("`copy` to rsync, large files", 0.8, Some(rsync_large.seconds / large.seconds)),
        Target("`copy` to rsync, small files", 0.8, Some(rsync_small.seconds / small.seconds)),
    ]);
    let peak = |end: usize| {
        [&ours, &large, &small].map(|it| it.peak_mib[end]).into_iter().fold(0.0, f64::max)
    };
    page.table(
        &LIMITS,
        [
            limited(
                "Traffic of the check, in millionths of the data",
                100.0,
                1e6 * traffic / DATA,
                "",
            ),
            limited("What the delay adds to the check", 1.0, delayed.seconds - ours.seconds, " s"),
            limited("Memory, this end", 128.0, peak(0), " MiB"),
            limited("Memory, the far end", 128.0, peak(1), " MiB"),
        ],
    );
    Ok(page)
}

struct Took {
    seconds: f64,
    cpu_seconds: f64,
    /// Of this end, and of the far one.
    peak_mib: [f64; 2],
}

fn measure(at: &Scratch, script: &str) -> Result<Took> {
    at.shell("rm -f *.cost")?;
    let start = Instant::now();
    at.shell(&format!("UNIMAC_SSH=./ssh {TIME} near.cost {script}"))?;
    let seconds = start.elapsed().as_secs_f64();
    // The far end ends a little later.
    thread::sleep(4 * ROUND_TRIP);
    let (mut cpu_seconds, mut peak_mib) = (0.0, [0.0_f64; 2]);
    for (name, peak) in ["near.cost", "far.cost"].iter().zip(&mut peak_mib) {
        for line in fs::read_to_string(at.path.join(name))?.lines() {
            let figures = line.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
            cpu_seconds += figures[0] + figures[1];
            *peak = peak.max(figures[2] / 1024.0);
        }
    }
    Ok(Took { seconds, cpu_seconds, peak_mib })
}

const TIME: &str = "/usr/bin/time -qaf '%U %S %M' -o";

fn evict_films(tree: &Path) -> Result<()> {
    (0..4).try_for_each(|i| {
        let file = File::open(tree.join(i.to_string()))?;
        Ok(rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?)
    })
}

struct Sshd {
    daemon: Child,
    port: u16,
}

impl Sshd {
    /// It also writes the script `ssh`, which logs in there.
    fn start(at: &Scratch) -> Result<Self> {
        let (home, port) =
            (at.path.display(), TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
        at.shell(
            r#"rm -rf host* id* bin; mkdir -p bin /run/sshd; ln -s "$U" bin/unimac
            for key in host id; do ssh-keygen -qt ed25519 -N '' -f $key; done
            echo "far $(cat host.pub)" > known_hosts
            printf '#!/bin/sh\nexec ssh -F ssh_config "$@"\n' > ssh; chmod +x ssh"#,
        )?;
        let client = "IdentityFile id\nIdentityAgent none\nBatchMode yes\nUserKnownHostsFile known_hosts\n\
                      HostKeyAlias far\nCiphers aes128-gcm@openssh.com\nKexAlgorithms curve25519-sha256\n";
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nPidFile none\nStrictModes no\nUsePAM yes\n\
             AuthorizedKeysFile {home}/id.pub\nAuthenticationMethods publickey\n\
             SetEnv PATH={home}/bin:/usr/bin:/bin HOME={home}\nSubsystem sftp /usr/lib/openssh/sftp-server\n\
             ForceCommand {TIME} {home}/far.cost sh -c \"$SSH_ORIGINAL_COMMAND\"\n"
        );
        fs::write(at.path.join("ssh_config"), client)?;
        fs::write(at.path.join("sshd_config"), server)?;
        let line = format!("/usr/sbin/sshd -D -E {home}/sshd.log -f {home}/sshd_config");
        let mut sshd = Self { daemon: at.command(&line).spawn().context("cannot run sshd")?, port };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            ensure!(sshd.daemon.try_wait()?.is_none(), "{}", at.shell("cat sshd.log")?);
            thread::sleep(Duration::from_millis(10));
        }
        Ok(sshd)
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        _ = self.daemon.kill();
        _ = self.daemon.wait();
    }
}

/// A port that leads to `server` with a delay and no limit on its rate, and the bytes that it has carried.
fn delaying_proxy(server: u16) -> Result<(u16, Arc<AtomicU64>)> {
    let (listener, traffic) = (TcpListener::bind("127.0.0.1:0")?, Arc::<AtomicU64>::default());
    let result = (listener.local_addr()?.port(), traffic.clone());
    thread::spawn(move || -> Result<()> {
        loop {
            let (client, server) =
                (listener.accept()?.0, TcpStream::connect(("127.0.0.1", server))?);
            delay(client.try_clone()?, server.try_clone()?, traffic.clone())?;
            delay(server, client, traffic.clone())?;
        }
    });
    Ok(result)
}

fn delay(mut from: TcpStream, mut to: TcpStream, traffic: Arc<AtomicU64>) -> Result<()> {
    to.set_nodelay(true)?;
    let (line, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 256 << 10];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            traffic.fetch_add(len as u64, Relaxed);
            _ = line.send((Instant::now() + ROUND_TRIP / 2, buffer[..len].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            _ = to.write_all(&bytes);
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
