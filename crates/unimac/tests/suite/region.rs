//! The authenticated region against a plain array, and against an attacker who owns its storage.

use fastrand::Rng;
use unimac::Error;
use unimac::region::{Layout, Region, RegionError, Storage};

use crate::random_bytes;

/// Storage that can give a wrong answer to one later read.
#[derive(Debug)]
struct Memory {
    bytes: Vec<u8>,
    honest_reads: Option<usize>,
}

impl Storage for Memory {
    type Error = Error;

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        Storage::read(&mut &mut self.bytes[..], offset, buffer)?;
        buffer[0] ^= u8::from(self.honest_reads == Some(0));
        self.honest_reads = self.honest_reads.and_then(|reads| reads.checked_sub(1));
        Ok(())
    }

    fn write(&mut self, offset: u64, data: &[u8]) -> Result<(), Error> {
        Storage::write(&mut &mut self.bytes[..], offset, data)
    }
}

struct Twin<const N: usize> {
    region: Region<Memory, N>,
    plain: Vec<u8>,
    rng: Rng,
}

impl<const N: usize> Twin<N> {
    fn new(len: usize, line_len: usize, seed: u64) -> Self {
        let (layout, mut rng) = (Layout::new(len as u64, line_len).unwrap(), Rng::with_seed(seed));
        let memory = Memory {
            bytes: random_bytes(&mut rng, layout.storage_len() as usize),
            honest_reads: None,
        };
        let entropy = |key: &mut [u8; 16]| {
            rng.fill(key);
            Ok(())
        };
        Self {
            region: Region::with_entropy(layout, memory, entropy).unwrap(),
            plain: vec![0; len],
            rng,
        }
    }

    fn scribble(&mut self) {
        let at = self.rng.usize(..self.plain.len());
        let len = self.rng.usize(1..=(self.plain.len() - at).min(300));
        self.rng.fill(&mut self.plain[at..][..len]);
        self.region.write(at as u64, &self.plain[at..][..len]).unwrap();
    }

    /// Reading everything must fail, give out no wrong byte, and be the region's last work.
    #[track_caller]
    fn must_notice(mut self) {
        let mut buffer = self.plain.clone();
        assert_eq!(self.region.read(0, &mut buffer), Err(RegionError::Tampered));
        assert_eq!(buffer, self.plain);
        assert_eq!(self.region.read(0, &mut []), Err(RegionError::FailedBefore));
        assert_eq!(self.region.write(0, &[0]), Err(RegionError::FailedBefore));
    }
}

fn behaves_as_an_array<const N: usize>() {
    for (len, line_len) in
        [(1, 64), (512, 64), (513, 64), (40_000, 64), (9000, 512), (70_000, 4096)]
    {
        let mut twin = Twin::<N>::new(len, line_len, 1);
        for _ in 0..100 {
            twin.scribble();
            let at = twin.rng.usize(..=len);
            let mut buffer = vec![1; twin.rng.usize(..=(len - at).min(5000))];
            twin.region.read(at as u64, &mut buffer).unwrap();
            assert_eq!(buffer, twin.plain[at..][..buffer.len()]);
        }
        for offset in [len as u64 - 1, len as u64 + 1, u64::MAX] {
            assert_eq!(twin.region.read(offset, &mut [0; 2]), Err(RegionError::OutOfRange));
            assert_eq!(twin.region.write(offset, &[0; 2]), Err(RegionError::OutOfRange));
        }
        twin.scribble();
    }
}

#[test]
fn it_behaves_as_an_array() {
    behaves_as_an_array::<8>();
    behaves_as_an_array::<16>();
}

/// Ten lines, their ten tags, two nodes and the top node.
fn small(seed: u64) -> Twin<16> {
    let mut twin = Twin::new(640, 64, seed);
    (0..5).for_each(|_| twin.scribble());
    twin
}

#[test]
fn every_flipped_bit_is_caught() {
    for bit in 0..8 * small(0).region.storage_mut().bytes.len() {
        let mut twin = small(bit as u64);
        twin.region.storage_mut().bytes[bit / 8] ^= 1 << (bit % 8);
        twin.must_notice();
    }
}

#[test]
fn swapped_lines_are_caught_also_if_they_are_equal() {
    for (a, b) in (0..10).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let mut twin = small(a as u64);
        let (lines, tags) = twin.region.storage_mut().bytes.split_at_mut(640);
        lines.as_chunks_mut::<64>().0.swap(a, b);
        tags.as_chunks_mut::<16>().0.swap(a, b);
        twin.must_notice();
    }
}

#[test]
#[allow(clippy::single_range_in_vec_init)]
fn a_replayed_line_node_or_snapshot_is_caught() {
    let (line, line_tag, node, top) = (0..64, 640..656, 800..880, 960..1040);
    for ranges in [
        vec![line.clone(), line_tag.clone()],
        vec![node.clone()],
        vec![top],
        vec![line, line_tag, node],
        vec![0..1040],
    ] {
        let mut twin = small(1);
        let old = twin.region.storage_mut().bytes.clone();
        twin.plain[3] ^= 1;
        twin.region.write(3, &twin.plain[3..4]).unwrap();
        ranges.into_iter().for_each(|range| {
            twin.region.storage_mut().bytes[range.clone()].copy_from_slice(&old[range])
        });
        twin.must_notice();
    }
}

#[test]
fn storage_that_changes_between_reads_is_caught() {
    // A line takes six reads, each of which is checked: an object and a tag at each of three levels.
    for honest_reads in 0..60 {
        let mut twin = small(2);
        twin.region.storage_mut().honest_reads = Some(honest_reads);
        twin.must_notice();

        let mut twin = small(2);
        twin.region.storage_mut().honest_reads = Some(honest_reads % 6);
        assert_eq!(twin.region.write(1, &[0]), Err(RegionError::Tampered));
    }
}

#[test]
fn shapes_and_overhead() {
    for (len, line_len) in [(0, 64), (100, 32), (100, 96), (100, 8192), (u64::MAX, 4096)] {
        assert_eq!(Layout::<16>::new(len, line_len), Err(Error::RegionShape));
    }
    assert!(Layout::<16>::new(1 << 60, 4096).unwrap().storage_len() > 1 << 60);
    let layout = Layout::<16>::new(64 << 20, 4096).unwrap();
    assert!(layout.storage_len() < layout.len() / 100 * 101);
    assert!(matches!(
        Region::new(layout, &mut [0; 100][..]),
        Err(RegionError::Storage(Error::TooShort { .. }))
    ));
}
