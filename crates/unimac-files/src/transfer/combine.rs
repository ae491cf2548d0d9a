//! Making a good piece out of several bad versions of it.

use std::ops::Range;

/// No more versions of a piece than this are combined.
pub const MOST_VERSIONS: usize = 5;
/// No search tries more combinations than this.
const MOST_TRIES: usize = 1024;
const SECTOR: usize = 512;

/// Leaves in `bytes` a combination that `is_right` takes, and says whether there is one. The versions
/// have one length.
pub fn combine(
    versions: &[Vec<u8>],
    bytes: &mut Vec<u8>,
    is_right: &mut dyn FnMut(&[u8]) -> bool,
) -> bool {
    let all = Vec::from_iter(versions.iter().map(Vec::as_slice));
    if all.len() > 2 {
        vote(&all, bytes);
        if is_right(bytes) {
            return true;
        }
    }
    // Pairs too, since one of the versions may be an edit, which differs everywhere.
    let pairs = (0..all.len()).flat_map(|a| (0..a).map(move |b| [a, b]));
    let pairs = pairs.map(|pair| pair.map(|i| all[i]).to_vec());
    let mut sets = pairs.chain((all.len() > 2).then(|| all.clone()));
    sets.any(|set| [SECTOR, 1].into_iter().any(|grain| search(&set, grain, bytes, is_right)))
}

/// Each byte as most of the versions have it.
fn vote(versions: &[&[u8]], bytes: &mut Vec<u8>) {
    versions[0].clone_into(bytes);
    for at in disputes(versions, SECTOR).flatten() {
        let votes = |byte: &u8| versions.iter().filter(|version| version[at] == *byte).count();
        bytes[at] = versions.iter().map(|version| version[at]).max_by_key(votes).unwrap_or(0);
    }
}

/// The stretches of `grain` bytes in which the versions do not all agree.
fn disputes<'a>(versions: &'a [&[u8]], grain: usize) -> impl Iterator<Item = Range<usize>> + 'a {
    let cut = |Range { start, end }: Range<usize>, len: usize| {
        (start..end).step_by(len).map(move |at| at..end.min(at + len))
    };
    let differs = |part: &Range<usize>| {
        versions[1..].iter().any(|other| other[part.clone()] != versions[0][part.clone()])
    };
    let sectors = cut(0..versions[0].len(), SECTOR).filter(differs);
    sectors.flat_map(move |sector| cut(sector, grain)).filter(differs)
}

/// Tries every way to settle the disputes, unless there are too many.
fn search(
    versions: &[&[u8]],
    grain: usize,
    bytes: &mut Vec<u8>,
    is_right: &mut dyn FnMut(&[u8]) -> bool,
) -> bool {
    let (mut choices, mut count) = (Vec::new(), 1);
    for part in disputes(versions, grain) {
        let mut readings = Vec::from_iter(versions.iter().map(|version| &version[part.clone()]));
        readings.sort_unstable();
        readings.dedup();
        count *= readings.len();
        if count > MOST_TRIES {
            return false;
        }
        choices.push((part, readings));
    }
    versions[0].clone_into(bytes);
    (0..count).any(|mut number| {
        for (part, readings) in &choices {
            bytes[part.clone()].copy_from_slice(readings[number % readings.len()]);
            number /= readings.len();
        }
        is_right(bytes)
    })
}

#[test]
fn bad_versions_make_a_good_one_up_to_the_bound() {
    let good = Vec::from_iter((0..20_000).map(|i| (i % 251) as u8));
    let mends = |damage: &[&[usize]]| {
        let versions = Vec::from_iter(damage.iter().map(|spots| {
            let mut version = good.clone();
            spots.iter().for_each(|&at| version[at] ^= 1);
            version
        }));
        let mut bytes = Vec::new();
        combine(&versions, &mut bytes, &mut |bytes| bytes == good) && bytes == good
    };
    let sectors = |numbers: Range<usize>| Vec::from_iter(numbers.map(|i| i * SECTOR));
    assert!(mends(&[&[3], &[4]]) && mends(&[&[3], &[19_999]]));
    assert!(mends(&[&sectors(0..5), &sectors(5..10)]));
    assert!(mends(&[&sectors(0..13), &sectors(13..26), &sectors(26..39)]));
    assert!(mends(&[&Vec::from_iter(0..20_000), &[3], &[600]]));
    assert!(!mends(&[&sectors(0..5), &sectors(5..11)]));
    assert!(!mends(&[&[3], &[3, 600]]) && !mends(&[&[3]]) && !mends(&[]));
}
