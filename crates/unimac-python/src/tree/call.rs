//! The arguments of a call on a tree.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString};
use unimac_files::{Error, MasterKey, Place, TreeOptions};
use zeroize::Zeroizing;

use crate::argument::{ArgumentTypeError, refuse, wrong_type};
use crate::buffer::Buffer;

/// The `locals()` of a public function, whose signature is thus the one list of its arguments.
#[derive(FromPyObject)]
pub struct Call<'py>(Bound<'py, PyDict>);

impl<'py> Call<'py> {
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    pub fn object(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.0.get_item(name)?.ok_or_else(|| PyKeyError::new_err(name.to_owned()))
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        let value = self.object(name)?.extract::<T>().map_err(Into::into);
        value.map_err(|error| refuse(self.py(), error, &format!("{name}: ")))
    }

    /// As `get`, with plain words for the usual slip.
    pub fn list<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        if self.object(name)?.extract::<PathBuf>().is_ok() {
            let why = format!("{name} takes a list, not one str or path");
            return Err(ArgumentTypeError::new_err(why));
        }
        self.get(name)
    }

    pub fn place(&self, name: &str) -> PyResult<Place> {
        Ok(self.get::<Location>(name)?.0)
    }

    pub fn places(&self, name: &str) -> PyResult<Vec<Place>> {
        Ok(self.list::<Vec<Location>>(name)?.into_iter().map(|location| location.0).collect())
    }

    pub fn optional_place(&self, name: &str) -> PyResult<Option<Place>> {
        Ok(self.get::<Option<Location>>(name)?.map(|location| location.0))
    }

    /// The functions that read no content have no such argument.
    pub fn progress(&self) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self.0.get_item("progress")?.filter(|progress| !progress.is_none()) {
            Some(progress) if !progress.is_callable() => {
                Err(wrong_type(&progress, "a function for `progress`, such as a bar's `update`"))
            }
            progress => Ok(progress),
        }
    }

    pub fn tree_options(&self) -> PyResult<TreeOptions> {
        let mut options = TreeOptions::default();
        options.manifest = self.optional_place("manifest")?;
        options.label = self.get("label")?;
        options.only = self.list("only")?;
        options.threads = self.get("threads")?;
        options.state = self.get("state")?;
        // Those that do not take it refuse a place that has gone back.
        let latest = self.0.contains("latest")?.then(|| self.get::<Option<bool>>("latest"));
        options.no_latest = latest.transpose()?.flatten() == Some(false);
        options.remotes = Some(|url| {
            if url.starts_with("s3://") { bucket(url).ok() } else { unimac_ssh::remotes(url) }
        });
        Ok(options)
    }

    /// `from_disk` says the default aloud, and so outranks `cached`.
    pub fn is_cached(&self) -> PyResult<bool> {
        Ok(self.get("cached")? && !(self.0.contains("from_disk")? && self.get("from_disk")?))
    }
}

/// A path, or a `str` that is an `s3://` or `ssh://` URL.
pub struct Location(pub Place);

impl FromPyObject<'_, '_> for Location {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let path: PathBuf = object.extract()?;
        match path.as_os_str().as_encoded_bytes() {
            [b's' | b'S', b'3', b':', b'/', b'/', ..] => {
                let why = || PyValueError::new_err("S3 holds only names in UTF-8");
                bucket(path.to_str().ok_or_else(why)?).map(Self)
            }
            [b's' | b'S', b's' | b'S', b'h' | b'H', b':', b'/', b'/', ..] => {
                let url =
                    path.to_str().ok_or_else(|| PyValueError::new_err("a URL must be in UTF-8"))?;
                unimac_ssh::place(url)
                    .map(Self)
                    .map_err(|error| PyValueError::new_err(error.to_string()))
            }
            // That is what `pathlib` makes of a URL. As a copy, it would become a local folder.
            [b's' | b'S', b'3', b':', b'/', ..] | [b's', b's', b'h', b':', b'/', ..] => {
                Err(PyValueError::new_err(
                    "a URL begins s3:// or ssh://, and must be a str, since a Path drops one of the slashes",
                ))
            }
            _ => Ok(Self(path.into())),
        }
    }
}

#[cfg(feature = "s3")]
fn bucket(url: &str) -> PyResult<Place> {
    Ok(unimac_s3::place(url))
}

#[cfg(not(feature = "s3"))]
fn bucket(_: &str) -> PyResult<Place> {
    Err(PyValueError::new_err("this package was built without the cargo feature `s3`"))
}

/// A `timedelta`, or a number of seconds.
pub struct Age(pub Duration);

impl FromPyObject<'_, '_> for Age {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let seconds = match object.getattr_opt("total_seconds")? {
            Some(method) => method.call0()?.extract()?,
            None => object.extract().map_err(|_| wrong_type(&object, "seconds or a timedelta"))?,
        };
        let age = Duration::try_from_secs_f64(seconds).map(Self);
        age.map_err(|_| PyValueError::new_err("it must be finite, and not below zero"))
    }
}

/// An [`Age`] above zero.
pub struct Time(pub Duration);

impl FromPyObject<'_, '_> for Time {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let time = Some(object.extract::<Age>()?.0).filter(|time| !time.is_zero());
        time.map(Self).ok_or_else(|| PyValueError::new_err("it must be finite, and above zero"))
    }
}

/// Where a key comes from.
pub enum KeySource {
    /// Wherever the command would find it.
    Usual,
    File(PathBuf),
    Text(Zeroizing<Vec<u8>>),
}

impl KeySource {
    pub fn load(&self) -> Result<MasterKey, Error> {
        match self {
            Self::Usual => MasterKey::find(None),
            Self::File(file) => MasterKey::read(file),
            Self::Text(text) => MasterKey::parse(text),
        }
    }

    /// All that a worker is told of the key.
    pub fn file(&self) -> Option<&PathBuf> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

impl FromPyObject<'_, '_> for KeySource {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let text = |bytes: &[u8]| Self::Text(Zeroizing::new(bytes.into()));
        Ok(match object.cast::<PyString>() {
            _ if object.is_none() => Self::Usual,
            _ if !is_key_text(&object) => Self::File(object.extract()?),
            Ok(string) => text(string.to_str()?.as_bytes()),
            Err(_) => text(&object.extract::<Buffer<'_>>()?),
        })
    }
}

/// Whether `key` is bytes, or a `str` with `unimac-key-N:` in it, in any letter case. Whatever
/// stands before that, such as a stray quote, it must not be taken for a path, because errors
/// repeat paths.
#[pyfunction]
pub fn is_key_text(key: &Bound<'_, PyAny>) -> bool {
    let has_prefix = |text: &str| {
        let text = Zeroizing::new(text.to_ascii_lowercase());
        let version = text.split_once("unimac-key-").and_then(|(_, rest)| rest.split_once(':'));
        version.is_some_and(|(version, _)| version.parse::<u32>().is_ok())
    };
    key.is_instance_of::<PyBytes>()
        || key.is_instance_of::<PyByteArray>()
        || key.extract().is_ok_and(has_prefix)
}
