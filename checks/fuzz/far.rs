//! A place whose server runs in this process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use unimac_files::Place;
use unimac_ssh::ServeOptions;

use crate::{Edit, edited};

pub fn options(root: PathBuf) -> ServeOptions {
    let mut options = ServeOptions::default();
    (options.root, options.append_only) = (Some(root), true);
    options
}

type Recording = Arc<Mutex<Vec<u8>>>;

struct Recorder<R>(R, Recording);

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| self.1.lock().unwrap().extend(&buffer[..len]))
    }
}

/// Each edit names the number of the reply that it changes. Also gives all that the client has sent.
pub fn served(root: PathBuf, edits: Vec<(u8, Edit)>) -> (Place, Recording) {
    let sent = Recording::default();
    let recording = sent.clone();
    let connect = move || {
        // Not pipes: under libFuzzer, a write to one that is closed ends the process.
        let pair = UnixStream::pair;
        let ((requests, to_server), (from_server, replies)) = (pair()?, pair()?);
        let ((input, output), edits) = (pair()?, edits.clone());
        let (requests, options) = (Recorder(requests, recording.clone()), options(root.clone()));
        thread::spawn(move || unimac_ssh::serve(requests, replies, &options));
        thread::spawn(move || relay(BufReader::new(from_server), output, &edits));
        Ok((input, to_server))
    };
    (
        unimac_ssh::internal::place_over("ssh://far/~", Duration::from_secs(20), connect).unwrap(),
        sent,
    )
}

/// The frames stay whole, since a client that waits for the rest of one tests only its clock.
fn relay(mut input: impl BufRead, mut output: impl Write, edits: &[(u8, Edit)]) -> io::Result<()> {
    let mut greeting = Vec::new();
    input.read_until(b'\n', &mut greeting)?;
    output.write_all(&greeting)?;
    loop {
        let mut header = [[0; 4]; 2];
        input.read_exact(header.as_flattened_mut())?;
        let mut body = vec![0; u32::from_le_bytes(header[0]) as usize];
        input.read_exact(&mut body)?;
        let own = edits.iter().filter(|(number, _)| number % 32 == header[1][0]);
        let body = edited(&body, &Vec::from_iter(own.map(|(_, edit)| edit.clone())));
        header[0] = (body.len() as u32).to_le_bytes();
        output.write_all(&[header.as_flattened(), &body].concat())?;
    }
}
