//! One message on all the threads of the current rayon pool.
//!
//! Threads summarise a window of parts, and the caller then joins the summaries in order.

use core::cell::Cell;
use core::convert::Infallible;
use core::ops::Deref;
use std::boxed::Box;
use std::vec;
use std::vec::Vec;

use rayon::prelude::*;
use zeroize::Zeroizing;

use super::sealed::Core;
use crate::split::{Internal, PART_LEN, Part};
use crate::{Mac, Stream};

/// A window ends when each thread has about this many bytes of summaries. It should be long: at its
/// end the threads wait for each other and then jump, which restarts the system's read-ahead.
const SUMMARIES_PER_THREAD: usize = 256 << 10;

/// With fewer parts than this, waking another thread costs more than it saves.
const MIN_PARTS: u64 = 8;

impl<K: Deref<Target: Mac>> Stream<K> {
    /// Whether threads can share a message of this algorithm. Where they cannot, the two calls
    /// below work on the caller's thread.
    pub fn is_parallel(&self) -> bool {
        self.key.split(Internal).is_some()
    }

    /// [`update`](Self::update), on all the threads of the current rayon pool.
    pub fn update_parallel(&mut self, data: &[u8]) {
        let Ok(()) = feed(core::slice::from_mut(self), data.len() as u64, |offset, len, take| {
            take(&data[offset as usize..][..len]);
            Ok::<(), Infallible>(())
        });
    }

    /// Adds the same `len` bytes to each of `streams`, reading them once, on all the threads of
    /// the current rayon pool. With one thread they are read in order.
    ///
    /// `read(offset, buffer)` fills a small buffer with the bytes from `offset` on, as `pread`
    /// does. If it fails, the streams have taken in some of the bytes and are of no further use.
    pub fn update_from<E: Send>(
        streams: &mut [Self],
        len: u64,
        read: impl Fn(u64, &mut [u8]) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        #[repr(align(64))]
        struct Aligned(Part);

        std::thread_local! {
            static BUFFER: Cell<Option<Box<Aligned>>> = const { Cell::new(None) };
        }
        feed(streams, len, |offset, len, take| {
            // Taken out and not borrowed, because `read` may itself come back here.
            let mut buffer = BUFFER.take().unwrap_or_else(|| Box::new(Aligned([0; PART_LEN])));
            let result = read(offset, &mut buffer.0[..len]).map(|()| take(&buffer.0[..len]));
            BUFFER.set(Some(buffer));
            result
        })
    }
}

/// `fetch(offset, len, take)` shows `take` at most a part's worth of the input.
fn feed<K: Deref<Target: Mac>, E: Send>(
    streams: &mut [Stream<K>],
    len: u64,
    fetch: impl Fn(u64, usize, &mut dyn FnMut(&[u8])) -> Result<(), E> + Sync,
) -> Result<(), E> {
    const PART: u64 = PART_LEN as u64;
    let mut offset = 0;
    while offset < len {
        let room = PART - streams.first().map_or(0, |stream| stream.len % PART);
        let parts = (len - offset) / PART;
        let shared = parts >= MIN_PARTS
            && rayon::current_num_threads() > 1
            && !streams.is_empty()
            && streams.iter().all(|stream| stream.is_parallel() && stream.len.is_multiple_of(PART));
        if shared {
            let fetch_part =
                |i, take: &mut dyn FnMut(&[u8])| fetch(offset + i * PART, PART_LEN, take);
            offset += PART * window(streams, parts, fetch_part)?;
        } else {
            let piece = room.min(len - offset);
            fetch(offset, piece as usize, &mut |data| {
                streams.iter_mut().for_each(|s| s.update(data))
            })?;
            offset += piece;
        }
    }
    Ok(())
}

/// Takes in as many of the next `parts` as one window holds, and returns how many that was.
fn window<K: Deref<Target: Mac>, E: Send>(
    streams: &mut [Stream<K>],
    parts: u64,
    fetch: impl Fn(u64, &mut dyn FnMut(&[u8])) -> Result<(), E> + Sync,
) -> Result<u64, E> {
    // A row holds one part's summary for each stream.
    let (mut columns, mut states, mut row_len) = (Vec::new(), Vec::new(), 0);
    for Stream { key, state, len, .. } in streams {
        let key: &K::Target = key;
        let split = key.split(Internal).expect("the caller checked");
        columns.push((split, row_len..row_len + split.summary_len()));
        states.push((state, len));
        row_len += split.summary_len();
    }
    let most = SUMMARIES_PER_THREAD.div_ceil(row_len) * rayon::current_num_threads();
    let parts = parts.min(most as u64);
    let mut rows = Zeroizing::new(vec![0; parts as usize * row_len]);
    rows.par_chunks_mut(row_len).with_max_len(4).enumerate().try_for_each(|(i, row)| {
        fetch(i as u64, &mut |part| {
            let part = part.try_into().expect("a whole part was asked for");
            columns
                .iter()
                .for_each(|(split, column)| split.summarize(part, &mut row[column.clone()]));
        })
    })?;
    for ((split, column), (state, len)) in columns.into_iter().zip(states) {
        rows.chunks(row_len).for_each(|row| split.join(state, &row[column.clone()]));
        *len += parts * PART_LEN as u64;
    }
    Ok(parts)
}
