//! What to try next, after a command has stopped. Only here are the flags known.

use unimac_files::internal::Flaw;
use unimac_files::{Error, ErrorKind, Place};

use crate::arguments::Common;
use crate::status::Failure;
use crate::view::Verb;

/// The last resort, so it always comes last.
const FORCE: &str = "`unimac tag --force` starts afresh: it sets the old manifest aside, and records the files as they are now, unchecked.";
const SALVAGE: &str = "`unimac repair` puts a spare or a copy's manifest in its place. If there is none, \
                       `unimac verify --salvage` compares the files with what is left of it.";
const LIST: &str = "If it is a checksum list, `unimac tag --check-list FILE` checks that.";
const FIND_KEY: &str = "Name yours with --key FILE. Look for it on the machine that made the manifest, and in its backups.";
const LOST_KEY: &str = "If it is lost for good, compare the files with a copy first, or add `--check-list PATH/.unimac/SHA256SUMS`.";

pub fn for_tag(error: Error) -> Failure {
    let advice = match (error.kind(), Flaw::of(&error)) {
        (ErrorKind::NoKey, _) => format!("{FIND_KEY}\n{LOST_KEY} {FORCE}"),
        (ErrorKind::WrongKey, _) => format!(
            "Name that key with --key; `--key OLD --new-key NEW` changes keys.\n\
             {LOST_KEY} {FORCE}"
        ),
        (_, Some(Flaw::Damaged)) => {
            format!("{SALVAGE}\nOnly if that shows no damage and no good copy is left: {FORCE}")
        }
        (ErrorKind::LostManifest, _) => {
            format!("Only if these are other files: {FORCE}")
        }
        (ErrorKind::NoManifest, _) => {
            "--add, --new-key and --expect-label check against one. -m FILE names one that is kept elsewhere."
                .into()
        }
        (_, Some(Flaw::Foreign)) => format!(
            "-m names another place for the manifest. In the usual place, --force moves what is \
             there aside.\n{LIST}"
        ),
        _ => return for_any(error),
    };
    advised(error, &advice)
}

/// For a command that needs a manifest.
pub fn for_tree(error: Error, verb: Verb, arguments: &Common) -> Failure {
    let advice = match (error.kind(), &arguments.path, &arguments.manifest) {
        (ErrorKind::NoManifest, Place::Standard, _) => "Name it with -m FILE.",
        (ErrorKind::NoManifest, Place::Path(path), None)
            if path.is_file()
                && path.extension().is_some_and(|extension| extension == "unimac") =>
        {
            "That is a manifest: give the folder or the file that it describes."
        }
        (ErrorKind::NoManifest, _, None) if verb == Verb::Repair => {
            "No spare of it was found. `unimac copy COPY PATH` brings back a whole tree."
        }
        (ErrorKind::WrongKey, ..) if verb == Verb::Copy => {
            "Name that key with --key FILE. If only the copy has it, and it is lost, --force moves the copy to this key."
        }
        (ErrorKind::NoManifest, _, None) => {
            "`unimac repair` restores one that is lost, `unimac copy COPY PATH` a whole tree, and -m FILE names one that is kept elsewhere. \
             If there never was one, `unimac tag` makes it."
        }
        (_, _, Some(_)) if Flaw::of(&error) == Some(Flaw::Foreign) => LIST,
        _ => return for_any(error),
    };
    advised(error, advice)
}

pub fn for_any(error: Error) -> Failure {
    let advice = match (error.kind(), Flaw::of(&error)) {
        (ErrorKind::WrongKey, _) => "Name that key with --key FILE.",
        (ErrorKind::NoKey, _) => FIND_KEY,
        (ErrorKind::NotLatest, _) => {
            "`unimac repair`, or a `copy` from a newer place, brings it up to date. \
             If you have put it back yourself, `unimac accept --force` adopts it."
        }
        (ErrorKind::ManifestPlace, _) => "-m names another place, and `-m -` standard output.",
        (ErrorKind::EmptyTree, _) => "If you did delete it all, --force accepts that.",
        (ErrorKind::SpecialFile, _) => {
            "To read a device or a pipe, give `-` as the path and redirect standard input."
        }
        (_, Some(Flaw::Damaged)) => SALVAGE,
        (_, Some(Flaw::Newer)) => "A later release of unimac may be able to read it.",
        _ => return error.into(),
    };
    advised(error, advice)
}

fn advised(error: Error, advice: &str) -> Failure {
    let mut failure = Failure::from(error);
    failure.message += &format!("\n{advice}");
    failure
}
