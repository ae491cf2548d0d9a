//! Run under valgrind, as `.ci/library` does. Keys and messages are marked as undefined memory, so that
//! memcheck reports every branch and every address that depends on them.

use std::hint::black_box;
use std::process::ExitCode;

use unimac::hash::EliHash;
use unimac::hash::matrix::{Hasher, Matrix, NotConstantTimeTables};
use unimac::hash::square::{Element, Family};
use unimac::region::{Layout, Region};
use unimac::{Algorithm, Backend, Hctr2, Key, Mac, Packet};

unsafe extern "C" {
    fn mark_secret(bytes: *mut u8, len: usize);
    safe fn errors_so_far() -> u32;
}

fn fill_secret(bytes: &mut [u8]) {
    fastrand::fill(bytes);
    // SAFETY: the request changes no memory, only what valgrind thinks of it.
    unsafe { mark_secret(bytes.as_mut_ptr(), bytes.len()) };
}

fn secret(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fill_secret(&mut bytes);
    bytes
}

fn leaks(work: impl FnOnce()) -> bool {
    let before = errors_so_far();
    work();
    errors_so_far() > before
}

fn mac(algorithm: Algorithm, backend: Backend) {
    for key_len in [16, 24, 32].into_iter().filter(|&len| algorithm.key_lengths().contains(len)) {
        let key = Key::with_backend(algorithm, &secret(key_len), backend).unwrap();
        let nonce = vec![1; algorithm.nonce_len()];
        for len in [0, 1, 16, 33, 127, 600, 1024, 2500, 21_000] {
            let message = secret(len);
            let tag = key.tag(&nonce, &message).unwrap();
            let mut stream = key.start(&nonce).unwrap();
            message.chunks(1111).for_each(|piece| stream.update(piece));
            assert!(stream.verify(&tag).is_ok() && key.verify(&nonce, b"other", &tag).is_err());
        }
        let message = secret(70);
        let packets = [Packet { nonce: &nonce, message: &message }; 8];
        assert!(
            key.verify_batch(&packets, &[&secret(algorithm.tag_len())[..]; 8], &mut [false; 8])
                .is_err()
        );
    }
}

/// The paths that only a long message takes: sharing between threads, and UMAC's 128-bit polynomial.
fn long_mac(algorithm: Algorithm, backend: Backend) {
    let key = Key::with_backend(algorithm, &secret(algorithm.key_len()), backend).unwrap();
    let mut stream = key.start(&vec![1; algorithm.nonce_len()]).unwrap();
    if stream.is_parallel() {
        stream.update_parallel(&secret(if algorithm.name() == "umac64" {
            17 << 20
        } else {
            1 << 20
        }));
    }
    _ = black_box(stream.finish());
}

fn hctr2(backend: Backend) {
    for (key_len, len) in [(16, 16), (24, 100), (32, 1201)] {
        let (cipher, mut data) =
            (Hctr2::with_backend(&secret(key_len), backend).unwrap(), secret(len));
        cipher.encrypt(&mut data, &secret(21)).unwrap();
        cipher.decrypt(&mut data, &[]).unwrap();
        black_box(data);
    }
}

fn elihash(backend: Backend) {
    let hash = EliHash::with_backend(&secret(16), backend).unwrap();
    black_box(hash.hash(&secret(17_001)).unwrap());
}

fn matrix_hash(backend: Backend) {
    let hasher = Hasher::<8>::with_backend(Matrix::repaired(fill_secret).unwrap(), backend);
    let digest = hasher.hash([0; 8], secret(1600).as_chunks().0);
    black_box(hasher.join(digest, digest, 5));
}

fn square_families() {
    let elements = |len| [0; 2].map(|_| Element::<3>::from_le_bytes(&secret(len)).unwrap());
    for family in [Family::SQH_ASM, Family::SQH_C, Family::NMH_STAR, Family::SQH_E, Family::MMH32] {
        black_box(family.hash(&elements(12), &elements(12)).unwrap());
    }
}

fn region() {
    let layout = Layout::<16>::new(64, 64).unwrap();
    let mut memory = vec![0; layout.storage_len() as usize];
    let entropy = |key: &mut [u8; 16]| {
        fill_secret(key);
        Ok(())
    };
    let mut region = Region::with_entropy(layout, &mut memory[..], entropy).unwrap();
    region.write(3, &secret(20)).unwrap();
    region.read(0, &mut [0; 64]).unwrap();
}

fn tables() {
    let tables = NotConstantTimeTables::<8>::new(&Matrix::uniform(fill_secret));
    black_box(tables.hash([0; 8], secret(8).as_chunks().0));
}

fn main() -> ExitCode {
    fastrand::seed(1);
    rayon::ThreadPoolBuilder::new().num_threads(2).build_global().unwrap();
    let (mut passed, mut failed) = (0, 0);
    let mut check = |what: &str, ok: bool| {
        *(if ok { &mut passed } else { &mut failed }) += 1;
        if !ok {
            println!("FAILED: {what}");
        }
    };
    for backend in Backend::available() {
        println!("checking the back end {backend}");
        for &algorithm in Algorithm::all() {
            check(&format!("{algorithm} on {backend}"), !leaks(|| mac(algorithm, backend)));
            check(
                &format!("{algorithm} on {backend}, long"),
                !leaks(|| long_mac(algorithm, backend)),
            );
        }
        check(&format!("HCTR2 on {backend}"), !leaks(|| hctr2(backend)));
        check(&format!("EliHash on {backend}"), !leaks(|| elihash(backend)));
        check(&format!("the matrix hash on {backend}"), !leaks(|| matrix_hash(backend)));
    }
    check("the Square Hash families", !leaks(square_families));
    check("the region", !leaks(region));
    println!("valgrind must now complain of the table method");
    check("the table method went unnoticed; is this running under valgrind?", leaks(tables));
    println!("{passed} passed, {failed} failed");
    ExitCode::from(u8::from(failed > 0))
}
