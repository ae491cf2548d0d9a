//! What kinds of storage a tree is on. Any folder in it may be another file system's, and so may a
//! single file.

#[cfg(target_os = "linux")]
mod linux;

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::{Mutex, OnceLock};

#[cfg(target_os = "linux")]
use linux::examine;

use super::sys::Folder;

/// By default there are no more readers than this. Memory's speed is the limit long before.
const MOST_CORES: usize = 16;
/// Each call to a far store waits for an answer, so many should wait at once.
const FAR_READERS: usize = 16;
/// Without read-ahead, only several readers keep a disk busy.
const DIRECT_READERS: usize = 4;

#[cfg(any(target_os = "linux", target_vendor = "apple", windows))]
const BEHIND_MOUNT: &str = "the server or program behind this mount may answer from its cache";
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
const IN_ZFS: &str = "ZFS may answer from its own cache; `zpool scrub` reads its disks";

/// One file system.
#[derive(Clone, Copy, Default)]
pub struct Storage {
    /// It is reached over a network, or through a helper program.
    pub is_far: bool,
    spins: bool,
    /// It can be believed when it says of a file that a direct read passes the cache by.
    pub honours_direct: bool,
    /// It can be believed when it says where a file has holes. macOS and ZFS have both taken data
    /// for a hole, and a server may be either.
    pub tells_holes: bool,
    pub cache_caveat: Option<&'static str>,
}

impl Storage {
    pub fn readers(self, from_disk: bool) -> usize {
        // Finding out takes a dozen system calls.
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores =
            || *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        match self {
            Self { spins: true, .. } => 1,
            Self { is_far: true, .. } => FAR_READERS,
            _ if from_disk => cores().clamp(DIRECT_READERS, MOST_CORES),
            _ => cores().min(MOST_CORES),
        }
    }

    /// Whether one call makes all that was written to the file system durable.
    pub fn syncs_at_once(self) -> bool {
        cfg!(target_os = "linux") && !self.is_far
    }
}

/// The file systems that have been met in one tree.
pub struct Storages {
    pub root: Storage,
    #[cfg(unix)]
    by_device: Mutex<std::collections::HashMap<u64, Storage>>,
    /// Those that hold for a file that has been read, and not for the root.
    caveats: Mutex<BTreeSet<&'static str>>,
}

impl Storages {
    #[cfg(unix)]
    pub fn new(root: &Folder) -> Self {
        let (by_device, caveats) = Default::default();
        let storages = Self { root: Storage::default(), by_device, caveats };
        Self { root: storages.of(root), ..storages }
    }

    /// That of an open file or folder.
    #[cfg(unix)]
    pub fn of(&self, open: impl std::os::fd::AsFd) -> Storage {
        let Ok(stat) = rustix::fs::fstat(&open) else { return examine(open.as_fd()) };
        let mut known = self.by_device.lock().expect("no holder panics");
        *known.entry(stat.st_dev as _).or_insert_with(|| examine(open.as_fd()))
    }

    #[cfg(windows)]
    pub fn new(root: &Folder) -> Self {
        let is_far = root.is_on_server();
        let cache_caveat = is_far.then_some(BEHIND_MOUNT);
        let root = Storage { is_far, honours_direct: true, cache_caveat, ..Storage::default() };
        Self { root, caveats: Mutex::default() }
    }

    /// Another volume is mounted by a junction, which no walk enters.
    #[cfg(windows)]
    pub fn of<T>(&self, _open: &T) -> Storage {
        self.root
    }

    pub fn note(&self, caveat: &'static str) {
        if self.root.cache_caveat != Some(caveat) {
            self.caveats.lock().expect("no holder panics").insert(caveat);
        }
    }

    /// Why what has been read so far may have come from a cache.
    pub fn cache_caveat(&self) -> Option<String> {
        let noted = self.caveats.lock().expect("no holder panics");
        let parts = noted.iter().map(|caveat| format!("in a part of it, {caveat}"));
        let all = self.root.cache_caveat.map(String::from).into_iter().chain(parts);
        all.reduce(|all, next| format!("{all}; {next}"))
    }
}

#[cfg(target_vendor = "apple")]
fn examine(open: std::os::fd::BorrowedFd<'_>) -> Storage {
    const MNT_LOCAL: u32 = 0x1000;

    let Ok(stat) = rustix::fs::fstatfs(open) else { return Storage::default() };
    let kind = stat.f_fstypename.map(|letter| letter as u8);
    let is_far = stat.f_flags & MNT_LOCAL == 0 || kind.starts_with(b"macfuse");
    let cache_caveat = kind.starts_with(b"zfs").then_some(IN_ZFS);
    let cache_caveat = cache_caveat.or(is_far.then_some(BEHIND_MOUNT));
    Storage { is_far, cache_caveat, ..Storage::default() }
}

#[cfg(all(unix, not(any(target_os = "linux", target_vendor = "apple"))))]
fn examine(_: std::os::fd::BorrowedFd<'_>) -> Storage {
    let caveat = "on this system, unimac cannot make reads pass the cache by";
    Storage { cache_caveat: Some(caveat), ..Storage::default() }
}
