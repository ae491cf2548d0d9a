//! The lines at the top of a manifest.

use unimac::Algorithm;

use super::FIRST_LINE;
use crate::KeyId;
use crate::escape::Escaped;

/// What a manifest seals besides its entries.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The algorithm that tags the files.
    pub algorithm: Algorithm,
    /// The key that the manifest needs.
    pub key_id: KeyId,
    /// When it was last written, as `2026-12-25T09:00:00Z`.
    pub created: String,
    /// A name for this tree, or for this state of it.
    pub label: String,
    /// Whether permission bits are sealed.
    pub modes: bool,
    /// The patterns of paths that are left out.
    pub excludes: Vec<String>,
}

/// Whether files can be tagged with `algorithm`: only tags of 128 bits or more are.
pub fn is_allowed(algorithm: Algorithm) -> bool {
    algorithm.tag_len() >= 16
}

impl Header {
    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = vec![
            FIRST_LINE.into(),
            format!("algorithm {}", self.algorithm),
            format!("key-id {}", self.key_id),
            format!("created {}", self.created),
            format!("label {}", Escaped::field(self.label.as_bytes())),
        ];
        lines.extend(self.modes.then(|| "modes".into()));
        lines.extend(
            self.excludes.iter().map(|glob| format!("exclude {}", Escaped::field(glob.as_bytes()))),
        );
        lines
    }
}
