//! The keys below a prefix, as the children of a folder.
//!
//! We read the pages of ListObjectsV2 ourselves. `object_store` gives up a whole page for one key that
//! it cannot express, and takes the key `a/` for `a`.

use std::collections::{BTreeSet, HashSet};
use std::io;

use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use unimac_files::internal::{Child, Kind};

use crate::address::{check_component, invalid, prefix};
use crate::download::facts;
use crate::failure::{Failure, root_cause};
use crate::session::Session;
use crate::transport::Verbatim;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    is_truncated: bool,
    /// Not every store encodes its keys when it is asked to.
    encoding_type: Option<String>,
    next_continuation_token: Option<String>,
    #[serde(default)]
    contents: Vec<Object>,
    #[serde(default)]
    common_prefixes: Vec<Prefix>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
    size: u64,
    e_tag: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Prefix {
    prefix: String,
}

impl Page {
    fn fetch(
        session: &Session,
        prefix: &str,
        page_token: Option<String>,
        max_keys: Option<usize>,
    ) -> Result<Self, Failure> {
        let delimiter = Some("/".into());
        let mut options =
            PaginatedListOptions { delimiter, page_token, max_keys, ..Default::default() };
        options.extensions.insert(Verbatim::default());
        let mut answer = session.wait(session.client.list_paginated(Some(prefix), options))?;
        Self::parse(&answer.result.extensions.remove::<Verbatim>().unwrap_or_default().0)
    }

    fn parse(text: &[u8]) -> Result<Self, Failure> {
        let mut page: Self =
            quick_xml::de::from_reader(text).map_err(|error| garbled(&root_cause(&error)))?;
        if page.encoding_type.as_deref() == Some("url") {
            let keys = page.contents.iter_mut().map(|object| &mut object.key);
            for key in keys.chain(page.common_prefixes.iter_mut().map(|it| &mut it.prefix)) {
                *key = percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into();
            }
        }
        Ok(page)
    }
}

fn garbled(why: &str) -> Failure {
    Failure::Other(format!("the store's listing makes no sense: {why}"))
}

/// Whether any key lies in `folder`.
pub fn is_folder(session: &Session, folder: &Path) -> Result<bool, Failure> {
    let page = Page::fetch(session, &prefix(folder), None, Some(1))?;
    Ok(page.is_truncated || !page.contents.is_empty() || !page.common_prefixes.is_empty())
}

pub fn list(session: &Session, folder: &Path) -> io::Result<Vec<Child>> {
    let prefix = prefix(folder);
    Ok(gather(&prefix, |token| Page::fetch(session, &prefix, token, None))?)
}

/// Nothing here relies on the order of the keys, which not every store keeps.
fn gather(
    prefix: &str,
    mut fetch: impl FnMut(Option<String>) -> Result<Page, Failure>,
) -> Result<Vec<Child>, Failure> {
    let name = |key: &str| {
        let name = key.strip_prefix(prefix).filter(|name| !name.contains('/'));
        name.map(str::to_owned).ok_or_else(|| garbled("it has a key that was not asked for"))
    };
    let (mut folder, mut tokens, mut token) = (Folder::default(), HashSet::new(), None);
    loop {
        let page = fetch(token)?;
        for object in page.contents {
            folder.add_object(name(&object.key)?, &object);
        }
        for Prefix { prefix } in page.common_prefixes {
            folder.add_prefix(name(prefix.strip_suffix('/').unwrap_or(&prefix))?);
        }
        if !page.is_truncated {
            return Ok(folder.finish());
        }
        token = page.next_continuation_token.filter(|token| tokens.insert(token.clone()));
        if token.is_none() {
            return Err(garbled("it does not say where it goes on"));
        }
    }
}

#[derive(Default)]
struct Folder {
    files: Vec<Child>,
    folders: BTreeSet<Box<[u8]>>,
    /// What has no place in a tree, with a name to be reported under.
    misfits: Vec<(String, io::Error)>,
}

impl Folder {
    fn add_object(&mut self, name: String, object: &Object) {
        match check_component(&name) {
            Ok(()) => {
                let file = Kind::File(facts(object.size, object.e_tag.as_deref()));
                self.files.push((name.into_bytes().into(), Ok((file, None))));
            }
            // An empty object with the prefix as its key is how consoles make a folder.
            Err(_) if name.is_empty() && object.size == 0 => {}
            Err(_) if name.is_empty() => {
                let why = invalid("an object whose key ends with a slash is no file");
                self.misfits.push(("(no name)".into(), why));
            }
            Err(why) => self.add_misfit(name, why),
        }
    }

    fn add_prefix(&mut self, name: String) {
        match check_component(&name) {
            Ok(()) => _ = self.folders.insert(name.into_bytes().into()),
            Err(why) => self.add_misfit(name, why),
        }
    }

    fn add_misfit(&mut self, name: String, why: io::Error) {
        let shown = match name.as_str() {
            "" => "(no name)".into(),
            "." | ".." => format!("({name})"),
            _ => name.replace('\0', "(NUL)"),
        };
        self.misfits.push((shown, why));
    }

    fn finish(self) -> Vec<Child> {
        let Self { files: mut children, folders, mut misfits } = self;
        for (name, _) in children.extract_if(.., |(name, _)| folders.contains(name)) {
            let why = invalid("an object has the same name as a folder, which no tree can have");
            misfits.push((format!("{} (object)", String::from_utf8_lossy(&name)), why));
        }
        children.extend(folders.into_iter().map(|name| (name, Ok((Kind::Dir, None)))));
        if !misfits.is_empty() {
            // Of two children with one name, the walk would see only one.
            let mut taken: HashSet<_> = children.iter().map(|(name, _)| name.clone()).collect();
            for (mut name, why) in misfits {
                while !taken.insert(name.as_bytes().into()) {
                    name.push('\'');
                }
                children.push((name.into_bytes().into(), Err(why)));
            }
        }
        children
    }
}

#[cfg(test)]
mod tests {
    use unimac_files::Name;

    use super::*;

    fn object(key: &str, size: u64) -> String {
        format!(
            "<Contents><Key>{key}</Key><ETag>&quot;e&quot;</ETag><Size>{size}</Size></Contents>"
        )
    }

    fn folder(prefix: &str) -> String {
        format!("<CommonPrefixes><Prefix>{prefix}</Prefix></CommonPrefixes>")
    }

    fn page(next: Option<usize>, items: &[String]) -> String {
        let token = next.map(|n| format!("<NextContinuationToken>{n}</NextContinuationToken>"));
        let (more, token, items) = (next.is_some(), token.unwrap_or_default(), items.concat());
        format!(
            "<ListBucketResult><IsTruncated>{more}</IsTruncated>{token}{items}</ListBucketResult>"
        )
    }

    /// The children of `p/`, with `/` after a folder and `!` after a finding.
    fn children(pages: &[String]) -> Result<Vec<String>, Failure> {
        let number = |token: Option<String>| token.map_or(0, |token| token.parse().unwrap());
        let children = gather("p/", |token| Page::parse(pages[number(token)].as_bytes()))?;
        let show = |(name, described): Child| {
            assert!(Name::new(name.to_vec()).is_some_and(|name| name != Name::default()));
            let mark = described.map_or("!", |(kind, _)| if kind == Kind::Dir { "/" } else { "" });
            String::from_utf8(name.into()).unwrap() + mark
        };
        Ok(children.into_iter().map(show).collect())
    }

    #[test]
    fn names_come_back_exactly_across_pages() {
        let first = [object("p/", 0), object("p/ a ", 1), folder("p/d/"), object("p/&amp;%20+", 1)];
        let pages = [page(Some(1), &first), page(Some(2), &[]), page(None, &[folder("p/d/")])];
        assert_eq!(children(&pages).unwrap(), [" a ", "&%20+", "d/"]);
    }

    #[test]
    fn keys_are_decoded_if_the_store_says_that_it_has_encoded_them() {
        let encoded = "<EncodingType>url</EncodingType>".into();
        let items = [object("p/%EF%BF%BF+%2B%2520", 1), folder("p%2Fa%20b%2F"), encoded];
        assert_eq!(children(&[page(None, &items)]).unwrap(), ["\u{ffff} +%20", "a b/"]);
    }

    #[test]
    fn each_misfit_is_a_finding_beside_its_neighbours() {
        let objects =
            ["p/", "p/(no name)", "p/..", "p/a", "p/bell&#x7;", "p/z"].map(|k| object(k, 1));
        let folders = ["p//", "p/./", "p/a/"].map(folder);
        let found = children(&[page(Some(1), &objects), page(None, &folders)]).unwrap();
        let misfits = ["(no name)'!", "(..)!", "bell\x07!", "(no name)''!", "(.)!", "a (object)!"];
        assert_eq!(found, [&["(no name)", "z", "a/"][..], &misfits].concat());
    }

    #[test]
    fn a_listing_that_may_have_gaps_is_refused() {
        let endless = "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>";
        for text in [
            "<html><body>Welcome</body></html>".into(),
            endless.into(),
            page(Some(0), &[]),
            page(None, &[object("q/a", 1)]),
            page(None, &[object("p/a/b", 1)]),
        ] {
            assert!(children(&[text]).unwrap_err().to_string().contains("makes no sense"));
        }
    }
}
