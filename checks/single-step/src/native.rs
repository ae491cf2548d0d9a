//! Tracing on x86-64 Linux. With the trap flag set, the CPU raises SIGTRAP after each instruction, and the
//! handler saves the registers. Each run is a fork, so all have their stack and heap at the same addresses.

use std::arch::asm;
use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use iced_x86::{
    Decoder, DecoderOptions, Instruction, InstructionInfoFactory, Mnemonic, Register, UsedMemory,
};
use libc::{c_int, c_void, siginfo_t, ucontext_t};
use unimac::Backend;

use crate::cases::{Case, SHORT, Secrets};
use crate::compare::{Event, Trace};

const TRAP_FLAG: u64 = 0x100;
const MOST_STEPS: usize = 1 << 22;

/// As `ucontext_t` has them, up to RIP.
type Registers = [i64; libc::REG_RIP as usize + 1];

struct Log {
    len: usize,
    steps: [Registers; MOST_STEPS],
}

/// A mapping that parent and child share. Only the handler touches it while a child lives.
static LOG: AtomicPtr<Log> = AtomicPtr::new(null_mut());

extern "C" fn record(_: c_int, _: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a context, and `Tracer::new` made the log before it set this handler.
    let (context, log) = unsafe { (&*context.cast::<ucontext_t>(), &mut *LOG.load(Relaxed)) };
    log.steps[log.len] = *context.uc_mcontext.gregs.first_chunk().unwrap();
    log.len += 1;
}

fn stepping(work: &mut dyn FnMut()) {
    // SAFETY: this flips only the trap flag, and SIGTRAP has a handler.
    let toggle = || unsafe { asm!("pushfq", "xor qword ptr [rsp], {}", "popfq", const TRAP_FLAG) };
    toggle();
    work();
    toggle();
}

/// A step costs microseconds, so a MAC gets a long message only as far as it has code for one.
fn lengths(case: Case) -> Vec<usize> {
    let long = match case.to_string().as_str() {
        "lemac-tree" => &[5000, 70_000, 131_072][..],
        "raiju" | "EliHash" => &[17_000],
        _ => &[4200],
    };
    [SHORT, long].concat()
}

pub struct Tracer {
    decoded: HashMap<u64, (Instruction, Vec<UsedMemory>)>,
}

impl Tracer {
    pub fn new() -> Self {
        // SAFETY: the mapping is new and never unmapped, zeros are a valid `sigaction`, and `record` has
        // the signature that SA_SIGINFO asks for.
        unsafe {
            let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            let log = libc::mmap(
                null_mut(),
                size_of::<Log>(),
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                -1,
                0,
            );
            assert_ne!(log, libc::MAP_FAILED);
            LOG.store(log.cast(), Relaxed);
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) =
                (record as *const () as usize, libc::SA_SIGINFO);
            assert_eq!(libc::sigaction(libc::SIGTRAP, &action, null_mut()), 0);
        }
        Self { decoded: HashMap::new() }
    }

    /// The trace of `case` under each of `secrets`.
    pub fn trace<const N: usize>(
        &mut self,
        case: Case,
        backend: Backend,
        secrets: [Secrets; N],
    ) -> [Trace; N] {
        let (lengths, log, mut ends) = (lengths(case), LOG.load(Relaxed), [0; N]);
        // SAFETY: this process has one thread, and touches the log only while it has no child.
        let steps = unsafe {
            (*log).len = 0;
            // Nothing is allocated between the forks, so each child finds the same heap.
            for (fill, end) in secrets.into_iter().zip(&mut ends) {
                let (child, mut status) = (libc::fork(), 0);
                if child == 0 {
                    case.run(backend, fill, &lengths, stepping);
                    libc::_exit(0);
                }
                assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
                assert_eq!(status, 0, "the run of {case} failed");
                *end = (*log).len;
            }
            &(*log).steps
        };
        let mut start = 0;
        ends.map(|end| self.events(&steps[std::mem::replace(&mut start, end)..end]))
    }

    fn events(&mut self, steps: &[Registers]) -> Trace {
        let mut trace = Trace::new();
        for registers in steps {
            let rip = registers[libc::REG_RIP as usize] as u64;
            let (instruction, memory) = self.decoded.entry(rip).or_insert_with(|| decode(rip));
            let value = |register, _, _| value(registers, register);
            let used = memory.iter().map(|used| used.virtual_address(0, value));
            let fetched =
                is_prefetch(instruction).then(|| instruction.virtual_address(0, 0, value));
            trace.push(Event::Instruction(rip));
            trace.extend(used.chain(fetched).map(|address| {
                Event::Address(
                    address.unwrap_or_else(|| panic!("{rip:#x} has a vector of addresses")),
                )
            }));
        }
        trace
    }
}

fn decode(rip: u64) -> (Instruction, Vec<UsedMemory>) {
    const LONGEST: usize = 15;
    // SAFETY: a fork of this process ran this code, and in an ELF file readable data follows the code.
    let code = unsafe { std::slice::from_raw_parts(rip as *const u8, LONGEST) };
    let instruction = Decoder::with_ip(64, code, rip, DecoderOptions::NONE).decode();
    assert!(!instruction.is_invalid(), "cannot decode {code:02x?}");
    (instruction, InstructionInfoFactory::new().info(&instruction).used_memory().to_vec())
}

/// These do not count as using memory, but they leave their mark in the cache.
fn is_prefetch(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(instruction.mnemonic(), Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchnta | Prefetchw)
}

fn value(registers: &Registers, register: Register) -> Option<u64> {
    use libc::*;
    const BY_NUMBER: [c_int; 16] = [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ];
    if register.is_segment_register() {
        return Some(0); // a segment's base is the same in every run
    }
    register
        .is_gpr()
        .then(|| registers[BY_NUMBER[register.full_register().number()] as usize] as u64)
}
