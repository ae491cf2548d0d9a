//! Steps through the same calls under different keys and messages, one instruction at a time. Every run
//! must execute the same instructions, and touch the same addresses. No clock is involved.
//!
//! - On x86-64, `single-step BACKEND` traces itself.
//! - `single-step neon PROGRAM` traces, in QEMU, this program as built for ARM64.

mod cases;
#[cfg(target_arch = "x86_64")]
mod compare;
#[cfg(target_arch = "x86_64")]
mod native;
#[cfg(target_arch = "x86_64")]
mod qemu;

#[cfg(target_arch = "x86_64")]
fn main() -> std::process::ExitCode {
    use cases::{Case, SECRETS};

    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [backend] => {
            let backend = backend.parse().expect("this CPU should have the back end");
            let mut tracer = native::Tracer::new();
            compare::report(Case::all().map(|case| tracer.trace(case, backend, SECRETS)))
        }
        [neon, program] if neon == "neon" => {
            let mut runs: [_; SECRETS.len()] =
                std::array::from_fn(|i| qemu::Run::start(program, i));
            let verdict =
                compare::report(Case::all().map(|_| runs.each_mut().map(qemu::Run::trace)));
            runs.into_iter().for_each(qemu::Run::finish);
            verdict
        }
        _ => {
            eprintln!("usage: single-step BACKEND, or single-step neon PROGRAM");
            2.into()
        }
    }
}

/// Runs every case under the secrets that the argument numbers, between marks that do nothing.
#[cfg(target_arch = "aarch64")]
fn main() {
    let which: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap();
    for case in cases::Case::all() {
        case.run("neon".parse().unwrap(), cases::SECRETS[which], cases::SHORT, |work| {
            // SAFETY: a hint that has no meaning is a NOP.
            let mark = || unsafe { core::arch::asm!("hint #127") };
            mark();
            work();
            mark();
        });
    }
}
