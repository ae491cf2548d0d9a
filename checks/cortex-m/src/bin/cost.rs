//! Prints what one MAC costs, for the script `measure`. Only that MAC is linked.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::mem::MaybeUninit;

use cortex_m_semihosting::hprintln;
use unimac_cortex_m::{exit, instructions, stack};

/// One of ours.
#[allow(unused_macros)]
macro_rules! ours {
    ($mac:ident) => {
        fn expand(key: &[u8]) -> unimac::$mac {
            unimac::$mac::new(key).ok().unwrap()
        }

        fn tag(mac: &impl unimac::Mac, nonce: &[u8], message: &[u8]) {
            black_box(&mac.tag(nonce, message).ok().unwrap());
        }
    };
}

/// One of RustCrypto's, whose key is expanded once and then cloned.
#[allow(unused_macros)]
macro_rules! peer {
    ($mac:ty) => {
        fn expand(key: &[u8]) -> $mac {
            hmac::KeyInit::new_from_slice(key).ok().unwrap()
        }

        fn tag(mac: &$mac, _: &[u8], message: &[u8]) {
            black_box(&hmac::Mac::finalize(hmac::Mac::chain_update(mac.clone(), message)));
        }
    };
}

/// No MAC, to learn the size of the rest of the program.
#[allow(unused_macros)]
macro_rules! nothing {
    () => {
        fn expand(key: &[u8]) -> usize {
            key.len()
        }

        fn tag(_: &usize, _: &[u8], _: &[u8]) {}
    };
}

include!(concat!(env!("OUT_DIR"), "/mac.rs"));

/// The instructions and the stack of `work`.
fn measure(work: &mut dyn FnMut()) -> (u64, usize) {
    (instructions(black_box(work)), stack(black_box(work)))
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (key, nonce) = (&[1; KEY_LEN], &[2; NONCE_LEN]);
    let (mut mac, data) = (MaybeUninit::uninit(), black_box([7; 16384]));
    let (set_up, set_up_stack) = measure(&mut || _ = mac.write(expand(black_box(key))));
    // SAFETY: it has just been written.
    let mac = black_box(unsafe { mac.assume_init_ref() });
    hprintln!("{} {} {}", size_of_val(mac), set_up, set_up_stack);
    for len in [16, 64, 256, 1024, 16384] {
        let (count, stack) = measure(&mut || tag(mac, black_box(nonce), black_box(&data[..len])));
        hprintln!("{} {} {}", len, count, stack);
    }
    exit()
}
