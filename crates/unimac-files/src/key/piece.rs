//! The tag of a piece, in format 2: `AES-CMAC(K_w, ALG(K_c, zero nonce, piece))`.
//!
//! Under a fixed nonce a MAC is only a universal hash, and two of its values can give its key away.
//! So the inner value is secret. It exists only as an [`Inner`], which cannot leave this module.

use std::sync::OnceLock;

use smallvec::SmallVec;
use unimac::{Algorithm, Cmac, Key, Mac, Stream};

use super::Chunk;
use super::master::MasterKey;
use crate::error::Error;
use crate::model::entry::{PieceTag, Tags};

const NONCE_FITS: &str = "an algorithm takes a zero nonce of its usual length";

struct Inner(unimac::Tag);

pub struct PieceKey {
    content: Key,
    nonce: Vec<u8>,
    wrap: Cmac,
    piece_size: u64,
    /// The tag of a whole piece of zeros, which a sparse file has many of.
    hole: OnceLock<PieceTag>,
}

impl PieceKey {
    pub fn new(key: &MasterKey, algorithm: Algorithm, piece_size: u64) -> Result<Self, Error> {
        Self::derive(key, "2", algorithm, piece_size)
    }

    /// For the shards of parity, which are tagged whole.
    pub fn for_shards(key: &MasterKey, algorithm: Algorithm) -> Result<Self, Error> {
        Self::derive(key, "2 shard", algorithm, u64::MAX)
    }

    fn derive(
        key: &MasterKey,
        purpose: &str,
        algorithm: Algorithm,
        piece_size: u64,
    ) -> Result<Self, Error> {
        let content = key.derive(&format!("{purpose} content {algorithm}"), algorithm.key_len());
        Ok(Self {
            content: Key::new(algorithm, &content)?,
            nonce: vec![0; algorithm.nonce_len()],
            wrap: Cmac::new(&key.derive(&format!("{purpose} wrap {algorithm}"), 16))?,
            piece_size,
            hole: OnceLock::new(),
        })
    }

    pub fn tag(&self, piece: &[u8]) -> PieceTag {
        self.wrap(Inner(self.content.tag(&self.nonce, piece).expect(NONCE_FITS)))
    }

    /// Begins on bytes that start a piece. Knowing their `len` only saves time.
    pub fn start(&self, len: u64) -> Pieces<'_> {
        Pieces { key: self, open: None, filled: 0, left: len, tags: SmallVec::new() }
    }

    fn stream(&self) -> Stream<&Key> {
        self.content.start(&self.nonce).expect(NONCE_FITS)
    }

    fn wrap(&self, inner: Inner) -> PieceTag {
        let tag = self.wrap.tag(&[], &inner.0).expect("CMAC takes no nonce");
        tag[..].try_into().expect("its tag has 16 bytes")
    }

    fn hole(&self) -> PieceTag {
        *self.hole.get_or_init(|| {
            let mut stream = self.stream();
            Chunk::Zeros(self.piece_size).slices().for_each(|zeros| stream.update(zeros));
            self.wrap(Inner(stream.finish()))
        })
    }
}

/// Cuts bytes into pieces as they come, and tags each.
pub struct Pieces<'a> {
    key: &'a PieceKey,
    /// The piece that has begun, and how many bytes it has.
    open: Option<Stream<&'a Key>>,
    filled: u64,
    left: u64,
    tags: SmallVec<[PieceTag; 1]>,
}

impl Pieces<'_> {
    pub fn update(&mut self, mut chunk: Chunk<'_>) {
        let key = self.key;
        while chunk.size() > 0 {
            let (part, rest) = chunk.split_at(key.piece_size - self.filled);
            let is_whole = self.filled == 0 && part.size() == key.piece_size.min(self.left);
            match part {
                Chunk::Data(piece) if is_whole => self.tags.push(key.tag(piece)),
                Chunk::Zeros(len) if len == key.piece_size => self.tags.push(key.hole()),
                _ => {
                    let open = self.open.get_or_insert_with(|| key.stream());
                    part.slices().for_each(|bytes| open.update(bytes));
                    self.filled += part.size();
                    if self.filled == key.piece_size {
                        self.close();
                    }
                }
            }
            self.left = self.left.saturating_sub(part.size());
            chunk = rest;
        }
    }

    fn close(&mut self) {
        self.tags.extend(self.open.take().map(|open| self.key.wrap(Inner(open.finish()))));
        self.filled = 0;
    }

    pub fn finish(mut self) -> Tags {
        self.close();
        if self.tags.is_empty() {
            self.tags.push(self.key.tag(&[]));
        }
        Tags::Pieces(self.tags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_do_not_depend_on_how_the_bytes_arrive() {
        let mut rng = fastrand::Rng::with_seed(5);
        let key = PieceKey::new(&MasterKey::generate().unwrap(), Algorithm::all()[0], 64).unwrap();
        for _ in 0..2000 {
            let lens =
                Vec::from_iter((0..rng.usize(..5)).map(|_| rng.usize(..5) * rng.usize(..65)));
            let runs = Vec::from_iter(lens.iter().map(|&len| vec![rng.u8(..2); len]));
            let all = runs.concat();
            let mut pieces = key.start(if rng.bool() { all.len() as u64 } else { u64::MAX });
            for run in &runs {
                let is_hole = run.first() == Some(&0) && rng.bool();
                pieces.update(if is_hole {
                    Chunk::Zeros(run.len() as u64)
                } else {
                    Chunk::Data(run)
                });
            }
            let mut expected = Vec::from_iter(all.chunks(64).map(|piece| key.tag(piece)));
            expected.resize(expected.len().max(1), key.tag(&[]));
            assert_eq!(pieces.finish().pieces(), expected);
        }
    }
}
