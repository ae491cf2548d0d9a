//! What a `fork` has copied refuses to work in the child. This is a program of its own, so that no
//! other test's thread holds a lock at the fork.
#![cfg(unix)]
#![allow(unsafe_code)]

use std::ffi::c_int;

use unimac::channel::{self, Role};
use unimac::{Error, NonceCounter, Umac128};

unsafe extern "C" {
    fn fork() -> c_int;
    fn waitpid(child: c_int, status: &mut c_int, options: c_int) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

#[test]
fn a_channel_and_a_counter_stay_with_the_parent() {
    let end = |role| channel::new::<Umac128>(&[7; 16], &[9; 16], role).unwrap();
    let (mut sender, mut receiver) = (end(Role::Initiator).0, end(Role::Responder).1);
    let (mut counter, mut buffer) = (NonceCounter::new(8, 5).unwrap(), [0; 64]);
    let packet = sender.wrap(b"hello", &mut buffer).unwrap();
    let mut use_all = || {
        let wrapped = sender.wrap(b"", &mut [0; 64]).map(drop);
        [wrapped, receiver.unwrap(packet).map(drop), counter.draw().map(drop)]
    };
    // SAFETY: the child neither allocates nor locks, and ends with `_exit`.
    let child = unsafe { fork() };
    if child == 0 {
        let are_refused = use_all() == [Err(Error::Forked); 3];
        let anew = counter.position().and_then(|at| NonceCounter::new(1, at)?.draw());
        _exit(c_int::from(!(are_refused && anew.is_ok_and(|nonce| *nonce == [5]))));
    }
    let mut status = -1;
    // SAFETY: it only writes `status`.
    assert_eq!((unsafe { waitpid(child, &mut status, 0) }, status), (child, 0));
    assert_eq!(use_all(), [Ok(()); 3]);
}
