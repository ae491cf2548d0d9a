//! `ssh://[USER@]HOST[:PORT]/PATH`.

use std::fmt;
use std::net::Ipv6Addr;

/// Whom to call. The parts go on `ssh`'s command line, and its configuration may put them into a
/// shell's, so they have no character that means anything to either.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub user: Option<String>,
    pub name: String,
    pub port: Option<u16>,
}

fn is_plain(word: &str, also: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c) || also.contains(c);
    !word.is_empty() && !word.starts_with('-') && word.chars().all(is_allowed)
}

/// The host, and the path with a slash before each component.
pub fn parse(url: &str) -> Result<(Host, String), &'static str> {
    const FORM: &str = "give ssh://[USER@]HOST[:PORT]/PATH";
    let (_, rest) = url
        .split_once("://")
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("ssh"))
        .ok_or(FORM)?;
    let (authority, path) = rest.split_once('/').ok_or(FORM)?;
    let (user, rest) =
        authority.rsplit_once('@').map_or((None, authority), |it| (Some(it.0), it.1));
    let (name, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
        Some((name, port)) => (name, Some(port.parse().ok().filter(|&port| port > 0).ok_or(FORM)?)),
        None => (rest, None),
    };
    let in_brackets = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    if !in_brackets.map_or(is_plain(name, ""), |address| address.parse::<Ipv6Addr>().is_ok())
        || !user.is_none_or(|user| is_plain(user, "@"))
    {
        return Err(
            "a host or a user has only letters, digits, `.`, `_` and `-`, and no `-` first",
        );
    }
    let parts = Vec::from_iter(path.split('/').filter(|part| !matches!(*part, "" | ".")));
    if parts.contains(&"..") || path.contains('\0') || path.len() > 4096 {
        return Err("give the path without `..`, in at most 4096 bytes");
    }
    let host = Host { user: user.map(Into::into), name: in_brackets.unwrap_or(name).into(), port };
    Ok((host, parts.iter().flat_map(|part| ["/", part]).collect()))
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.user.iter().try_for_each(|user| write!(f, "{user}@"))?;
        if self.name.contains(':') {
            write!(f, "[{}]", self.name)
        } else {
            f.write_str(&self.name)
        }?;
        self.port.iter().try_for_each(|port| write!(f, ":{port}"))
    }
}

#[test]
fn an_address_has_one_spelling_and_no_option_in_it() {
    let spelt = |url| parse(url).map(|(host, path)| format!("{host}{path}"));
    assert_eq!(spelt("SSH://me@nas:22//a/./b c/"), Ok("me@nas:22/a/b c".into()));
    assert_eq!(spelt("ssh://[::1]:2222/~/-x;$(y)"), Ok("[::1]:2222/~/-x;$(y)".into()));
    assert_eq!(spelt("ssh://me@work@[::1]/a"), Ok("me@work@[::1]/a".into()));
    let hosts =
        ["", "-oProxyCommand=x", "-l@nas", "a b", "`x`", "$(x)@nas", "nas:", "nas:0", "[x]"];
    for url in hosts.map(|host| format!("ssh://{host}/a")) {
        assert!(parse(&url).is_err(), "{url}");
    }
    for url in ["ssh://nas", "ssh://nas:photos/a", "ssh://nas/a/../b", "s3://nas/a"] {
        assert!(parse(url).is_err(), "{url}");
    }
}
