//! The back ends against each other: `cargo fuzz run backends`, in `checks`.

#![no_main]

use unimac::{Algorithm, Backend, Hctr2, Key, Mac};

libfuzzer_sys::fuzz_target!(|input: ([u8; 32], [u8; 16], [u8; 4], u16, &[u8])| {
    let (secret, nonce, [row, key_len, nonce_len, repeats], cut, message) = input;
    let (secret, nonce) =
        (&secret[..16 + 8 * usize::from(key_len % 3)], &nonce[..usize::from(nonce_len % 17)]);
    // Now and then, a message long enough for the tree's chunks.
    let message = message.repeat(if repeats > 250 { 40 } else { 1 });
    let (head, rest) = message.split_at(usize::from(cut) % (message.len() + 1));

    let outcome =
        |backend| match Algorithm::all().get(usize::from(row) % (Algorithm::all().len() + 1)) {
            Some(&algorithm) => {
                let key = Key::with_backend(algorithm, secret, backend)?;
                let mut stream = key.start(nonce)?;
                stream.update(head);
                stream.update(rest);
                let tag = stream.finish();
                assert_eq!(key.verify(nonce, &message, &tag), Ok(()));
                Ok::<_, unimac::Error>(tag.to_vec())
            }
            None => {
                let (cipher, mut data) = (Hctr2::with_backend(secret, backend)?, rest.to_vec());
                cipher.encrypt(&mut data, head)?;
                let encrypted = data.clone();
                cipher.decrypt(&mut data, head)?;
                assert_eq!(data, rest);
                Ok(encrypted)
            }
        };
    let outcomes: Vec<_> = Backend::available().map(outcome).collect();
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
});
