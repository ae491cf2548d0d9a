//! The shards of a group: their tags, and the Reed–Solomon code over them.

use reed_solomon_simd::{ReedSolomonDecoder, ReedSolomonEncoder};

use super::share_out;
use crate::key::piece::PieceKey;
use crate::model::entry::PieceTag;
use crate::records::parity::group::Shape;
use crate::source::salvage::SECTOR;

const LARGEST_SHARD: usize = 32 << 10;
/// The code treats each 64 bytes of a shard on their own. So it can be run on the same strip of every
/// shard at a time, which fits a core's cache, and gives each thread work of its own.
const STRIP: usize = 1024;
const FITS: &str = "a group has fewer shards than the code allows, and each is given once";

/// For `len` bytes of data. A bad sector may lie across two shards, so there are at least two to spare.
pub fn shape(len: usize, percent: u8) -> Shape {
    let shard = (len / 1024).next_power_of_two().clamp(SECTOR, LARGEST_SHARD);
    let data = len.div_ceil(shard);
    Shape { shard, data, recovery: (data * usize::from(percent)).div_ceil(100).max(2) }
}

pub fn tags(shards: &[u8], shape: Shape, key: &PieceKey, threads: usize) -> Vec<PieceTag> {
    const BATCH: usize = 64;

    let mut tags = vec![PieceTag::default(); shards.len() / shape.shard];
    let batches = tags.chunks_mut(BATCH).zip(shards.chunks(BATCH * shape.shard));
    share_out(
        threads,
        batches,
        || (),
        |(), (tags, shards)| {
            let pairs = tags.iter_mut().zip(shards.chunks(shape.shard));
            pairs.for_each(|(tag, shard)| *tag = key.tag(shard));
        },
    );
    tags
}

/// For each strip, that part of every shard.
fn strips(shards: &mut [u8], shape: Shape) -> Vec<Vec<&mut [u8]>> {
    let count = shape.shard / STRIP;
    let mut strips = Vec::from_iter((0..count).map(|_| Vec::new()));
    for (i, part) in shards.chunks_mut(STRIP).enumerate() {
        strips[i % count].push(part);
    }
    strips
}

pub fn encode(shape: Shape, data: &[u8], recovery: &mut [u8], threads: usize) {
    let encoder = || ReedSolomonEncoder::new(shape.data, shape.recovery, STRIP).expect(FITS);
    let strips = strips(recovery, shape).into_iter().enumerate();
    share_out(threads, strips, encoder, |encoder, (strip, parts)| {
        for shard in data.chunks(shape.shard) {
            encoder.add_original_shard(&shard[strip * STRIP..][..STRIP]).expect(FITS);
        }
        let encoded = encoder.encode().expect(FITS);
        parts
            .into_iter()
            .zip(encoded.recovery_iter())
            .for_each(|(to, from)| to.copy_from_slice(from));
    });
}

/// Fills in the data shards that are not good. `is_good` has the data shards and then the recovery
/// shards, and at least as many must be good as there are data shards.
pub fn decode(shape: Shape, data: &mut [u8], recovery: &[u8], is_good: &[bool], threads: usize) {
    let decoder = || ReedSolomonDecoder::new(shape.data, shape.recovery, STRIP).expect(FITS);
    let strips = strips(data, shape).into_iter().enumerate();
    share_out(threads, strips, decoder, |decoder, (strip, mut parts)| {
        for (i, part) in parts.iter().enumerate().filter(|&(i, _)| is_good[i]) {
            decoder.add_original_shard(i, part).expect(FITS);
        }
        let shards = recovery.chunks(shape.shard).enumerate();
        for (i, shard) in shards.filter(|&(i, _)| is_good[shape.data + i]) {
            decoder.add_recovery_shard(i, &shard[strip * STRIP..][..STRIP]).expect(FITS);
        }
        let decoded = decoder.decode().expect("enough shards are good");
        decoded.restored_original_iter().for_each(|(i, part)| parts[i].copy_from_slice(part));
    });
}

#[test]
fn strips_give_the_code_of_whole_shards_and_any_losses_within_it_are_made_good() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (len, percent) in [(1, 5), (SECTOR + 1, 100), (300_000, 5), (200_000, 60), (5 << 20, 1)] {
        let shape = shape(len, percent);
        let mut data = vec![0; shape.data * shape.shard];
        rng.fill(&mut data[..len]);
        let mut recovery = vec![0; shape.recovery * shape.shard];
        encode(shape, &data, &mut recovery, 2);
        let whole = reed_solomon_simd::encode(shape.data, shape.recovery, data.chunks(shape.shard));
        assert!(recovery == whole.unwrap().concat());

        let mut is_good = vec![true; shape.data + shape.recovery];
        is_good[..shape.recovery].fill(false);
        rng.shuffle(&mut is_good[1..]);
        let mut damaged = data.clone();
        let shards = damaged.chunks_mut(shape.shard).chain(recovery.chunks_mut(shape.shard));
        shards.zip(&is_good).filter(|(_, is_good)| !**is_good).for_each(|(shard, _)| shard.fill(7));
        decode(shape, &mut damaged, &recovery, &is_good, 2);
        assert!(damaged == data);
    }
}
