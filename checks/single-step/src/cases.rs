//! What is traced. Keys are expanded beforehand, since set-up may openly draw a value again.

use std::fmt;
use std::hint::black_box;

use unimac::hash::EliHash;
use unimac::hash::matrix::{Matrix, NotConstantTimeTables};
use unimac::{Algorithm, Backend, Hctr2, Key, Mac, Packet};

/// Fills a key or a message.
pub type Secrets = fn(&mut [u8]);

/// Ordinary bytes, and those that would take a short cut or make every sum carry.
pub const SECRETS: [Secrets; 3] = [
    |bytes| fastrand::Rng::with_seed(1).fill(bytes),
    |bytes| bytes.fill(0),
    |bytes| bytes.fill(!0),
];

/// Lengths that reach every loop and every kind of tail, short of those for threads.
pub const SHORT: &[usize] = &[0, 7, 20, 47, 64, 100, 300, 2200];

#[derive(Clone, Copy)]
pub enum Case {
    Mac(Algorithm),
    Hctr2,
    EliHash,
    /// Its addresses depend on the message.
    Tables,
    /// Its branches do.
    EarlyExit,
}

impl Case {
    pub fn all() -> impl Iterator<Item = Self> {
        let others = [Self::Hctr2, Self::EliHash, Self::Tables, Self::EarlyExit];
        Algorithm::all().iter().copied().map(Self::Mac).chain(others)
    }

    /// Prepares the case, and passes the calls on `lengths` to `trace`.
    pub fn run(
        self,
        backend: Backend,
        fill: Secrets,
        lengths: &[usize],
        trace: impl Fn(&mut dyn FnMut()),
    ) {
        let (mut key, mut data) = ([0; 32], vec![0; *lengths.iter().max().unwrap()]);
        fill(&mut key);
        fill(&mut data);
        match self {
            Self::Mac(algorithm) => {
                let key =
                    Key::with_backend(algorithm, &key[..algorithm.key_len()], backend).unwrap();
                let nonce = &[1; 16][..algorithm.nonce_len()];
                let packets = [Packet { nonce, message: &data[..70] }; 8];
                // How much of this forgery is right must not show.
                let mut forged = key.tag(nonce, &data[..70]).unwrap().to_vec();
                forged[usize::from(data[0]) % algorithm.tag_len()] ^= 1;
                trace(&mut || {
                    for &len in lengths {
                        black_box(key.tag(nonce, &data[..len]).unwrap());
                    }
                    let mut stream = key.start(nonce).unwrap();
                    data[..700].chunks(333).for_each(|piece| stream.update(piece));
                    stream.verify(&forged).unwrap_err();
                    key.verify_batch(&packets, &[&forged[..]; 8], &mut [false; 8]).unwrap_err();
                });
            }
            Self::Hctr2 => {
                let cipher = Hctr2::with_backend(&key, backend).unwrap();
                trace(&mut || {
                    for &len in SHORT.iter().filter(|&&len| len >= 16) {
                        cipher.encrypt(&mut data[..len], &key[..21]).unwrap();
                        cipher.decrypt(&mut data[..len], &[]).unwrap();
                    }
                });
            }
            Self::EliHash => {
                let hash = EliHash::with_backend(&key[..16], backend).unwrap();
                trace(&mut || {
                    lengths.iter().for_each(|&len| _ = black_box(hash.hash(&data[..len])))
                });
            }
            Self::Tables => {
                let mut rng = fastrand::Rng::with_seed(2);
                let tables =
                    NotConstantTimeTables::<4>::new(&Matrix::uniform(|bytes| rng.fill(bytes)));
                trace(&mut || _ = black_box(tables.hash([0; 4], data[..8].as_chunks().0)));
            }
            Self::EarlyExit => {
                trace(&mut || _ = black_box(key.iter().any(|&byte| black_box(byte) == 0)))
            }
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mac(algorithm) => algorithm.name(),
            Self::Hctr2 => "HCTR2",
            Self::EliHash => "EliHash",
            Self::Tables => "table method",
            Self::EarlyExit => "early exit",
        })
    }
}
