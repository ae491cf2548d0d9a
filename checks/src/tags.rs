//! Tags that reach every kernel, to compare between CPUs. It does without `std`, for the Cortex-M.

extern crate alloc;

use alloc::vec;
use alloc::vec::Vec;
use core::fmt::Arguments;

use unimac::{Algorithm, Error, Hctr2, Key, Mac, Packet, Tag};

/// Gives `print` one line at a time.
pub fn each(print: impl Fn(Arguments<'_>)) -> Result<(), Error> {
    let mut data = vec![0; 140_000];
    let mut rng = fastrand::Rng::with_seed(1);
    data.fill_with(|| rng.u8(..));
    let lengths = || (0..700).step_by(11).chain([4096, 70_000, 140_000]);

    for &algorithm in Algorithm::all() {
        let key = Key::new(algorithm, &data[..algorithm.key_len()])?;
        let packet = |len| Packet {
            nonce: &data[len % 99..][..algorithm.nonce_len()],
            message: &data[..len],
        };
        let packets: Vec<_> = lengths().map(packet).collect();
        let mut tags = vec![Tag::default(); packets.len()];
        key.tag_batch(&packets, &mut tags)?;
        for (Packet { nonce, message }, tag) in packets.into_iter().zip(tags) {
            print(format_args!("{algorithm} {} {tag} {}", message.len(), key.tag(nonce, message)?));
        }
    }
    let cipher = Hctr2::new(&data[..32])?;
    // At each width, both sides of the lengths at which a first and a second stride are stitched.
    let edges = [656, 784, 1040, 1168, 1296, 1552].into_iter().flat_map(|edge| edge - 1..=edge + 1);
    for len in lengths().filter(|&len| len >= 16).chain(edges) {
        let mut text = data[..len].to_vec();
        cipher.encrypt(&mut text, &data[..len % 70])?;
        // The first block depends on all the others.
        print(format_args!("HCTR2 {len} {:02x?}", &text[..16]));
        cipher.decrypt(&mut text, &data[..len % 70])?;
        assert_eq!(text, data[..len]);
    }
    Ok(())
}
