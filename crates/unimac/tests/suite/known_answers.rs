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

#[test]
fn the_lightmac_designers_code_with_aes_and_a_64_bit_counter() {
    for (len, tag) in [
        (0, "61527cb5aa3d30c06f191103b067be11"),
        (7, "e54f394afa0e1d9ef6c56fb47a0e298e"),
        (8, "1cb208f5b84b9ceef838b98a5ae34856"),
        (65, "7306a60bdde12a522bd11e36aa1cacfe"),
        (3000, "458f04c91b1654988f282a18599ef09d"),
    ] {
        check("lightmac", &Vec::from_iter(0..32), b"", &crate::pattern(len, 0), tag);
    }
}

#[test]
fn the_gcm_specification_and_the_poly1305_paper() {
    check("gmac", &[0; 16], &[0; 12], b"", "58e2fccefa7e3061367f1d57a4e7455a");
    let key =
        hex::decode("ec074c835580741701425b623235add6851fc40c3467ac0be05cc20404f3f700").unwrap();
    let nonce = hex::decode("fb447350c4e868c52ac3275cf9d4327e").unwrap();
    check("poly1305-aes", &key, &nonce, &[0xf3, 0xf6], "f4c633c3044fc145f84f335cb81953de");
}
