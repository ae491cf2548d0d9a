//! UMAC for SSH packets.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use unimac::ssh::{NAMES, PacketMac};

use crate::raw;
use crate::status::{Failure, guard};

#[unsafe(no_mangle)]
extern "C" fn unimac_ssh_name_at(index: usize) -> *const c_char {
    static C_NAMES: LazyLock<Vec<CString>> =
        LazyLock::new(|| NAMES.iter().flat_map(|&name| CString::new(name)).collect());
    C_NAMES.get(index).map_or(std::ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_ssh_new(
    out: raw::Out<'_, PacketMac>,
    name: *const c_char,
    key: *const u8,
    key_len: usize,
) -> c_int {
    // SAFETY: the header asks for a string and for `key_len` bytes.
    let new = || unsafe { Ok(PacketMac::new(raw::name(name)?, raw::bytes(key, key_len)?)?) };
    guard(|| raw::construct(out, new))
}

#[unsafe(no_mangle)]
extern "C" fn unimac_ssh_free(_: Option<Box<PacketMac>>) {}

#[unsafe(no_mangle)]
extern "C" fn unimac_ssh_tag_len(mac: Option<&PacketMac>) -> usize {
    mac.map_or(0, PacketMac::tag_len)
}

#[unsafe(no_mangle)]
extern "C" fn unimac_ssh_is_encrypt_then_mac(mac: Option<&PacketMac>) -> bool {
    mac.is_some_and(PacketMac::is_encrypt_then_mac)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_ssh_tag(
    mac: Option<&mut PacketMac>,
    sequence: u32,
    packet: *const u8,
    len: usize,
    tag: *mut u8,
    tag_len: usize,
) -> c_int {
    guard(|| {
        let (mac, out) = (mac.ok_or(Failure::NULL)?, raw::span(tag, tag_len)?);
        // A call that fails must not spend the sequence number.
        if tag_len != mac.tag_len() {
            return Err(Failure::TAG_LENGTH);
        }
        // SAFETY: each buffer has its length, and the packet is done with before the tag is written.
        unsafe { raw::write(out, &mac.tag(sequence, &[raw::bytes(packet, len)?])?) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_ssh_verify(
    mac: Option<&PacketMac>,
    sequence: u32,
    packet: *const u8,
    len: usize,
    tag: *const u8,
    tag_len: usize,
) -> c_int {
    guard(|| {
        // SAFETY: each buffer has its length.
        let (packet, tag) = unsafe { (raw::bytes(packet, len)?, raw::bytes(tag, tag_len)?) };
        Ok(mac.ok_or(Failure::NULL)?.verify(sequence, &[packet], tag)?)
    })
}
