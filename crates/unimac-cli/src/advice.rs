//! What to try next, after `tag` or `verify` has stopped. Only here are the flags known.

use std::path::{self, Path};

use unimac_files::{Error, ErrorKind, Place, printable};

use crate::arguments::Common;
use crate::status::Failure;

const MANIFEST: &str = "MANIFEST.unimac";

/// The last resort, so it always comes last.
const FORCE: &str = "--force takes the data as it is now on trust, under new settings.";

pub fn for_tag(error: Error) -> Failure {
    let advice = match error.kind() {
        ErrorKind::WrongKey => format!(
            "Name that key with --key; `--key OLD --new-key NEW` changes keys.\nIf it is lost, {FORCE}"
        ),
        ErrorKind::BadManifest => {
            format!("If that is the right file and no good copy is left, {FORCE}")
        }
        ErrorKind::NoManifest => {
            "--add and --new-key check against one. -m FILE names one that is kept elsewhere."
                .into()
        }
        kind => for_both(kind).into(),
    };
    advised(error, &advice)
}

pub fn for_verify(error: Error, arguments: &Common) -> Failure {
    let advice = match (error.kind(), &arguments.path, &arguments.manifest) {
        (ErrorKind::WrongKey, ..) => "Name that key with --key FILE.".into(),
        (ErrorKind::NoManifest, Place::Path(path), None) => without_manifest(path),
        (ErrorKind::NoManifest, Place::Standard, _) => "Name it with -m FILE.".into(),
        (kind, ..) => for_both(kind).into(),
    };
    advised(error, &advice)
}

fn for_both(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::NoKey => "Name yours with --key FILE.",
        ErrorKind::ManifestPlace => "-m names another place, and `-m -` standard output.",
        ErrorKind::SpecialFile => {
            "To read a device or a pipe, give `-` as the path and redirect standard input."
        }
        _ => "",
    }
}

/// Often the path is itself a manifest, or is a part of a tree that has one.
fn without_manifest(path: &Path) -> String {
    if path.is_file() && path.extension().is_some_and(|extension| extension == "unimac") {
        return "That is a manifest: give the folder or the file that it describes.".into();
    }
    // Links are not followed: the storage would choose where they lead.
    let path = path::absolute(path).unwrap_or_default();
    let mut folders = path.ancestors().take_while(|path| !path.ends_with("..")).skip(1);
    match folders.find(|folder| folder.join(MANIFEST).is_file()) {
        Some(tree) => {
            format!("{} has one. Verify that, or a part of it with --only.", printable(tree))
        }
        None => {
            "-m FILE names one that is kept elsewhere. `unimac tag` makes a first one, on trust."
                .into()
        }
    }
}

fn advised(error: Error, advice: &str) -> Failure {
    let mut failure = Failure::from(error);
    if !advice.is_empty() {
        failure.message += &format!("\n{advice}");
    }
    failure
}
