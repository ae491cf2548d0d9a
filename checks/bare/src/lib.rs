//! Built for `wasm32-unknown-unknown`. It would not link if anything wanted `std` or an allocator.

#![no_std]

use unimac::{Mac, PetitMac, Stream};

// The sizes that the documentation states.
const _: () = assert!(size_of::<PetitMac>() == 848 && size_of::<Stream<&PetitMac>>() == 160);

/// Whether `tag` is right.
// SAFETY: nothing else in the module has this name.
#[unsafe(no_mangle)]
pub extern "C" fn verify(
    key: &[u8; 16],
    nonce: &[u8; 16],
    data: &[u8; 256],
    len: usize,
    tag: &[u8; 16],
) -> bool {
    let message = &data[..len.min(data.len())];
    PetitMac::new(key).and_then(|mac| mac.verify(nonce, message, tag)).is_ok()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    core::arch::wasm32::unreachable()
}
