//! Feeding a file's bytes to MACs.

use std::fs::{File, Metadata};
use std::io::{self, Read};

use unimac::{Key, Stream};

use crate::error::Context;
use crate::sys::{self, Stamp};
use crate::{Error, Observer, Place};

/// Reads all `len` bytes of `file` on all threads. Follow it with [`check_unchanged`].
pub fn feed_file(
    streams: &mut [Stream<&Key>],
    file: &File,
    len: u64,
    observer: &dyn Observer,
) -> io::Result<()> {
    sys::read_ahead(file);
    Stream::update_from(streams, len, |offset, buffer| read_at(file, buffer, offset, observer))
}

/// Reads all of `file`, which should have the length of `buffer`.
pub fn read_whole(mut file: &File, buffer: &mut [u8], observer: &dyn Observer) -> io::Result<()> {
    // Some files, as in /proc, claim to be empty and are not.
    if buffer.is_empty() && file.read(&mut [0])? > 0 {
        return Err(changed());
    }
    read_at(file, buffer, 0, observer)
}

fn read_at(file: &File, buffer: &mut [u8], offset: u64, observer: &dyn Observer) -> io::Result<()> {
    match sys::read_at(file, buffer, offset) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(changed()),
        Err(error) => Err(error),
        Ok(()) => advance(observer, buffer.len()),
    }
}

pub fn check_unchanged(file: &File, before: &Metadata) -> io::Result<()> {
    if Stamp::of(&file.metadata()?) == Stamp::of(before) { Ok(()) } else { Err(changed()) }
}

pub fn changed() -> io::Error {
    io::Error::other("it changed while it was read")
}

/// Reads `input` to its end, and returns its length.
pub fn feed_stream(
    streams: &mut [Stream<&Key>],
    mut input: impl Read,
    observer: &dyn Observer,
) -> io::Result<u64> {
    let (mut buffer, mut len) = (vec![0; 128 << 10], 0);
    loop {
        let read = match input.read(&mut buffer) {
            Ok(0) => return Ok(len),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
            result => result?,
        };
        streams.iter_mut().for_each(|stream| stream.update(&buffer[..read]));
        len += read as u64;
        advance(observer, read)?;
    }
}

fn advance(observer: &dyn Observer, read: usize) -> io::Result<()> {
    observer.progress(read as u64);
    if observer.is_cancelled() { Err(io::Error::other("cancelled")) } else { Ok(()) }
}

/// Adds the bytes of a file, pipe, device or standard input to a message, on all threads if they are
/// a large file's.
pub fn absorb(stream: &mut Stream<&Key>, data: &Place) -> Result<(), Error> {
    let streams = std::slice::from_mut(stream);
    let mut read = || {
        let Place::Path(path) = data else {
            return feed_stream(streams, io::stdin().lock(), &()).map(drop);
        };
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() >= 1 << 20 {
            feed_file(streams, &file, metadata.len(), &())?;
            check_unchanged(&file, &metadata)
        } else {
            feed_stream(streams, file, &()).map(drop)
        }
    };
    read().cannot("read", data)
}
