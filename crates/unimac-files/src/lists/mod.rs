//! Other tools' checksum lists: GNU's, BSD's, OpenSSL's, BagIt's and hashdeep's.

mod digest;
mod parse;

pub use digest::{Digest, Digesting};
pub use parse::{Claim, parse};

/// A line as `sha256sum` writes it.
pub fn gnu_line(digest: &[u8], name: &[u8]) -> Vec<u8> {
    let escaped = name.iter().flat_map(|byte| match byte {
        b'\\' => b"\\\\",
        b'\n' => b"\\n",
        b'\r' => b"\\r",
        byte => std::slice::from_ref(byte),
    });
    let escaped = Vec::from_iter(escaped.copied());
    let mark = if escaped == name { "" } else { "\\" };
    // To `sha256sum`, a bare dash is standard input.
    let folder = if name == b"-" { "./" } else { "" };
    let start = format!("{mark}{:x}  {folder}", base16ct::HexDisplay(digest));
    [start.as_bytes(), &escaped, b"\n"].concat()
}
