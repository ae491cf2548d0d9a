//! What an error of a store means for the command that meets it.

use std::io::{self, ErrorKind};

/// The kinds of failure that commands tell apart. A store says which it has met by the
/// [`ErrorKind`] of its error, and [`Trouble::error`] makes such an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// Nothing has that name.
    Absent,
    /// The name is taken.
    Taken,
    /// The store has the file, and cannot give its bytes. Writing it anew may mend that.
    Broken,
    /// The store as a whole cannot be reached, so nothing is known of the file.
    Away,
    /// The file is closed to this user, and may be perfectly good.
    Denied,
    /// There is no room.
    Full,
    /// The store cannot do such a thing at all.
    Unsupported,
    /// Anything else.
    Other,
}

impl Trouble {
    /// What `error` means.
    pub fn of(error: &io::Error) -> Self {
        use ErrorKind::*;

        match error.kind() {
            NotFound => Self::Absent,
            AlreadyExists => Self::Taken,
            InvalidData => Self::Broken,
            NotConnected
            | TimedOut
            | HostUnreachable
            | NetworkUnreachable
            | NetworkDown
            | ConnectionAborted
            | ConnectionRefused
            | ConnectionReset
            | BrokenPipe
            | StaleNetworkFileHandle => Self::Away,
            PermissionDenied => Self::Denied,
            StorageFull | QuotaExceeded => Self::Full,
            Unsupported | CrossesDevices => Self::Unsupported,
            _ if error.raw_os_error().is_some_and(is_bad_medium) => Self::Broken,
            _ => Self::Other,
        }
    }

    /// An error that means this, and says `why`.
    pub fn error(self, why: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
        let kind = match self {
            Self::Absent => ErrorKind::NotFound,
            Self::Taken => ErrorKind::AlreadyExists,
            Self::Broken => ErrorKind::InvalidData,
            Self::Away => ErrorKind::NotConnected,
            Self::Denied => ErrorKind::PermissionDenied,
            Self::Full => ErrorKind::StorageFull,
            Self::Unsupported => ErrorKind::Unsupported,
            Self::Other => ErrorKind::Other,
        };
        io::Error::new(kind, why)
    }
}

/// The standard library has no kind for a bad sector, or for a file system's failed checksum.
#[cfg(unix)]
fn is_bad_medium(code: i32) -> bool {
    use rustix::io::Errno;

    match Errno::from_raw_os_error(code) {
        Errno::IO | Errno::BADMSG => true,
        #[cfg(target_os = "linux")]
        Errno::UCLEAN | Errno::NODATA | Errno::BADE => true,
        _ => false,
    }
}

/// `ERROR_CRC`, `ERROR_SECTOR_NOT_FOUND`, `ERROR_READ_FAULT`, `ERROR_DATA_CHECKSUM_ERROR`,
/// `ERROR_IO_DEVICE` and `ERROR_FILE_CORRUPT`.
#[cfg(windows)]
fn is_bad_medium(code: i32) -> bool {
    matches!(code, 23 | 27 | 30 | 323 | 1117 | 1392)
}

/// `None` for a name that nothing has.
pub fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if Trouble::of(&error) == Trouble::Absent => Ok(None),
        result => result.map(Some),
    }
}

#[test]
fn an_error_means_what_it_was_made_to_mean() {
    use Trouble::*;

    for trouble in [Absent, Taken, Broken, Away, Denied, Full, Unsupported, Other] {
        assert_eq!(Trouble::of(&trouble.error("why")), trouble);
    }
}
