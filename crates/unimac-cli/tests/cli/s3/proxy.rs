//! A proxy in front of MinIO that notes each request, and misbehaves as a test tells it to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use super::minio::Minio;

#[derive(Clone, Debug)]
pub struct Request {
    /// The lines up to the body.
    head: String,
}

impl Request {
    /// Whether it has this method, and its path and query hold `text`.
    pub fn is(&self, method: &str, text: &str) -> bool {
        let mut words = self.head.split(' ');
        words.next() == Some(method) && words.next().is_some_and(|target| target.contains(text))
    }

    pub fn line(&self) -> &str {
        self.head.lines().next().unwrap_or_default()
    }

    /// What follows the last slash of its path.
    pub fn base_name(&self) -> &str {
        self.line().split(' ').nth(1).and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The first byte that it asks for.
    pub fn offset(&self) -> usize {
        let start = |range: &str| range.strip_prefix("bytes=")?.split('-').next()?.parse().ok();
        self.header("range").and_then(start).unwrap_or(0)
    }
}

pub enum Act {
    Pass,
    /// Answers with this status and body, without asking MinIO.
    Answer(u16, String),
    /// Answers 200 with these header lines and this body, without asking MinIO.
    Serve(&'static str, String),
    /// Closes the connection, without asking MinIO.
    HangUp,
    /// Asks MinIO, and closes the connection instead of answering.
    LoseAnswer,
    /// Closes the connection after so many bytes of the answer's body.
    Cut(usize),
    /// Changes the text of the answer, whose head must stay true.
    Rewrite(&'static str, &'static str),
}

impl Act {
    pub fn refuse(status: u16, code: &str) -> Self {
        Self::Answer(status, format!("<Error><Code>{code}</Code><Message>No.</Message></Error>"))
    }
}

pub struct Proxy<F> {
    act: F,
    requests: Mutex<Vec<Request>>,
}

impl<F: Fn(&Request) -> Act + Sync> Proxy<F> {
    /// Serves while `work` runs, which is given the endpoint.
    pub fn with<R>(act: F, work: impl FnOnce(&str) -> R) -> (R, Vec<Request>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (proxy, is_over) = (Self { act, requests: Mutex::default() }, AtomicBool::new(false));
        let result = thread::scope(|scope| {
            scope.spawn(|| {
                for client in listener.incoming().take_while(|_| !is_over.load(Relaxed)) {
                    // A client may leave at any time.
                    scope.spawn(|| _ = client.and_then(|client| proxy.serve(client)));
                }
            });
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                work(&format!("http://{address}"))
            }));
            is_over.store(true, Relaxed);
            TcpStream::connect(address).unwrap();
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        (result, proxy.requests.into_inner().unwrap())
    }

    /// Each connection carries one request.
    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let mut input = BufReader::new(&client);
        let request = Request { head: read_head(&mut input)? };
        let mut body = vec![0; request.header("content-length").map_or(0, |n| n.parse().unwrap())];
        input.read_exact(&mut body)?;
        self.requests.lock().unwrap().push(request.clone());
        let ask = || {
            let mut server = TcpStream::connect(Minio::shared().address)?;
            server.write_all(&[request.head.as_bytes(), CLOSE.as_bytes(), &body].concat())?;
            let (mut answer, mut body) = (BufReader::new(server), Vec::new());
            let head = read_head(&mut answer)? + "\r\n";
            answer.read_to_end(&mut body).map(|_| (head, body))
        };
        let (head, body) = match (self.act)(&request) {
            Act::Pass => ask()?,
            Act::Answer(status, body) => (
                format!("HTTP/1.1 {status} \r\ncontent-length: {}\r\n{CLOSE}", body.len()),
                body.into(),
            ),
            Act::Serve(headers, body) => (
                format!("HTTP/1.1 200 \r\n{headers}content-length: {}\r\n{CLOSE}", body.len()),
                body.into(),
            ),
            Act::HangUp => return Ok(()),
            Act::LoseAnswer => return ask().map(drop),
            Act::Cut(len) => {
                ask().map(|(head, body)| (head, body[..len.min(body.len())].into()))?
            }
            Act::Rewrite(from, to) => {
                let (head, body) = ask()?;
                let body = String::from_utf8(body).unwrap().replace(from, to);
                (head.replace(from, to), body.into())
            }
        };
        client.write_all(&[head.as_bytes(), &body].concat())
    }
}

const CLOSE: &str = "connection: close\r\n\r\n";

/// Without the empty line that ends it.
fn read_head(input: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if input.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    head.truncate(head.len() - 2);
    Ok(head)
}
