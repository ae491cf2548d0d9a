use crate::backend::kernel::nh::{self as kernel, CHUNK_LEN};
use crate::keyed::constructors;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::{Backend, Error};

/// NH (RFC 4418, section 5.2), UMAC's first layer: a hash of at most 1,024 bytes to 64 bits, under a
/// key of 256 big-endian words.
///
/// Two messages collide under at most a share 2^−32 of the keys.
#[derive(Clone, Debug)]
pub struct Nh {
    key: Secret<kernel::Key<1>>,
    backend: Backend,
}

constructors!(Nh, "1,024", |key, backend| {
    let mut nh = Self { key: Secret::blank(), backend };
    nh.key.fill(exact_key::<CHUNK_LEN>(key)?.as_chunks().0);
    Ok(nh)
});

impl Nh {
    /// NH of `message`, extended with zeros to a positive multiple of 32 bytes, plus its length in bits.
    pub fn hash(&self, message: &[u8]) -> Result<u64, Error> {
        if message.len() > CHUNK_LEN {
            return Err(Error::TooLong { found: message.len(), most: CHUNK_LEN });
        }
        Ok(short(self.backend, &self.key, message)[0])
    }
}

/// The first layer of each stream, on a message of at most one chunk.
#[inline]
pub(super) fn short<const S: usize>(
    backend: Backend,
    key: &kernel::Key<S>,
    message: &[u8],
) -> [u64; S] {
    with_len(
        kernel::partial(backend, key, 0, if message.is_empty() { &[0] } else { message }),
        message.len(),
    )
}

#[inline(always)]
pub(super) fn with_len<const S: usize>(sums: [u64; S], len: usize) -> [u64; S] {
    sums.map(|sum| sum.wrapping_add(8 * len as u64))
}
