//! Drawing pieces at random, each with a chance in proportion to its size.

use std::collections::{BTreeSet, BinaryHeap};

use crate::error::Error;
use crate::model::entry::{Entry, piece_bytes, piece_count};
use crate::records::checks::Spot;

/// At most `count` different pieces of `files`. `fill` makes random bytes.
///
/// Each piece gets an exponential waiting time whose rate is its size, and the earliest are taken
/// (Efraimidis and Spirakis, 2006). That is drawing one at a time by size, without putting back.
pub fn draw(
    files: impl Iterator<Item = Result<Entry, Error>>,
    piece_size: u64,
    count: usize,
    mut fill: impl FnMut(&mut [u8]) -> Result<(), Error>,
) -> Result<BTreeSet<Spot>, Error> {
    let (mut earliest, mut random) = (BinaryHeap::new(), Vec::new());
    for entry in files {
        let Entry { name, kind, .. } = entry?;
        let size = kind.file().map_or(0, |content| content.size);
        for piece in (0..piece_count(size, piece_size)).filter(|_| size > 0) {
            if random.is_empty() {
                random.resize(4096, [0; 8]);
                fill(random.as_flattened_mut())?;
            }
            let bits = u64::from_le_bytes(random.pop().expect("it was just filled"));
            let (uniform, bytes) = (
                (bits as f64 + 0.5) / 2_f64.powi(64),
                piece_bytes(piece..piece + 1, size, piece_size),
            );
            // The bits of a float that is not negative sort as the float does.
            let time = (uniform.ln().abs() / (bytes.end - bytes.start) as f64).to_bits();
            if earliest.len() < count || earliest.peek().is_some_and(|(latest, _)| time < *latest) {
                earliest.push((time, (name.clone(), bytes.start)));
            }
            if earliest.len() > count {
                earliest.pop();
            }
        }
    }
    Ok(earliest.into_iter().map(|(_, spot)| spot).collect())
}

/// The least chance that `count` pieces include a bad one, if bad pieces hold `share` of the bytes.
///
/// With putting back, each draw would miss with a chance of 1 − `share`. Taking a good piece out
/// only makes the next draw likelier to hit.
pub fn confidence(count: u64, share: f64) -> f64 {
    1.0 - (1.0 - share).powf(count as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::entry::{Content, Kind, Tags};
    use crate::model::name::Name;

    fn draws(sizes: &[u64], count: usize, rng: &mut fastrand::Rng) -> BTreeSet<Spot> {
        let file = |(i, &size): (usize, &u64)| {
            let content = Content { size, time: None, tags: Tags::Pieces(Default::default()) };
            Ok(Entry {
                name: Name::parse(format!("{i}").as_bytes()).unwrap(),
                kind: Kind::File(content),
                mode: None,
            })
        };
        let fill = |bytes: &mut [u8]| {
            rng.fill(bytes);
            Ok(())
        };
        draw(sizes.iter().enumerate().map(file), 100, count, fill).unwrap()
    }

    #[test]
    fn a_piece_is_drawn_in_proportion_to_its_size() {
        let (mut rng, mut hits) = (fastrand::Rng::with_seed(6), std::collections::BTreeMap::new());
        for _ in 0..4000 {
            *hits
                .entry(draws(&[250, 0, 10, 40, 100], 1, &mut rng).pop_first().unwrap())
                .or_insert(0.0) += 1.0;
        }
        let expected = [1000.0, 1000.0, 500.0, 100.0, 400.0, 1000.0];
        assert_eq!(hits.len(), expected.len());
        let chi_square: f64 =
            hits.values().zip(expected).map(|(hits, e)| (hits - e) * (hits - e) / e).sum();
        // With five degrees of freedom, a fair draw passes 999 times in 1,000.
        assert!(chi_square < 20.5, "{hits:?}");
        assert_eq!(draws(&[250, 0, 10], 99, &mut rng).len(), 4);
    }

    #[test]
    fn damage_is_found_as_often_as_is_claimed() {
        assert!(confidence(458, 0.01) < 0.99 && confidence(460, 0.01) > 0.99);
        // A tenth of the bytes, in many small files, so that drawing by number would find it more often.
        let (mut rng, sizes) = (fastrand::Rng::with_seed(7), [&[9000][..], &[10; 100]].concat());
        let finds =
            |_: &u32| draws(&sizes, 7, &mut rng).iter().any(|(name, _)| name.as_bytes() != b"0");
        let rate = (0..2000).filter(finds).count() as f64 / 2000.0;
        assert!((rate - confidence(7, 0.1)).abs() < 0.04, "{rate}");
    }
}
