//! `unimac mac`.

use unimac::{Key, Mac};
use unimac_files::Place;
use unimac_files::internal::{absorb, algorithm_key};
use zeroize::Zeroizing;

use crate::arguments;
use crate::output::Output;
use crate::status::Failure;

pub fn run(arguments: arguments::Mac, output: &mut Output) -> Result<(), Failure> {
    let arguments::Mac { file, algorithm, key, key_hex, nonce, verify } = arguments;
    let key = match key_hex.map(Zeroizing::new) {
        Some(text) => Key::new(algorithm, &Zeroizing::new(hex("--key-hex", &text)?))?,
        None => algorithm_key(algorithm, key.as_deref())?,
    };
    if nonce.is_none() && algorithm.nonce_len() > 0 {
        let lengths = algorithm.nonce_lengths();
        return Err(Failure::trouble(format!(
            "{algorithm} needs a nonce of {lengths} bytes: give --nonce HEX"
        )));
    }
    let mut stream = key.start(&hex("--nonce", &nonce.unwrap_or_default())?)?;
    let claimed = verify.map(|tag| hex("--verify", &tag)).transpose()?;

    absorb(&mut stream, &file.unwrap_or(Place::Standard))?;
    match claimed {
        Some(tag) => stream.verify(&tag)?,
        None => output.line(stream.finish()),
    }
    Ok(())
}

/// Not left to clap, whose error would repeat a mistyped key.
fn hex(flag: &str, text: &str) -> Result<Vec<u8>, Failure> {
    base16ct::mixed::decode_vec(text.trim())
        .map_err(|_| Failure::trouble(format!("{flag} takes an even number of hex digits")))
}
