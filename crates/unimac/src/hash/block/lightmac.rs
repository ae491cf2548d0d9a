use crate::Block;
use crate::backend::kernel::block_hash::sum;
use crate::buffer::{Buffer, padded_block};
use crate::cipher::Aes;
use crate::hash::{UniversalHash, xor};
use crate::keyed::constructors;
use crate::secret::Secret;

/// The hash of LightMAC (Luykx, Preneel, Tischhauser and Yasuda, FSE 2016). Its ε does not grow with
/// the length of the message.
///
/// The counter has s = 64 bits, so that no message can exhaust it. As in the designers' C code, it is
/// big-endian and begins at 1, and the last piece, which is padded and not encrypted, is shorter than
/// the others and may be empty.
#[derive(Clone, Debug)]
pub struct LightMacHash(Aes);

constructors!(LightMacHash, "16, 24 or 32", |key, backend| Aes::new(key, backend)
    .map(Self::derive));

impl LightMacHash {
    pub(crate) fn derive(cipher: Aes) -> Self {
        Self(cipher)
    }
}

#[derive(Clone, Debug)]
pub struct State {
    sum: Secret<Block>,
    count: u64,
    buffer: Buffer<8>,
}

impl UniversalHash for LightMacHash {
    type Digest = [u8; 16];
    type State = State;

    fn start(&self) -> State {
        State { sum: Secret::blank(), count: 0, buffer: Buffer::new() }
    }

    fn update(&self, state: &mut State, data: &[u8]) {
        state.buffer.feed(data, |pieces| {
            let mut count = state.count;
            let more = sum(
                self.0.backend(),
                self.0.schedule(),
                pieces,
                #[inline(always)]
                move |piece| {
                    count += 1;
                    (u128::from(count.swap_bytes()) | u128::from(u64::from_le_bytes(*piece)) << 64)
                        .to_le_bytes()
                },
            );
            *state.sum = xor(*state.sum, more);
            state.count += pieces.len() as u64;
        });
    }

    fn finish(&self, state: State) -> Block {
        xor(*state.sum, padded_block(state.buffer.tail(), 0x80, 0))
    }
}
