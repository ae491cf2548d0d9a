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

#[test]
fn rfc_4418() {
    let (key, nonce) = (b"abcdefghijklmnop", b"bcdefghi");
    check("umac32", key, nonce, b"", "113145fb");
    check("umac64", key, nonce, b"aaa", "44b5cb542f220104");
    check("umac96", key, nonce, &b"abc".repeat(500), "8824a260c53c66a36c9260a6");
    // As erratum 3507 corrects it.
    check("umac64", key, nonce, &vec![b'a'; 1 << 25], "faca46f856e9b45f");
}

#[test]
fn the_vmac_draft() {
    let (key, nonce) = (b"abcdefghijklmnop", b"bcdefghi");
    check("vmac64", key, nonce, b"", "2576be1c56d8b81b");
    check("vmac64", key, nonce, &b"abc".repeat(100), "4492df6c5cac1bbe");
    check("vmac128", key, nonce, b"abc", "4ee815a06a1d71edd36fc75d51188a42");
}

#[test]
fn the_vectors_in_the_definition_of_lemac_tree() {
    let (key, nonce): (Vec<u8>, Vec<u8>) = ((0..16).collect(), (16..32).collect());
    let (_, table) =
        include_str!("../../../../docs/lemac-tree.md").split_once("|--:|---|\n").unwrap();
    assert!(table.lines().count() > 1);
    for row in table.lines() {
        let (len, tag) = row.trim_matches(['|', ' ', '`']).split_once(" | `").unwrap();
        check("lemac-tree", &key, &nonce, &crate::pattern(len.parse().unwrap(), 0), tag);
    }
}
