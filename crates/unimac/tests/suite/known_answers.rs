//! The known answers, on each back end.

use unimac::Mac;

use crate::{answers, keys};

fn check(algorithm: &str, key: &[u8], nonce: &[u8], message: &[u8], tag: &str) {
    for (backend, key) in keys(algorithm, key) {
        assert_eq!(key.tag(nonce, message).unwrap().to_string(), tag, "{algorithm} on {backend}");
    }
}

#[test]
fn those_of_standards_and_designers() {
    answers::each(check);
}

#[test]
fn the_longest_of_rfc_4418_as_erratum_3507_corrects_it() {
    check("umac64", b"abcdefghijklmnop", b"bcdefghi", &vec![b'a'; 1 << 25], "faca46f856e9b45f");
}
