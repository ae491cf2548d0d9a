//! Asking another machine whether it holds some bytes, without sending them or the user's key.
//!
//! Both sides tag their own bytes with `raiju`, under a nonce of zeros and a key that is drawn for
//! one question. That is only a universal hash, which is enough: the other side learns the key after
//! its bytes are on its disk, so any damage there is independent of it.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unimac::{Key, Stream};

use super::Chunk;
use crate::model::entry::PieceTag;

/// The key of one question. It comes from the operating system, and from no other key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Challenge([u8; 16]);

impl Challenge {
    /// A fresh one.
    pub fn draw() -> io::Result<Self> {
        let mut key = [0; 16];
        getrandom::fill(&mut key).map_err(io::Error::other)?;
        Ok(Self(key))
    }

    /// Begins the answer for bytes that are cut into pieces of `piece_size`, which is above zero.
    pub fn respond(self, piece_size: u64) -> Response {
        let key = Key::new("raiju".parse().expect("it is in the table"), &self.0);
        let key = Arc::new(key.expect("its key has 16 bytes"));
        Response { key, piece_size, open: None, filled: 0, tags: Vec::new() }
    }
}

/// The answer to a [`Challenge`], as it is worked out.
pub struct Response {
    key: Arc<Key>,
    piece_size: u64,
    /// The piece that has begun, and how many bytes it has.
    open: Option<Stream<Arc<Key>>>,
    filled: u64,
    tags: Vec<PieceTag>,
}

impl Response {
    /// Takes the next bytes.
    pub fn update(&mut self, mut chunk: Chunk<'_>) {
        while chunk.size() > 0 {
            let (part, rest) = chunk.split_at(self.piece_size - self.filled);
            let open = self.open.get_or_insert_with(|| start(&self.key));
            part.slices().for_each(|bytes| open.update(bytes));
            self.filled += part.size();
            if self.filled == self.piece_size {
                self.close();
            }
            chunk = rest;
        }
    }

    fn close(&mut self) {
        let tag = self.open.take().unwrap_or_else(|| start(&self.key)).finish();
        self.tags.push(tag[..].try_into().expect("its tag has 16 bytes"));
        self.filled = 0;
    }

    /// One tag for each piece. No bytes at all are one empty piece.
    pub fn finish(mut self) -> Vec<PieceTag> {
        if self.open.is_some() || self.tags.is_empty() {
            self.close();
        }
        self.tags
    }
}

fn start(key: &Arc<Key>) -> Stream<Arc<Key>> {
    Stream::new(key.clone(), &[0; 12]).expect("it takes a nonce of 12 bytes")
}

#[test]
fn a_response_is_the_raiju_tag_of_each_piece() {
    use unimac::Mac;

    let mut rng = fastrand::Rng::with_seed(28);
    for len in (0..200).chain([640, 1280]) {
        let (challenge, mut bytes) = (Challenge::draw().unwrap(), vec![0; len]);
        rng.fill(&mut bytes[..len / 2]);
        let mut response = challenge.respond(64);
        bytes[..len / 2].chunks(rng.usize(1..99)).for_each(|c| response.update(Chunk::Data(c)));
        response.update(Chunk::Zeros((len - len / 2) as u64));
        let key = Key::new("raiju".parse().unwrap(), &challenge.0).unwrap();
        let pieces = bytes.chunks(64).chain(bytes.is_empty().then_some(&[][..]));
        let expected = pieces.flat_map(|piece| key.tag(&[0], piece).unwrap().to_vec());
        assert_eq!(response.finish().as_flattened(), Vec::from_iter(expected));
    }
}
