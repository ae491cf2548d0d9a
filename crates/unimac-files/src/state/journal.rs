//! The tags that an unfinished run has made, so that the same command need not read them again.
//!
//! A record is the tag of one piece, under a digest of all that the tag depends on: the scheme, the
//! file's name, size and times, and the piece's place. So a record of a file that has changed since
//! is simply never found.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hmac::Mac;

use super::released::FIRST_LINE;
use super::{State, digest, saving_interval};
use crate::engine::job::{Job, Notes};
use crate::key::Scheme;
use crate::model::entry::{Facts, PieceTag, Tags, piece_count};
use crate::model::escape::printable;
use crate::model::name::Name;
use crate::source::local::sys;

type Record = [[u8; 16]; 2];

/// Enough for 128 TiB in pieces of 8 MiB. Work beyond it is not recorded.
const MAX_LEN: u64 = 512 << 20;
const MOST_FILES: usize = 1000;
const MAX_FRAME: usize = 1 << 15;

pub struct Journal<'a> {
    state: &'a State<'a>,
    path: PathBuf,
    scheme: String,
    piece_size: u64,
    /// Sorted.
    known: Vec<Record>,
    log: Mutex<Log>,
}

struct Log {
    /// It is locked. A short run never opens one.
    file: Option<File>,
    /// Another run has it, or it cannot be written.
    is_off: bool,
    unsaved: Vec<Record>,
    started: Instant,
    saved: Instant,
}

impl<'a> Journal<'a> {
    /// `None` in format 1.
    pub fn open(state: &'a State<'a>, place: &[u8], scheme: Scheme) -> Option<Self> {
        let (started, piece_size) = (Instant::now(), scheme.piece_size?);
        let log = Log { file: None, is_off: false, unsaved: Vec::new(), started, saved: started };
        let mut journal = Self {
            state,
            path: state.file("work", &[place]),
            scheme: scheme.to_string(),
            piece_size,
            known: Vec::new(),
            log: Mutex::new(log),
        };
        if let Ok(mut file) = File::options().read(true).write(true).open(&journal.path)
            && sys::lock(&file, Duration::ZERO).unwrap_or(true)
        {
            match journal.read(&mut file) {
                Ok(known) => {
                    journal.known = known;
                    journal.log.get_mut().expect("it is new").file = Some(file);
                }
                Err(_) => {
                    let why =
                        "is damaged, or belongs to another key or a later release; it is not used";
                    state
                        .observer
                        .warning(&format!("the state file {} {why}", printable(&journal.path)));
                    _ = fs::remove_file(&journal.path);
                }
            }
        }
        if !journal.known.is_empty() {
            state
                .observer
                .warning("going on from a run that did not finish: what it read is not read again");
        }
        Some(journal)
    }

    /// Makes room for the file. Nothing else in the state folder is ever evicted.
    fn prepare(&self) -> io::Result<()> {
        let folder = self.path.parent().expect("it is in the state folder");
        self.state.make(folder)?;
        let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let mut others =
            Vec::from_iter(paths.filter(|path| path.extension() == self.path.extension()));
        others.sort_by_cached_key(|path| {
            std::cmp::Reverse(path.metadata().and_then(|m| m.modified()).ok())
        });
        others.iter().skip(MOST_FILES - 1).for_each(|oldest| _ = fs::remove_file(oldest));
        Ok(())
    }

    /// Leaves the file ready for the next frame. A kill may have cut the last one short.
    fn read(&self, file: &mut File) -> io::Result<Vec<Record>> {
        let invalid = || io::Error::from(io::ErrorKind::InvalidData);
        let (mut input, mut first) = (BufReader::new((&*file).take(2 * MAX_LEN)), Vec::new());
        input.by_ref().take(FIRST_LINE.len() as u64).read_to_end(&mut first)?;
        if !FIRST_LINE.as_bytes().starts_with(&first) {
            return Err(invalid());
        }
        let mut end = if first.len() == FIRST_LINE.len() { first.len() } else { 0 };
        let mut known = Vec::new();
        let mut frame = || {
            let (mut counts, mut seal) = ([[0; 4]; 2], [0; 32]);
            input.read_exact(counts.as_flattened_mut())?;
            // It is there twice, so that a damaged count does not pass for a frame that is cut short.
            let count = u32::from_le_bytes(counts[0]) as usize;
            if counts[0] != counts[1] || count > MAX_FRAME {
                return Err(invalid());
            }
            let mut records = vec![Record::default(); count];
            let bytes = records.as_flattened_mut().as_flattened_mut();
            input.read_exact(bytes).and_then(|()| input.read_exact(&mut seal))?;
            self.state
                .seal(&self.path)
                .chain_update(bytes)
                .verify_slice(&seal)
                .map_err(|_| invalid())?;
            Ok(records)
        };
        loop {
            match frame() {
                Ok(records) => {
                    end += 8 + size_of_val(&records[..]) + 32;
                    known.extend(records);
                }
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
                Err(error) => return Err(error),
            }
        }
        file.set_len(end as u64)?;
        file.seek(SeekFrom::End(0))?;
        known.sort_unstable();
        Ok(known)
    }

    fn ids(&self, name: &Name, facts: &Facts, start: u64) -> impl Iterator<Item = [u8; 16]> {
        let time = facts.time.map_or(i128::MIN, |time| time.in_nanos()).to_le_bytes();
        let size = facts.size.to_le_bytes();
        let file = digest(&[self.scheme.as_bytes(), name.as_bytes(), &size, &time, &facts.version]);
        (start / self.piece_size..).map(move |piece| digest(&[&file, &piece.to_le_bytes()]))
    }

    pub fn recall(&self, name: &Name, facts: &Facts, start: u64, len: u64) -> Option<Tags> {
        if self.known.is_empty() {
            return None;
        }
        let find = |id| Some(self.known[self.known.binary_search_by_key(&id, |r| r[0]).ok()?][1]);
        let ids = self.ids(name, facts, start).take(piece_count(len, self.piece_size) as usize);
        ids.map(find).collect::<Option<_>>().map(Tags::Pieces)
    }

    pub fn note(&self, name: &Name, facts: &Facts, start: u64, tags: &[PieceTag]) {
        let records = self.ids(name, facts, start).zip(tags).map(|(id, tag)| [id, *tag]);
        let records = smallvec::SmallVec::<[Record; 1]>::from_iter(records);
        let mut log = self.log.lock().expect("no holder panics");
        log.unsaved.extend(records);
        let now = Instant::now();
        if now - log.saved >= saving_interval(now - log.started) {
            self.save(&mut log);
        } else if log.unsaved.len() >= MAX_FRAME {
            // This only frees memory. The next save waits for the disk.
            self.write(&mut log, false);
        }
    }

    fn save(&self, log: &mut Log) {
        // The first moments are not worth a wait for the disk.
        self.write(log, log.started.elapsed() > Duration::from_secs(5));
        log.saved = Instant::now();
    }

    fn write(&self, log: &mut Log, syncs: bool) {
        if !log.is_off && !log.unsaved.is_empty() {
            let warn = |error| {
                let trouble = self.state.trouble(&error);
                self.state
                    .observer
                    .warning(&format!("{trouble}. So an interrupted run starts again."));
            };
            log.is_off = self.append(log, syncs).map_err(warn) != Ok(true);
        }
        log.unsaved.clear();
    }

    /// Says whether there is room for more.
    fn append(&self, log: &mut Log, syncs: bool) -> io::Result<bool> {
        let file = match &mut log.file {
            Some(file) => file,
            none => {
                self.prepare()?;
                match File::create_new(&self.path) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
                    Ok(file) if !sys::lock(&file, Duration::ZERO).unwrap_or(true) => {
                        return Ok(false);
                    }
                    file => none.insert(file?),
                }
            }
        };
        let len = file.stream_position()?;
        let mut bytes = Vec::from(if len == 0 { FIRST_LINE } else { "" });
        for records in log.unsaved.chunks(MAX_FRAME) {
            let (count, records) = (records.len() as u32, records.as_flattened().as_flattened());
            bytes.extend([count.to_le_bytes(); 2].as_flattened());
            bytes.extend(records);
            bytes.extend(self.state.seal(&self.path).chain_update(records).finalize().into_bytes());
        }
        file.write_all(&bytes)?;
        if syncs {
            sys::sync(file)?;
        }
        Ok(len < MAX_LEN)
    }

    /// The run has done its job, so its work is no longer needed.
    pub fn discard(&self) {
        let mut log = self.log.lock().expect("no holder panics");
        log.is_off = true;
        if log.file.is_some() {
            _ = fs::remove_file(&self.path);
        }
    }
}

impl Notes for Journal<'_> {
    fn recall(&self, job: &Job) -> Option<Tags> {
        self.recall(&job.name, &job.facts, job.range.start, job.range.end - job.range.start)
    }

    fn note(&self, job: &Job, tags: &Tags) {
        self.note(&job.name, &job.facts, job.range.start, tags.pieces());
    }
}

impl Drop for Journal<'_> {
    fn drop(&mut self) {
        // What took only a moment is as quickly done again.
        if let Ok(mut log) = self.log.lock()
            && (log.file.is_some() || log.started.elapsed() > saving_interval(Duration::ZERO))
        {
            self.save(&mut log);
        }
    }
}

#[test]
fn a_full_frame_leaves_memory_and_is_recalled() {
    use crate::key::master::MasterKey;

    let (folder, key) = (tempfile::tempdir().unwrap(), MasterKey::generate().unwrap());
    let state = State::new(folder.path(), &key, &());
    let scheme =
        Scheme { key_id: key.id(), algorithm: unimac::Algorithm::all()[0], piece_size: Some(1) };
    let open = || Journal::open(&state, b"/archive", scheme).unwrap();
    let (name, facts, tags) = (Name::default(), Facts::default(), vec![[7; 16]; MAX_FRAME + 1]);

    let journal = open();
    // No save is due.
    journal.log.lock().unwrap().saved += Duration::from_secs(3600);
    journal.note(&name, &facts, 0, &tags);
    assert!(journal.log.lock().unwrap().unsaved.is_empty());
    drop(journal);
    assert_eq!(open().recall(&name, &facts, 0, tags.len() as u64).unwrap().pieces(), tags);
}
