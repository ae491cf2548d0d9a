//! A few tags from other implementations and from standards, which need no vector file. The program for
//! the Cortex-M includes this file too, so it does without `std`.

extern crate alloc;

use alloc::vec::Vec;

/// The message of the vector files: byte i is (i² + 7i + seed) mod 251.
pub fn pattern(len: usize, seed: u64) -> Vec<u8> {
    (0..len as u64).map(|i| ((i * i + 7 * i + seed) % 251) as u8).collect()
}

/// Gives `check` the algorithm, key, nonce, message and tag of each.
pub fn each(mut check: impl FnMut(&str, &[u8], &[u8], &[u8], &str)) {
    // The LeMac designers' code.
    check("lemac", &[0; 16], &[0; 16], b"", "52282e853c9cfeb5537d33fb916a341f");
    check("lemac0", &[0; 16], &[0; 16], b"", "d93e95c08ef1f63264d925c3210112b7");
    check("petitmac", &[0; 16], &[0; 16], b"", "6c8f75e007cdbbc6f3fda1dc67be2b44");

    // RFC 4231.
    let tag = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    check("hmac-sha256", b"Jefe", b"", b"what do ya want for nothing?", tag);

    // RFC 4418, and the VMAC draft.
    let (key, nonce) = (b"abcdefghijklmnop", b"bcdefghi");
    check("umac32", key, nonce, b"", "113145fb");
    check("umac64", key, nonce, b"aaa", "44b5cb542f220104");
    check("umac96", key, nonce, &b"abc".repeat(500), "8824a260c53c66a36c9260a6");
    check("vmac64", key, nonce, b"", "2576be1c56d8b81b");
    check("vmac64", key, nonce, &b"abc".repeat(100), "4492df6c5cac1bbe");
    check("vmac128", key, nonce, b"abc", "4ee815a06a1d71edd36fc75d51188a42");

    // The definition of `lemac-tree`.
    let (key, nonce): (Vec<u8>, Vec<u8>) = ((0..16).collect(), (16..32).collect());
    let (_, table) =
        include_str!("../../../../docs/lemac-tree.md").split_once("|--:|---|\n").unwrap();
    assert!(table.lines().count() > 1);
    for row in table.lines() {
        let (len, tag) = row.trim_matches(['|', ' ', '`']).split_once(" | `").unwrap();
        check("lemac-tree", &key, &nonce, &pattern(len.parse().unwrap(), 0), tag);
    }

    // The LightMAC designers' code, with AES and a 64-bit counter.
    for (len, tag) in [
        (0, "61527cb5aa3d30c06f191103b067be11"),
        (7, "e54f394afa0e1d9ef6c56fb47a0e298e"),
        (8, "1cb208f5b84b9ceef838b98a5ae34856"),
        (65, "7306a60bdde12a522bd11e36aa1cacfe"),
        (3000, "458f04c91b1654988f282a18599ef09d"),
    ] {
        check("lightmac", &Vec::from_iter(0..32), b"", &pattern(len, 0), tag);
    }

    // The GCM specification, and the Poly1305 paper.
    check("gmac", &[0; 16], &[0; 12], b"", "58e2fccefa7e3061367f1d57a4e7455a");
    let key =
        hex::decode("ec074c835580741701425b623235add6851fc40c3467ac0be05cc20404f3f700").unwrap();
    let nonce = hex::decode("fb447350c4e868c52ac3275cf9d4327e").unwrap();
    check("poly1305-aes", &key, &nonce, &[0xf3, 0xf6], "f4c633c3044fc145f84f335cb81953de");

    // The RaijuHash designers' code.
    let key = hex::decode("1032547698badcfeefcdab8967452301").unwrap();
    check("raiju", &key, &[42], &raiju_message(5000), "60212059dae84839ff06c49037e9aac9");
}

/// The message of the RaijuHash designers' vectors.
pub fn raiju_message(len: usize) -> Vec<u8> {
    (0..len).map(|i| (31 * i + 7) as u8).collect()
}
