//! A place over SSH. The places that one URL leads to share a connection.

pub mod address;
mod draft;
pub mod link;
mod reader;
mod records;
mod session;
mod slot;
pub mod ssh;
mod tree;

use std::io;
use std::sync::{Arc, Mutex, Weak};

use address::Host;
use link::{Link, Pipes};
use session::Session;
use tree::Tree;
use unimac_files::internal::{Slot, Store, Target, remote};
use unimac_files::{Error, ErrorKind, Place, printable};

pub type Connect = Box<dyn Fn(&Host) -> io::Result<Pipes> + Send + Sync>;

pub fn place(url: &str, connect: Connect) -> Result<Place, Error> {
    store(url, connect).map(remote)
}

pub fn store(url: &str, connect: Connect) -> Result<Arc<dyn Store>, Error> {
    let refuse = |why| ErrorKind::Usage.because(format!("{} is no place: {why}", printable(url)));
    let (host, path) = address::parse(url).map_err(refuse)?;
    let (session, last) = Default::default();
    Ok(Location::new(&Arc::new(Machine { host, connect, session, last }), path))
}

struct Machine {
    host: Host,
    connect: Connect,
    session: Mutex<Option<Arc<Session>>>,
    /// The tree that was opened last, and its path. Its manifest is usually asked for next.
    last: Mutex<(String, Weak<Tree>)>,
}

impl Machine {
    /// A connection that was lost is made anew for the next job.
    fn open(&self, path: &str, is_file: bool) -> io::Result<Arc<Tree>> {
        let session = match &mut *self.session.lock().expect("no holder panics") {
            Some(session) if !session.link.is_broken() => session.clone(),
            none => {
                none.insert(Session::new(Link::new((self.connect)(&self.host)?)?).into()).clone()
            }
        };
        let tree =
            Arc::new(Tree::open(session, if path.is_empty() { "/" } else { path }, is_file)?);
        *self.last.lock().expect("no holder panics") = (path.into(), Arc::downgrade(&tree));
        Ok(tree)
    }
}

struct Location {
    machine: Arc<Machine>,
    path: String,
    url: String,
}

impl Location {
    fn new(machine: &Arc<Machine>, path: String) -> Arc<Self> {
        Arc::new(Self {
            url: format!("ssh://{}{path}", machine.host),
            machine: machine.clone(),
            path,
        })
    }

    /// The path of its folder, and its name there.
    fn split(&self) -> Option<(&str, &str)> {
        self.path.rsplit_once('/').filter(|_| self.path != "/~")
    }
}

impl Store for Location {
    fn url(&self) -> &str {
        &self.url
    }

    fn with_suffix(&self, suffix: &str) -> Arc<dyn Store> {
        Self::new(&self.machine, format!("{}{suffix}", self.path))
    }

    fn parent(&self) -> Option<Arc<dyn Store>> {
        Some(Self::new(&self.machine, self.split()?.0.into()))
    }

    fn tree(&self) -> io::Result<Arc<dyn Target>> {
        Ok(self.machine.open(&self.path, false)?)
    }

    fn file(&self) -> io::Result<Arc<dyn Target>> {
        Ok(self.machine.open(&self.path, true)?)
    }

    fn slot(&self) -> io::Result<Box<dyn Slot>> {
        let (folder, name) = self.split().ok_or(io::ErrorKind::IsADirectory)?;
        let (path, last) = self.machine.last.lock().expect("no holder panics").clone();
        let last = last.upgrade().filter(|_| path == folder);
        let tree = last.map_or_else(|| self.machine.open(folder, false), Ok)?;
        Ok(Box::new(slot::Manifest::find(tree, name)?))
    }
}
