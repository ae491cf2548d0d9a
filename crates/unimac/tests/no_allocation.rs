//! Apart from the rest, because it replaces the allocator.

use allocation_counter::measure;
use unimac::channel::{self, Role};
use unimac::ssh::{NAMES, PacketMac};
use unimac::{Algorithm, Key, Mac, Packet, Status, Tag, Umac128, Vmac128};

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

#[test]
fn a_channel_does_not_allocate_for_a_packet() {
    for &algorithm in Algorithm::all().iter().filter(|a| a.status() != Status::Legacy) {
        let end = |role| channel::with_algorithm(algorithm, &[2; 16], &[3; 16], role).unwrap();
        let (mut sender, mut receiver) = (end(Role::Initiator).0, end(Role::Responder).1);
        let calls = measure(|| {
            receiver.unwrap(sender.wrap(&[1; 1200], &mut [0; 1500]).unwrap()).unwrap();
        });
        assert_eq!(calls.count_total, 0, "{algorithm}");
    }
    let open = || _ = channel::new::<Umac128>(&[2; 16], &[3; 16], Role::Initiator).unwrap();
    assert_eq!(measure(open).count_total, 0);
}
