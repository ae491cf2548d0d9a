//! Checks the known answers, and that no count of instructions depends on a secret. Then prints what the
//! program `tags` does on any other CPU.

#![no_std]
#![no_main]

extern crate alloc;

#[path = "../../../../crates/unimac/tests/suite/answers.rs"]
mod answers;
#[path = "../../../src/tags.rs"]
mod tags;

use alloc::string::ToString;
use core::arch::asm;
use core::hint::black_box;

use cortex_m_semihosting::hprintln;
use unimac::{Algorithm, Backend, Key, Mac};
use unimac_cortex_m::{exit, instructions};

#[global_allocator]
static HEAP: embedded_alloc::LlffHeap = embedded_alloc::LlffHeap::empty();

/// The instructions of a tag, under a key and a message that `fill` makes.
fn count(algorithm: Algorithm, len: usize, fill: fn(&mut [u8])) -> u64 {
    let mut secret = [0; 2200];
    fill(&mut secret);
    let key = Key::new(algorithm, &secret[..algorithm.key_len()]).unwrap();
    let nonce = &[1; 16][..algorithm.nonce_len()];
    instructions(&mut || _ = black_box(key.tag(nonce, &secret[..len]).unwrap()))
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: this runs once, before anything is allocated.
    unsafe {
        embedded_alloc::init!(HEAP, 2 << 20);
    }
    answers::each(|name, key, nonce, message, tag| {
        let key = Key::new(name.parse().unwrap(), key).unwrap();
        assert_eq!(key.tag(nonce, message).unwrap().to_string(), tag, "{name}");
    });

    // SAFETY: these do nothing.
    let [one, two] =
        unsafe { [instructions(&mut || asm!("nop")), instructions(&mut || asm!("nop", "nop"))] };
    assert_eq!(two - one, 1, "the timer does not count instructions");
    let fills: [fn(&mut [u8]); 3] = [
        |bytes| fastrand::Rng::with_seed(1).fill(bytes),
        |bytes| bytes.fill(0),
        |bytes| bytes.fill(!0),
    ];
    for &algorithm in Algorithm::all() {
        for len in [0, 7, 20, 47, 64, 100, 300, 2200] {
            let counts = fills.map(|fill| count(algorithm, len, fill));
            assert_eq!(counts, [counts[0]; 3], "{algorithm} on {len} bytes has a secret branch");
        }
    }

    hprintln!("{}", Backend::selected().unwrap());
    tags::each(|line| hprintln!("{}", line.to_string())).unwrap();
    exit()
}
