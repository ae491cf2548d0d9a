//! The hash of `lemac-tree`, which `docs/lemac-tree.md` defines.

use super::lemac::{self, OuterKeys};
use super::{DelayedHash, Outer, UniversalHash, XorUniversal};
use crate::backend::kernel::lemac_tree::{self as kernel, CHUNK_LEN, Lanes, LeafKey, RootKey};
use crate::buffer::Buffer;
use crate::cipher::Aes;
use crate::keyed::constructors;
use crate::lengths::exact_key;
use crate::secret::Secret;
use crate::split::{Internal, PART_LEN, Part, Split};
use crate::{Backend, Block};

/// LeMac's hash of the digests of a message's lanes and of its length.
///
/// It inherits LeMac's heuristic, and has had no outside review.
#[derive(Clone, Debug)]
pub struct LeMacTreeHash {
    leaf: DelayedHash<2>,
    leaf_mask: Secret<Block>,
    leaf_outer: Aes,
    root: DelayedHash<2>,
}

constructors!(LeMacTreeHash, "16", |key, backend| Ok(Self::derive(exact_key(key)?, backend).0));

impl LeMacTreeHash {
    pub(crate) fn derive(key: &Block, backend: Backend) -> (Self, OuterKeys) {
        let labels = [*b"unimac tree leaf", *b"unimac tree root"];
        let keys = Aes::new_128(key, backend).derive::<2>(|i| labels[i as usize]);
        let (leaf, leaf_keys) = DelayedHash::derive(&keys[0], backend);
        let (root, root_keys) = DelayedHash::derive(&keys[1], backend);
        let leaf_mask = Secret(leaf_keys.nonce.encrypt([0; 16]));
        (Self { leaf, leaf_mask, leaf_outer: leaf_keys.tag, root }, root_keys)
    }

    fn backend(&self) -> Backend {
        self.leaf_outer.backend()
    }

    fn leaf_key(&self) -> LeafKey<'_> {
        let outer = self.leaf_outer.schedule();
        LeafKey { start: &self.leaf.start, f: &self.leaf.f, mask: &self.leaf_mask, outer }
    }

    /// Writes the hash of `message`, or with `outer` its tag, if it is one chunk.
    #[inline]
    fn in_one_kernel(&self, message: &[u8], outer: Option<&Outer<'_>>, result: &mut Block) -> bool {
        let root = RootKey { start: &self.root.start, f: &self.root.f };
        let fits = (1..=CHUNK_LEN).contains(&message.len());
        if fits {
            kernel::whole_message(self.backend(), &self.leaf_key(), root, message, outer, result);
        }
        fits
    }

    /// Passes the digests of the chunk in progress to the root, and begins the next.
    fn close_chunk(&self, state: &mut State) {
        let digests = Secret(kernel::finish(
            self.backend(),
            self.leaf_key(),
            Some(&state.lanes),
            state.buffer.tail(),
        ));
        self.root.update(&mut state.root, digests.as_flattened());
        *state.lanes = self.leaf_key().lanes();
    }
}

#[derive(Clone, Debug)]
pub struct State {
    root: lemac::State,
    /// The chunk in progress.
    lanes: Secret<Lanes>,
    buffer: Buffer<128>,
    len: u64,
}

impl UniversalHash for LeMacTreeHash {
    type Digest = [u8; 16];
    type State = State;

    fn start(&self) -> State {
        State {
            root: self.root.start(),
            lanes: Secret(self.leaf_key().lanes()),
            buffer: Buffer::new(),
            len: 0,
        }
    }

    fn update(&self, state: &mut State, mut data: &[u8]) {
        while !data.is_empty() {
            let room = CHUNK_LEN - (state.len % CHUNK_LEN as u64) as usize;
            if let (CHUNK_LEN, Some((part, rest))) = (room, data.split_first_chunk()) {
                let mut summary = Secret([0; 64]);
                self.summarize(part, &mut *summary);
                self.join(state, &*summary);
                data = rest;
                continue;
            }
            let piece;
            (piece, data) = data.split_at(room.min(data.len()));
            state
                .buffer
                .feed(piece, |steps| kernel::absorb(self.backend(), &mut state.lanes, steps));
            state.len += piece.len() as u64;
            if piece.len() == room {
                self.close_chunk(state);
            }
        }
    }

    fn finish(&self, mut state: State) -> Block {
        if !state.len.is_multiple_of(CHUNK_LEN as u64) {
            self.close_chunk(&mut state);
        }
        self.root.update(&mut state.root, &state.len.to_le_bytes());
        self.root.finish(state.root)
    }

    fn hash(&self, message: &[u8]) -> Block {
        let mut hash = [0; 16];
        if self.in_one_kernel(message, None, &mut hash) {
            return hash;
        }
        let (backend, key) = (self.backend(), self.leaf_key());
        let mut root = self.root.start();
        for part in message.chunks(PART_LEN) {
            if part.len() > CHUNK_LEN {
                let digests = kernel::two_chunks(backend, key, part);
                self.root.update(&mut root, digests.as_flattened().as_flattened());
            } else {
                let digests = Secret(kernel::finish(backend, key, None, part));
                self.root.update(&mut root, digests.as_flattened());
            }
        }
        self.root.update(&mut root, &(message.len() as u64).to_le_bytes());
        self.root.finish(root)
    }

    #[doc(hidden)]
    #[inline]
    fn ewcdm(&self, message: &[u8], outer: &Outer<'_>, tag: &mut Block) -> bool {
        self.in_one_kernel(message, Some(outer), tag)
    }

    fn split(&self, _: Internal) -> Option<&dyn Split<State>> {
        Some(self)
    }
}

/// A part is two chunks, and its summary their four digests.
impl Split<State> for LeMacTreeHash {
    fn summary_len(&self) -> usize {
        64
    }

    fn summarize(&self, part: &Part, summary: &mut [u8]) {
        let digests = kernel::two_chunks(self.backend(), self.leaf_key(), part);
        summary.copy_from_slice(digests.as_flattened().as_flattened());
    }

    fn join(&self, state: &mut State, summary: &[u8]) {
        self.root.update(&mut state.root, summary);
        state.len += PART_LEN as u64;
    }
}

impl XorUniversal for LeMacTreeHash {}
