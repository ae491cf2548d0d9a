//! The back ends against each other: `cargo fuzz run backends`, in `checks`.

#![no_main]

use unimac::{Algorithm, Backend, Hctr2, Key, Mac, Packet, Tag};

libfuzzer_sys::fuzz_target!(|input: ([u8; 32], [u8; 16], [u8; 4], u16, &[u8])| {
    let (secret, nonce, [row, key_len, nonce_len, repeats], cut, message) = input;
    let (secret, nonce) =
        (&secret[..16 + 8 * usize::from(key_len % 3)], &nonce[..usize::from(nonce_len % 17)]);
    // Now and then, a message long enough for several of `raiju`'s chunks, or of the tree's.
    let least = match repeats {
        ..240 => 0,
        240..252 => usize::from(cut) / 3,
        252.. => 3 * usize::from(cut),
    };
    let message = message.repeat(1 + least / message.len().max(1));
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
                // Overlapping packets, whose lengths are equal or nearly so.
                let packets: [_; 8] = std::array::from_fn(|i| {
                    let rest = rest.get(i..).unwrap_or_default();
                    let len = usize::from(repeats) + i * usize::from(cut % 4);
                    Packet { nonce, message: &rest[..rest.len().min(len)] }
                });
                let mut tags = [Tag::default(); 8];
                key.tag_batch(&packets, &mut tags)?;
                Ok::<_, unimac::Error>(
                    [tag].iter().chain(&tags).flat_map(|tag| tag.to_vec()).collect::<Vec<_>>(),
                )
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
    // The portable back end would take nearly all the time, so it sees only some of the long messages.
    let portable = message.len() < 4096 || cut % 16 == 0;
    let outcomes: Vec<_> = Backend::available().skip(usize::from(!portable)).map(outcome).collect();
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
});
