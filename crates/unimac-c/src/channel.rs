//! The channel.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use unimac::Key;
use unimac::channel::{self, HEADER_LEN, Role};

use crate::raw;
use crate::status::{Failure, guard};

/// `unimac_sender`.
type Sender = channel::Sender<Key>;

/// `unimac_receiver`.
type Receiver = channel::Receiver<Key>;

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_channel_new(
    sender: raw::Out<'_, Sender>,
    receiver: raw::Out<'_, Receiver>,
    algorithm: *const c_char,
    secret: *const u8,
    secret_len: usize,
    session: *const u8,
    session_len: usize,
    role: c_int,
) -> c_int {
    guard(|| {
        let outs = (sender.map(|out| out.write(None)), receiver.map(|out| out.write(None)));
        let (Some(sender_out), Some(receiver_out)) = outs else { return Err(Failure::NULL) };
        // SAFETY: the header asks for a string, and each buffer has its length.
        let (name, secret, session) = unsafe {
            (
                raw::name(algorithm)?,
                raw::bytes(secret, secret_len)?,
                raw::bytes(session, session_len)?,
            )
        };
        let role = match role {
            1 => Role::Initiator,
            2 => Role::Responder,
            _ => return Err(Failure::ROLE),
        };
        let (sender, receiver) = channel::with_algorithm(name.parse()?, secret, session, role)?;
        *sender_out = Some(Box::new(sender));
        *receiver_out = Some(Box::new(receiver));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn unimac_sender_free(_: Option<Box<Sender>>) {}

#[unsafe(no_mangle)]
extern "C" fn unimac_receiver_free(_: Option<Box<Receiver>>) {}

#[unsafe(no_mangle)]
extern "C" fn unimac_sender_overhead(sender: Option<&Sender>) -> usize {
    sender.map_or(0, Sender::overhead)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_wrap(
    sender: Option<&mut Sender>,
    payload: *const u8,
    payload_len: usize,
    packet: *mut u8,
    capacity: usize,
    packet_len: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    guard(|| {
        let (sender, packet_len) = sender.zip(packet_len).ok_or(Failure::NULL)?;
        let len = sender.packet_len(payload_len)?;
        let payload = raw::span(payload, payload_len)?.cast::<u8>();
        if raw::span(packet, capacity)?.len() < len {
            return Err(Failure::LENGTH);
        }
        // SAFETY: each buffer has its length, and the packet's is at least `len`. The copy allows
        // overlap, and every byte is initialised before the reference is made.
        let packet = unsafe {
            let inside = packet.add(HEADER_LEN);
            if inside != payload.as_ptr() {
                inside.copy_from(payload.as_ptr(), payload_len);
            }
            packet.write_bytes(0, HEADER_LEN);
            inside.add(payload_len).write_bytes(0, sender.overhead() - HEADER_LEN);
            raw::bytes_mut(packet, len)?
        };
        packet_len.write(sender.wrap_in_place(packet, payload_len)?.len());
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unimac_unwrap(
    receiver: Option<&mut Receiver>,
    packet: *const u8,
    packet_len: usize,
    payload: Option<&mut MaybeUninit<*const u8>>,
    payload_len: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    guard(|| {
        let (payload, payload_len) = payload.zip(payload_len).ok_or(Failure::NULL)?;
        // SAFETY: the buffer has its length.
        let packet = unsafe { raw::bytes(packet, packet_len)? };
        let taken = receiver.ok_or(Failure::NULL)?.unwrap(packet)?;
        payload.write(taken.as_ptr());
        payload_len.write(taken.len());
        Ok(())
    })
}
