//! A few tags from other implementations and from standards, which need no vector file.

use unimac::Mac;

use crate::keys;

#[track_caller]
fn check(algorithm: &str, key: &[u8], nonce: &[u8], message: &[u8], tag: &str) {
    for (backend, key) in keys(algorithm, key) {
        assert_eq!(key.tag(nonce, message).unwrap().to_string(), tag, "{algorithm} on {backend}");
    }
}

#[test]
fn the_lemac_designers_code() {
    check("lemac", &[0; 16], &[0; 16], b"", "52282e853c9cfeb5537d33fb916a341f");
    check("lemac0", &[0; 16], &[0; 16], b"", "d93e95c08ef1f63264d925c3210112b7");
    check("petitmac", &[0; 16], &[0; 16], b"", "6c8f75e007cdbbc6f3fda1dc67be2b44");
}

#[test]
fn rfc_4231() {
    let tag = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    check("hmac-sha256", b"Jefe", b"", b"what do ya want for nothing?", tag);
}
