//! Deciding which pieces go into a group together.
//!
//! A group's strength is a share of its size, so no group is left small if the tree has enough to
//! fill one. What is left over is spread evenly, and a few new pieces join the smallest group.

use super::coverage::Coverage;
use super::holdings::Holdings;

/// Groups have between about this many bytes and twice as many. The tests make do with less.
pub const GROUP: u64 = if cfg!(test) { 256 << 10 } else { 128 << 20 };
/// This much is enough for a group.
pub const ENOUGH: u64 = GROUP - GROUP / 16;

/// What a piece counts for. It bounds the number of members where the files are tiny.
pub fn weight(len: u32) -> u64 {
    len.max(1024).into()
}

#[derive(Default)]
pub struct Layout {
    /// The pieces of each group that is to be written.
    pub groups: Vec<Vec<usize>>,
    /// The sound groups whose members are among those, and the pieces for whose sake they are.
    pub joined: Vec<usize>,
    pub joining: Vec<usize>,
}

impl Layout {
    /// For the pieces that are not covered, and are not `hopeless`.
    pub fn plan(holdings: &Holdings, coverage: &Coverage, hopeless: &[usize]) -> Self {
        let firsts = holdings.firsts();
        let is_due = |&i: &usize| {
            firsts[i] as usize == i
                && !coverage.is_covered[i]
                && hopeless.binary_search(&i).is_err()
        };
        let due = Vec::from_iter((0..firsts.len()).filter(is_due));
        let weigh = |pieces: &[usize]| -> u64 {
            pieces.iter().map(|&i| weight(holdings.pieces[i].member.len)).sum()
        };
        let file_of = |&i: &usize| holdings.pieces[i].file;
        let (mut large, small): (Vec<_>, Vec<_>) =
            due.chunk_by(|a, b| file_of(a) == file_of(b)).partition(|run| weigh(run) >= ENOUGH);
        let (mut pool, mut layout) = (small.concat(), Self::default());

        if (1..ENOUGH).contains(&weigh(&pool)) {
            layout.joining = pool.clone();
            let sound = coverage.groups.iter().enumerate().filter(|(_, group)| group.is_sound);
            // A large file keeps its groups to itself, unless there is nothing else.
            let mut hosts = Vec::from_iter(sound.map(|(i, group)| {
                let (first, weight) = (file_of(&group.pieces[0]), weigh(&group.pieces));
                let is_one_file = group.pieces.iter().all(|piece| file_of(piece) == first);
                (is_one_file && weight >= ENOUGH, weight, i)
            }));
            hosts.sort();
            for (_, _, i) in hosts {
                if weigh(&pool) < ENOUGH {
                    pool.extend(&coverage.groups[i].pieces);
                    layout.joined.push(i);
                }
            }
            if weigh(&pool) < ENOUGH {
                pool.extend(large.pop().unwrap_or_default());
            }
            pool.sort_unstable();
        }
        for run in large.into_iter().chain([&pool[..]]) {
            let (total, mut before) = (u128::from(weigh(run)), 0);
            let (count, first) = ((total / u128::from(GROUP)).max(1), layout.groups.len());
            layout.groups.resize(first + count as usize, Vec::new());
            for &piece in run {
                layout.groups[first + (before * count / total) as usize].push(piece);
                before += u128::from(weigh(&[piece]));
            }
        }
        layout.groups.retain(|group| !group.is_empty());
        layout
    }
}
