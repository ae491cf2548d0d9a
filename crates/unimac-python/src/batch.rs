//! Many packets in one call.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use unimac::{Error, Key, Mac, Packet, Tag};

use crate::argument::{Argument, refuse};
use crate::buffer::{Buffer, sized};
use crate::error::{MismatchError, raise};

/// What a packet's nonce and finalisation cost, as the bytes that take as long.
const OVERHEAD: usize = 256;

type Pair<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

pub fn tag<'py>(key: &Key, packets: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let py = packets.py();
    let tags = with_packets(packets, |packets| {
        let mut tags = vec![Tag::default(); packets.len()];
        key.tag_batch(packets, &mut tags).map(|()| tags)
    })?;
    PyList::new(py, tags.map_err(raise)?.iter().map(|tag| PyBytes::new(py, tag)))
}

pub fn verify(key: &Key, packets: &Bound<'_, PyAny>, tags: &Bound<'_, PyAny>) -> PyResult<()> {
    let objects: Vec<Bound<'_, PyAny>> = items(tags)?;
    let buffers = objects.iter().map(|tag| tag.extract()).collect::<PyResult<Vec<Buffer<'_>>>>()?;
    let tags = Vec::from_iter(buffers.iter().map(|tag| &**tag));
    let mut valid = vec![false; tags.len()];
    match with_packets(packets, |packets| key.verify_batch(packets, &tags, &mut valid))? {
        Err(Error::Mismatch) => {
            let wrong = valid.iter().filter(|&&valid| !valid).count();
            let error = MismatchError::new_err(format!("wrong tags: {wrong} of {}", valid.len()));
            error.value(packets.py()).setattr("valid", valid)?;
            Err(error)
        }
        result => result.map_err(raise),
    }
}

/// Runs `work` on an iterable of `(nonce, data)`, without the GIL if there is much to do.
fn with_packets<T: Send>(
    packets: &Bound<'_, PyAny>,
    work: impl Send + FnOnce(&[Packet<'_>]) -> T,
) -> PyResult<T> {
    let (py, objects): (_, Vec<Pair<'_>>) = (packets.py(), items(packets)?);
    let buffers = objects.iter().map(|(nonce, data)| Ok((nonce.extract()?, data.extract()?)));
    let buffers = buffers.collect::<PyResult<Vec<(Buffer<'_>, Buffer<'_>)>>>()?;
    let packets = Vec::from_iter(buffers.iter().map(|(nonce, message)| Packet { nonce, message }));
    let len = packets.iter().map(|packet| OVERHEAD + packet.message.len());
    Ok(sized(py, len.fold(0, usize::saturating_add), || work(&packets)))
}

/// Each is held by a reference of our own, since another thread may empty the caller's list.
fn items<'py, T: FromPyObjectOwned<'py>>(iterable: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    let items = iterable.try_iter().map_err(|error| refuse(iterable.py(), error, ""))?;
    items.map(|item| Ok(item?.extract::<Argument<T>>()?.0)).collect()
}
