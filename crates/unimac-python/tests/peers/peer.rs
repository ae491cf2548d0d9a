//! One end of a channel over UDP, as `test_channel.py` describes.

use std::net::UdpSocket;

use unimac::channel::{self, Role};
use unimac::{Error, Nonce};

const SECRET: &[u8] = b"known to both ends";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, algorithm, role, port] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: peer ALGORITHM ROLE PORT".into());
    };
    let role = if role == "initiator" { Role::Initiator } else { Role::Responder };
    let wire = UdpSocket::bind("127.0.0.1:0")?;
    wire.connect(("127.0.0.1", port.parse()?))?;

    let (mut end, mut buffer) = (None, [0; 2048]);
    for line in std::io::stdin().lines() {
        match (line?.as_str(), &mut end) {
            ("start", _) => {
                let (ours, mut theirs) = (Nonce::random(16)?, [0; 16]);
                wire.send(&ours)?;
                wire.recv(&mut theirs)?;
                let halves =
                    if role == Role::Initiator { [&*ours, &theirs] } else { [&theirs, &*ours] };
                end = Some(channel::with_algorithm(
                    algorithm.parse()?,
                    SECRET,
                    &halves.concat(),
                    role,
                )?);
            }
            ("receive", Some((_, receiver))) => {
                let len = wire.recv(&mut buffer)?;
                let answer = match receiver.unwrap(&buffer[..len]) {
                    Err(Error::Mismatch) => "mismatch",
                    Err(Error::Replayed) => "replayed",
                    Err(Error::Stale) => "stale",
                    payload => str::from_utf8(payload?)?,
                };
                println!("{answer}");
            }
            (payload, Some((sender, _))) => {
                _ = wire.send(sender.wrap(payload.as_bytes(), &mut buffer)?)?
            }
            (_, None) => return Err("the first line must be `start`".into()),
        }
    }
    Ok(())
}
