//! Which paths of a tree a run looks at.

use globset::{Candidate, GlobBuilder, GlobSet};

use super::entry::Entry;
use super::escape::printable;
use super::name::Name;

/// The folder at the top of a place in which unimac keeps its records.
pub const OWN_FOLDER: &str = ".unimac";

/// The patterns are compiled together, in memory that is some hundred times their length. Those
/// that are plain names, or `*.` and an extension, need no compiling and do not count.
const MAX_WILD_LEN: usize = 64 << 10;
/// The compiler recurses on braces.
const MAX_NESTING: usize = 64;

/// The recorded patterns of paths to leave out. `docs/formats.md` defines what they mean.
#[derive(Clone, Default)]
pub struct Excludes {
    anything: GlobSet,
    folders: GlobSet,
}

impl Excludes {
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        check_cost(patterns)?;
        let invalid = |error: globset::Error| {
            let pattern = printable(error.glob().unwrap_or_default());
            // It may quote characters of the pattern.
            format!("cannot exclude {pattern}: {}", printable(&error.kind().to_string()))
        };
        let (mut anything, mut folders) = (GlobSet::builder(), GlobSet::builder());
        for exclude in patterns {
            // Taken literally, it would leave out the very files that it was meant to keep.
            if exclude.starts_with('!') {
                return Err(format!(
                    "cannot exclude {}: a pattern cannot be negated; `\\!` matches a `!`",
                    printable(exclude)
                ));
            }
            // As in .gitignore: a slash at the end means a folder, and any other ties it to the root.
            let pattern = exclude.trim_end_matches('/');
            let pattern = match pattern.contains('/') {
                true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{pattern}"),
            };
            if matches!(&*pattern, "" | "**/") {
                return Err("a pattern to exclude must name something".into());
            }
            let glob =
                GlobBuilder::new(&pattern).literal_separator(true).backslash_escape(true).build();
            let set = if exclude.ends_with('/') { &mut folders } else { &mut anything };
            set.add(glob.map_err(invalid)?);
        }
        let (anything, folders) = (anything.build(), folders.build());
        Ok(Self { anything: anything.map_err(invalid)?, folders: folders.map_err(invalid)? })
    }

    pub fn matches(&self, name: &Name, is_folder: bool) -> bool {
        let matches = |set: &GlobSet| {
            !set.is_empty() && set.is_match_candidate(&Candidate::from_bytes(name.as_bytes()))
        };
        matches(&self.anything) || is_folder && matches(&self.folders)
    }

    /// Whether `name`, or a folder above it, is left out.
    pub fn covers(&self, name: &Name, is_folder: bool) -> bool {
        let mut folders = name.ancestors().filter_map(Name::parse);
        self.matches(name, is_folder) || folders.any(|folder| self.matches(&folder, true))
    }
}

fn check_cost(patterns: &[String]) -> Result<(), String> {
    let is_wild = |pattern: &&String| {
        let extension = pattern.strip_prefix("*.").filter(|rest| !rest.contains(['.', '/']));
        extension.unwrap_or(pattern).contains(['*', '?', '[', '{'])
    };
    let wild = patterns.iter().filter(is_wild);
    if wild.clone().map(String::len).sum::<usize>() > MAX_WILD_LEN {
        let limit = MAX_WILD_LEN >> 10;
        return Err(format!(
            "the patterns with wildcards are longer than the limit of {limit} KiB"
        ));
    }
    let nest = |depth: usize, c: char| match c {
        '{' => (depth < MAX_NESTING).then_some(depth + 1),
        '}' => Some(depth.saturating_sub(1)),
        _ => Some(depth),
    };
    match wild.into_iter().all(|pattern| pattern.chars().try_fold(0, nest).is_some()) {
        true => Ok(()),
        false => {
            Err(format!("a pattern's braces are nested deeper than the limit of {MAX_NESTING}"))
        }
    }
}

/// Parts of a tree: some paths, with all that lies below them.
#[derive(Clone, Debug, Default)]
pub struct Parts(Vec<Name>);

impl Parts {
    /// No names stand for the whole tree.
    pub fn new(mut names: Vec<Name>) -> Self {
        names.sort();
        names.dedup_by(|later, earlier| later.is_within(earlier));
        Self(names)
    }

    pub fn contains(&self, name: &Name) -> bool {
        let not_after = &self.0[..self.0.partition_point(|part| part <= name)];
        self.0.is_empty() || not_after.last().is_some_and(|part| name.is_within(part))
    }

    pub fn has_one_below(&self, folder: &Name) -> bool {
        let next = self.0.get(self.0.partition_point(|part| part < folder));
        next.is_some_and(|part| part.is_within(folder))
    }

    /// In order, and none inside another.
    pub fn names(&self) -> &[Name] {
        &self.0
    }
}

#[derive(Clone, Default)]
pub struct Filter {
    pub excludes: Excludes,
    /// The manifest in use, if it lies in the tree.
    pub manifest: Option<Name>,
    /// Whether a top-level [`OWN_FOLDER`] is the user's data, and so a part of the tree.
    pub enters_own_folder: bool,
    pub only: Parts,
    /// Names before this one are passed over.
    pub start: Name,
}

impl Filter {
    /// Whether the walk goes to `name`, given that it went to the parent. Its kind may be unknown.
    pub fn visits(&self, name: &Name, is_folder: Option<bool>) -> bool {
        let on_the_way = || {
            is_folder != Some(false)
                && (self.only.contains(name) || self.only.has_one_below(name))
                && (*name >= self.start || self.start.is_within(name))
        };
        self.manifest.as_ref() != Some(name)
            && (self.enters_own_folder || name.as_bytes() != OWN_FOLDER.as_bytes())
            && !self.excludes.matches(name, is_folder == Some(true))
            && (self.checks(name) || on_the_way())
    }

    /// Whether `entry` is among what was asked for, or is a folder on the way there.
    pub fn includes(&self, entry: &Entry) -> bool {
        self.checks(&entry.name) || entry.kind.is_dir() && self.only.has_one_below(&entry.name)
    }

    /// Whether `name` is among what was asked for.
    pub fn checks(&self, name: &Name) -> bool {
        self.only.contains(name) && *name >= self.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// **These are part of the formats.** If a new `globset` fails one, it must not be used.
    #[test]
    fn what_a_recorded_pattern_means() {
        // The paths that it matches, and some that it does not. One that ends in `/` is a folder.
        for (pattern, matched, unmatched) in [
            ("name", "name a/b/name name/", "Name names a.name"),
            ("*.tmp", "a.tmp .tmp .a.tmp x/a.b.tmp a.tmp/", "a.TMP a.tmpx tmp"),
            ("/top", "top top/", "a/top"),
            ("./top", "top", "a/top"),
            ("a/b", "a/b", "x/a/b"),
            ("cache/", "cache/ a/cache/", "cache a/cache"),
            ("/cache//", "cache/", "cache a/cache/"),
            ("a/*", "a/b a/.b", "a a/b/c"),
            ("a/**", "a/b a/b/c", "a a/ ab"),
            ("a/**/z", "a/z a/b/z a/b/c/z", "az x/a/z"),
            ("**/a/b", "a/b x/y/a/b", "xa/b"),
            ("/a**z", "az abz", "a/z a/b/z"),
            ("*", "a .a a/b", ""),
            ("a?c", "abc a.c", "ac a/c abbc a\u{e9}c"),
            ("a??c", "abbc a\u{e9}c", "abc"),
            ("[a-cx]", "a c x", "d A -"),
            ("[!a]", "b", "a bb"),
            ("[^a]", "b", "a"),
            ("/a[!x]b", "a-b", "axb a/b"),
            ("[]-]", "] -", "a"),
            ("*.{bak,old}", "a.bak a.old", "a.new a.{bak,old}"),
            ("{a,b{c,d}}", "a bc bd", "b"),
            ("a{,b}", "ab", "a"),
            ("\\*\\!", "*!", "a!"),
            ("#a", "#a", "a"),
            ("caf\u{e9}", "caf\u{e9}", "cafe\u{301}"),
        ] {
            let excludes = Excludes::new(&[pattern.into()]).unwrap();
            for (paths, expected) in [(matched, true), (unmatched, false)] {
                for path in paths.split_whitespace() {
                    let name = Name::parse(path.trim_end_matches('/').as_bytes()).unwrap();
                    let found = excludes.matches(&name, path.ends_with('/'));
                    assert_eq!(found, expected, "{pattern} on {path}");
                }
            }
        }
        let odd = Name::parse(b"line\nfeed\xff.tmp").unwrap();
        assert!(Excludes::new(&["l*?.tmp".into()]).unwrap().matches(&odd, false));
        for refused in ["!a", "[a", "[z-a]", "{a", "a}", "a\\", "/"] {
            assert!(Excludes::new(&[refused.into()]).is_err(), "{refused}");
        }
    }

    #[test]
    fn costly_patterns_are_refused_and_plain_ones_are_not() {
        let refusal = |pattern: String| Excludes::new(&[pattern]).err().unwrap();
        assert!(refusal("*a".repeat(200_000)).contains("64 KiB"));
        assert!(refusal("{".repeat(65) + &"}".repeat(65)).contains("nested"));
        let plain = (0..10_000).flat_map(|i| [format!("*.ext{i}"), format!("/a/b/{i}")]);
        assert!(Excludes::new(&Vec::from_iter(plain)).is_ok());
    }
}
