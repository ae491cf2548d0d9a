//! Every kernel at every tail length, with a page that faults right before, and then right after, its input.

use unimac::{Algorithm, Backend, Hctr2, Key, Mac, Packet, Tag};

const PAGE: usize = 64 << 10;
const ROOM: usize = 3 * PAGE;

/// `ROOM` bytes between two pages that cannot be touched.
fn guarded() -> &'static mut [u8] {
    // SAFETY: the mapping is new and never unmapped, and the slice is the part that is made accessible.
    unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let start =
            libc::mmap(std::ptr::null_mut(), ROOM + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        assert_eq!(
            libc::mprotect(start.byte_add(PAGE), ROOM, libc::PROT_READ | libc::PROT_WRITE),
            0
        );
        std::slice::from_raw_parts_mut(start.byte_add(PAGE).cast(), ROOM)
    }
}

/// Where `len` bytes touch the first guard, and where the second.
fn both_ends(len: usize) -> [std::ops::Range<usize>; 2] {
    [0..len, ROOM - len..ROOM]
}

fn lengths() -> impl Iterator<Item = usize> {
    (0..=1300).chain(
        [2048, 4096, 8064, 8192, 65536, 66560, 131072]
            .into_iter()
            .flat_map(|edge| edge - 1..=edge + 1),
    )
}

#[test]
fn the_guards_are_there() {
    let room = guarded().as_ptr_range();
    let (_reader, writer) = std::io::pipe().unwrap();
    // SAFETY: the kernel checks the address, and reports a bad one as an error.
    let readable = |at: *const u8| unsafe { libc::write(std::os::fd::AsRawFd::as_raw_fd(&writer), at.cast(), 1) } == 1;
    assert_eq!(
        [room.start.wrapping_sub(1), room.start, room.end].map(readable),
        [false, true, false]
    );
}

#[test]
fn macs() {
    // All bytes are equal, so both ends must give one tag.
    let room = guarded();
    room.fill(0x5a);
    for (&algorithm, backend) in
        Algorithm::all().iter().flat_map(|a| Backend::available().map(move |b| (a, b)))
    {
        let keys = both_ends(algorithm.key_len())
            .map(|at| Key::with_backend(algorithm, &room[at], backend).unwrap());
        for len in lengths() {
            let nonce_len = if algorithm.nonce_lengths().contains(len % 40) {
                len % 40
            } else {
                algorithm.nonce_len()
            };
            let [first, second] = [0, 1].map(|end| {
                let [nonce, message] =
                    [nonce_len, len].map(|len| &room[both_ends(len)[end].clone()]);
                let mut stream = keys[end].start(nonce).unwrap();
                stream.update(message);
                [stream.finish(), keys[end].tag(nonce, message).unwrap()]
            });
            assert!(first == second && first[0] == first[1], "{algorithm} on {backend}, {len}");
        }
    }
}

/// Packets of one length share a vector.
#[test]
fn batches() {
    let room = guarded();
    room.fill(0x5a);
    for (&algorithm, backend) in
        Algorithm::all().iter().flat_map(|a| Backend::available().map(move |b| (a, b)))
    {
        let key = Key::with_backend(algorithm, &room[..algorithm.key_len()], backend).unwrap();
        for len in 0..=130 {
            let packets: [_; 8] = std::array::from_fn(|i| {
                let [nonce, message] = [algorithm.nonce_len(), len]
                    .map(|len| &room[both_ends(len)[(i + len / 3) % 2].clone()]);
                Packet { nonce, message }
            });
            let mut tags = [Tag::default(); 8];
            key.tag_batch(&packets, &mut tags).unwrap();
            let expected = key.tag(packets[0].nonce, packets[0].message).unwrap();
            assert_eq!(tags, [expected; 8], "{algorithm} on {backend}, {len}");
        }
    }
}

#[test]
fn hctr2() {
    let (room, tweaks) = (guarded(), guarded());
    for cipher in
        Backend::available().map(|backend| Hctr2::with_backend(&[1; 32], backend).unwrap())
    {
        for len in lengths().skip(16) {
            for (at, tweak) in both_ends(len).into_iter().zip(both_ends(len % 70)) {
                cipher.encrypt(&mut room[at.clone()], &tweaks[tweak.clone()]).unwrap();
                cipher.decrypt(&mut room[at], &tweaks[tweak]).unwrap();
            }
        }
        assert!(room.iter().all(|&byte| byte == 0));
    }
}
