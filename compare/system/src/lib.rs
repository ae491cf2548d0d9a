//! The Rust side of `adapter.cpp`.

use std::ffi::{CString, c_char, c_int, c_void};

#[repr(C)]
struct Bytes(*const u8, usize);

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len())
    }
}

unsafe extern "C" {
    fn peer_new(name: *const c_char, key: Bytes, nonce: Bytes) -> *mut c_void;
    fn peer_free(peer: *mut c_void);
    fn peer_tag(peer: *mut c_void, nonce: Bytes, message: Bytes, out: *mut u8) -> usize;
    fn xts_new(key: &[u8; 64]) -> *mut c_void;
    fn xts_encrypt(context: *mut c_void, tweak: &[u8; 16], data: *mut u8, len: c_int);
}

/// A MAC of Nettle (UMAC, Poly1305-AES), Crypto++ (VMAC) or OpenSSL (GMAC, CMAC, `hmac-*`).
pub struct SystemMac {
    peer: *mut c_void,
    tag: [u8; 32],
}

impl SystemMac {
    /// Crypto++ 8.7's VMAC-64 keeps its old pad, and so gives wrong tags, when a new nonce differs from
    /// the last one in the upper seven bits of its last byte. Later nonces must share those bits with
    /// `first_nonce`, which the other peers ignore.
    pub fn new(name: &str, key: &[u8], first_nonce: &[u8]) -> Self {
        assert!(key.len() >= if name == "poly1305-aes" { 32 } else { 16 });
        let c_name = CString::new(name).unwrap();
        // SAFETY: all are live, and the key is as long as Nettle, which takes no length, assumes.
        let peer = unsafe { peer_new(c_name.as_ptr(), key.into(), first_nonce.into()) };
        assert!(!peer.is_null(), "no peer has {name}");
        Self { peer, tag: [0; 32] }
    }

    /// The nonce is empty, or has a length that the algorithm allows.
    #[inline]
    pub fn tag(&mut self, nonce: &[u8], message: &[u8]) -> &[u8] {
        // SAFETY: the peer and the slices are live, and no tag is longer than 32 bytes.
        let len =
            unsafe { peer_tag(self.peer, nonce.into(), message.into(), self.tag.as_mut_ptr()) };
        &self.tag[..len]
    }
}

impl Drop for SystemMac {
    fn drop(&mut self) {
        // SAFETY: `peer_new` made it, and nothing uses it after this.
        unsafe { peer_free(self.peer) }
    }
}

/// OpenSSL's AES-256-XTS, as a function of a tweak and a sector. Its key is never freed.
pub fn xts() -> impl FnMut(&[u8; 16], &mut [u8]) {
    // SAFETY: the key has the length that the function reads.
    let context = unsafe { xts_new(&std::array::from_fn(|i| i as u8)) };
    // SAFETY: the context lives for ever, and the length is the slice's.
    move |tweak, sector| unsafe {
        xts_encrypt(context, tweak, sector.as_mut_ptr(), sector.len().try_into().unwrap())
    }
}
