//! Both ends in one process, with a relay between them that can watch and meddle.
#![cfg(unix)]

mod clients;
mod frozen;
mod servers;

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use unimac_files::internal::check_store;
use unimac_files::{
    CopyOptions, Error, Finding, MasterKey, Observer, Place, TagOptions, Verdict, VerifyOptions,
};

use crate::client::{self, Connect, link::Pipes};
use crate::wire::{self, Header, Reply, Request};
use crate::{ServeOptions, serve};

const PIECE: u64 = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(120);

/// A reply on its way. It is sent under each of `numbers`.
struct Passing {
    request: Request,
    numbers: Vec<u32>,
    reply: Reply,
    payload: Vec<u8>,
}

fn connect(
    options: ServeOptions,
    patience: Duration,
    meddle: impl Fn(&mut Passing) + Send + Sync + 'static,
) -> Connect {
    let meddle = Arc::new(meddle);
    Box::new(move |_| {
        let ((from_client, output), (input, mut to_client)) = (io::pipe()?, io::pipe()?);
        let ((requests, mut to_server), (from_server, replies)) = (io::pipe()?, io::pipe()?);
        let (options, meddle) = (options.clone(), meddle.clone());
        thread::spawn(move || serve(requests, replies, &options));
        let asked = Arc::new(Mutex::new(HashMap::new()));
        let noted = asked.clone();
        thread::spawn(move || {
            relay(from_client, &mut to_server, |number, request: Request, payload, out| {
                wire::append_frame(out, number, &request, payload);
                noted.lock().unwrap().insert(number, request);
            })
        });
        thread::spawn(move || {
            relay(from_server, &mut to_client, |number, reply, payload, out| {
                let request = asked.lock().unwrap().remove(&number).unwrap();
                let mut it =
                    Passing { request, numbers: vec![number], reply, payload: payload.into() };
                meddle(&mut it);
                it.numbers.iter().for_each(|&n| wire::append_frame(out, n, &it.reply, &it.payload));
            })
        });
        Ok(Pipes { input: Box::new(input), output: Box::new(output), ssh: None, patience })
    })
}

fn relay<M: Clone + serde::de::DeserializeOwned>(
    input: io::PipeReader,
    output: &mut io::PipeWriter,
    pass: impl Fn(u32, M, &[u8], &mut Vec<u8>),
) -> io::Result<()> {
    let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
    input.read_until(b'\n', &mut bytes)?;
    loop {
        output.write_all(&std::mem::take(&mut bytes))?;
        let header = Header::read(&mut input)?;
        let frame = header.read_rest::<M>(&mut input)?.unwrap();
        pass(header.number, frame.message.clone(), frame.payload(), &mut bytes);
    }
}

#[derive(Default)]
struct Heard(Mutex<Vec<String>>);

impl Observer for Heard {
    fn found(&self, Finding { name, problem, ranges, .. }: Finding) {
        let pieces = Vec::from_iter(ranges.iter().flatten().map(|range| range.start / PIECE));
        self.0.lock().unwrap().push(format!("{problem:?} {name} {pieces:?}"));
    }
}

/// A tagged tree in `near`, and a server whose root is `far`.
struct Scene {
    folder: tempfile::TempDir,
    key: MasterKey,
    options: ServeOptions,
}

impl Scene {
    fn new(append_only: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let options = ServeOptions { root: Some(folder.path().join("far")), append_only };
        let scene = Self { folder, key: MasterKey::generate().unwrap(), options };
        ["far", "near/sub"].iter().for_each(|name| fs::create_dir_all(scene.path(name)).unwrap());
        let mut large = vec![0; 10 * PIECE as usize + 7];
        fastrand::Rng::with_seed(1).fill(&mut large);
        for (name, bytes) in [("large", &large[..]), ("sub/small", b"small"), ("empty", b"")] {
            fs::write(scene.path("near").join(name), bytes).unwrap();
        }
        let mut options = TagOptions::default();
        options.piece_size = Some(PIECE);
        assert!(unimac_files::tag(&scene.near(), &scene.key, &options, &()).unwrap().written);
        scene
    }

    fn copied(append_only: bool) -> Self {
        let scene = Self::new(append_only);
        assert_eq!(scene.copy(scene.far(|_| {})).unwrap(), (Verdict::Intact, vec![]));
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn near(&self) -> Place {
        self.path("near").into()
    }

    fn far(&self, meddle: impl Fn(&mut Passing) + Send + Sync + 'static) -> Place {
        client::place("ssh://far/~", connect(self.options.clone(), PATIENCE, meddle)).unwrap()
    }

    fn copy(&self, far: Place) -> Result<(Verdict, Vec<String>), Error> {
        let (heard, mut options) = (Heard::default(), CopyOptions::default());
        options.delete = true;
        let copied = unimac_files::copy(&self.near(), &[far], &self.key, &options, &heard)?;
        Ok((copied.report.verdict, heard.0.into_inner().unwrap()))
    }

    fn verify(&self, far: Place) -> Result<(Verdict, Vec<String>), Error> {
        let (heard, mut options) = (Heard::default(), VerifyOptions::default());
        options.against = Some(self.near());
        let report = unimac_files::verify(&far, &self.key, &options, &heard)?;
        Ok((report.verdict, heard.0.into_inner().unwrap()))
    }
}

/// Flips a bit, and leaves the time as it was.
fn rot(path: &std::path::Path, offset: u64) {
    let file = fs::File::options().read(true).write(true).open(path).unwrap();
    let (time, mut byte) = (file.metadata().unwrap().modified().unwrap(), [0]);
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[byte[0] ^ 1], offset).unwrap();
    file.set_modified(time).unwrap();
}

#[test]
fn it_passes_the_suite_of_every_store() {
    let folder = tempfile::tempdir().unwrap();
    let confined = ServeOptions { root: Some(folder.path().into()), append_only: false };
    let absolute = format!("ssh://far{}/not/there", folder.path().display());
    for (url, options) in [("ssh://far/~/a", confined), (&absolute, ServeOptions::default())] {
        let store = client::store(url, connect(options, PATIENCE, |_| {})).unwrap();
        check_store(&*store.tree().unwrap());
    }
}

#[test]
fn a_wide_folder_is_listed_whole() {
    let scene = Scene::new(false);
    (0..5000).for_each(|i| fs::write(scene.path(&format!("far/{i}")), "").unwrap());
    let store = client::store("ssh://far/~", connect(scene.options.clone(), PATIENCE, |_| {}));
    assert_eq!(store.unwrap().tree().unwrap().list(&Default::default()).unwrap().len(), 5000);
}
