//! Apart from the rest, because it replaces the allocator.

use allocation_counter::measure;
use unimac::ssh::{NAMES, PacketMac};
use unimac::{Algorithm, Key, Mac, Packet, Tag, Umac128, Vmac128};

#[test]
fn tagging_does_not_allocate() {
    let message = vec![1; 300_000];
    for &algorithm in Algorithm::all() {
        let key = Key::new(algorithm, &vec![2; algorithm.key_len()]).unwrap();
        let nonce = vec![3; algorithm.nonce_len()];
        let packets = [Packet { nonce: &nonce, message: &message }; 9];
        let calls = measure(|| key.tag_batch(&packets, &mut [Tag::default(); 9]).unwrap());
        assert_eq!(calls.count_total, 0, "{algorithm}");
    }
    let calls = measure(|| {
        _ = PacketMac::new(NAMES[0], &[2; 16]).unwrap().tag(0, &[b"head", &message]).unwrap();
        unimac::Hctr2::new(&[2; 32]).unwrap().encrypt_sectors(&mut [0; 8192], 4096, 0).unwrap();
        _ = Umac128::new(&[2; 16]).unwrap().start(b"nonce").unwrap().finish();
        _ = Vmac128::new(&[2; 16]).unwrap().start(b"nonce").unwrap().finish();
    });
    assert_eq!(calls.count_total, 0);
    assert_eq!(measure(|| drop(std::hint::black_box(message.clone()))).count_total, 1);
}
