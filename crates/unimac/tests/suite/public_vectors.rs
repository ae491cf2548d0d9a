//! The vector files, which are not part of this repository. To run these:
//! `UNIMAC_VECTORS=DIR cargo test -p unimac -- --ignored`.

use serde_json::Value;
use unimac::Mac;

use crate::answers::raiju_message;
use crate::raiju::check_designers_digest;
use crate::{keys, pattern};

fn read(file: &str) -> Value {
    let folder =
        std::env::var("UNIMAC_VECTORS").expect("UNIMAC_VECTORS names the folder of vector files");
    serde_json::from_slice(&std::fs::read(format!("{folder}/{file}")).unwrap()).unwrap()
}

fn list(value: &Value) -> &[Value] {
    let list = value.as_array().unwrap();
    assert!(!list.is_empty());
    list
}

fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

/// Checks a row in one call and as a stream, on every back end.
fn check(algorithm: &str, row: &Value, message: &[u8]) {
    let (nonce, tag) = (bytes(&row["nonce"]), bytes(&row["tag"]));
    for (backend, key) in keys(algorithm, &bytes(&row["key"])) {
        assert_eq!(key.verify(&nonce, message, &tag), Ok(()), "{backend}: {row}");
        let mut stream = key.start(&nonce).unwrap();
        let (head, rest) = message.split_at(message.len() / 3);
        stream.update(head);
        stream.update_parallel(rest);
        assert_eq!(stream.verify(&tag), Ok(()), "streamed on {backend}: {row}");
    }
}

fn check_patterned(row: &Value) {
    let message = pattern(row["len"].as_u64().unwrap() as usize, row["seed"].as_u64().unwrap());
    check(row["alg"].as_str().unwrap(), row, &message);
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn lemac() {
    list(&read("lemac.json")["vectors"]).iter().for_each(check_patterned);
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn own_formats() {
    list(&read("own-formats.json")["vectors"]).iter().for_each(check_patterned);
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn umac() {
    for row in list(&read("umac.json")["vectors"]) {
        let part =
            |part: &Value| bytes(&part["hex"]).repeat(part["repeat"].as_u64().unwrap() as usize);
        let message =
            row["parts"].as_array().unwrap().iter().map(part).collect::<Vec<_>>().concat();
        check(&format!("umac{}", 8 * row["tag_bytes"].as_u64().unwrap()), row, &message);
    }
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn raiju() {
    let (file, len) = (read("raiju.json"), |row: &Value| row["len"].as_u64().unwrap() as usize);
    for row in list(&file["hash"]) {
        check_designers_digest(len(row), row["digest"].as_str().unwrap());
    }
    list(&file["mac"]).iter().for_each(|row| check("raiju", row, &raiju_message(len(row))));
    list(&file["more"]).iter().for_each(|row| check("raiju", row, &pattern(len(row), 0)));
}

/// A case must verify exactly if Project Wycheproof calls it valid.
fn wycheproof(algorithm: &str, file: &str) {
    for case in list(&read(file)["testGroups"]).iter().flat_map(|group| list(&group["tests"])) {
        let [key, message, tag] = ["key", "msg", "tag"].map(|field| bytes(&case[field]));
        let nonce = case.get("iv").map(bytes).unwrap_or_default();
        for backend in crate::backends() {
            let result = unimac::Key::with_backend(algorithm.parse().unwrap(), &key, backend)
                .and_then(|key| key.verify(&nonce, &message, &tag));
            assert_eq!(result.is_ok(), case["result"] == "valid", "{backend}: {result:?}: {case}");
        }
    }
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn vmac() {
    wycheproof("vmac64", "vmac_64_test.json");
    wycheproof("vmac128", "vmac_128_test.json");
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn gmac_and_cmac() {
    wycheproof("gmac", "aes_gmac_test.json");
    wycheproof("cmac", "aes_cmac_test.json");
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn polyval() {
    for row in list(&read("Polyval.json")) {
        let [key, message] = ["key_hex", "message_hex"].map(|field| bytes(&row["input"][field]));
        for backend in crate::backends() {
            let hash = unimac::hash::Polyval::with_backend(&key, backend).unwrap();
            assert_eq!(
                hash.hash_blocks(message.as_chunks().0),
                *bytes(&row["hash_hex"]),
                "{backend}: {row}"
            );
        }
    }
}

#[test]
#[ignore = "needs UNIMAC_VECTORS"]
fn hctr2() {
    for row in [read("HCTR2_AES128.json"), read("HCTR2_AES256.json")].iter().flat_map(list) {
        let [key, tweak] = ["key_hex", "tweak_hex"].map(|field| bytes(&row["input"][field]));
        for backend in crate::backends() {
            let cipher = unimac::Hctr2::with_backend(&key, backend).unwrap();
            let mut data = bytes(&row["plaintext_hex"]);
            cipher.encrypt(&mut data, &tweak).unwrap();
            assert_eq!(data, bytes(&row["ciphertext_hex"]), "{backend}: {row}");
            cipher.decrypt(&mut data, &tweak).unwrap();
            assert_eq!(data, bytes(&row["plaintext_hex"]), "{backend}: {row}");
        }
    }
}
