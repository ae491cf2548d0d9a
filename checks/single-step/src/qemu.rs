//! Tracing on ARM64, from QEMU's log of each instruction and of the registers before it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::compare::{Event, Trace};

/// `hint #127`, which the program runs before and after each case.
const MARK: u32 = 0xd503_2fff;

/// X0 to X30, and SP.
type Registers = [u64; 32];

pub struct Run {
    qemu: Child,
    log: BufReader<ChildStdout>,
    code: HashMap<u64, u32>,
}

impl Run {
    pub fn start(program: &str, secrets: usize) -> Self {
        let mut qemu = Command::new("qemu-aarch64")
            .args(["-L", "/usr/aarch64-linux-gnu", "-cpu", "neoverse-n1"])
            .args(["-singlestep", "-d", "in_asm,cpu,nochain"])
            .args(["-D", "/dev/stdout", program, &secrets.to_string()])
            .stdout(Stdio::piped())
            .spawn()
            .expect("qemu-aarch64 should start");
        let log = BufReader::with_capacity(1 << 16, qemu.stdout.take().unwrap());
        Self { qemu, log, code: HashMap::new() }
    }

    /// The trace of the next case.
    pub fn trace(&mut self) -> Trace {
        while self.step().1 != MARK {}
        let mut trace = Trace::new();
        loop {
            let (pc, instruction, registers) = self.step();
            if instruction == MARK {
                return trace;
            }
            trace.push(Event::Instruction(pc));
            trace.extend(address_parts(instruction, &registers).map(Event::Address));
        }
    }

    pub fn finish(mut self) {
        std::io::copy(&mut self.log, &mut std::io::sink()).unwrap();
        assert!(self.qemu.wait().unwrap().success(), "the program failed");
    }

    /// The next instruction's address and encoding, and the registers before it.
    fn step(&mut self) -> (u64, u32, Registers) {
        let hex = |text: &str| u64::from_str_radix(text, 16).expect("a number in QEMU's log");
        let (mut line, mut values, mut count) = (String::new(), [0; 33], 0);
        // A new instruction is listed as `0x5500001234:  d503201f  nop`. Each step then has PC and the
        // registers in order, as `X00=0000000000000000`.
        while count < values.len() {
            line.clear();
            assert!(self.log.read_line(&mut line).unwrap() > 0, "QEMU's log ended early");
            if let Some((pc, rest)) = line.strip_prefix("0x").and_then(|rest| rest.split_once(':'))
            {
                self.code.insert(hex(pc), hex(&rest.trim_start()[..8]) as u32);
            } else if line.starts_with(" PC=") || line.starts_with('X') {
                for field in line.split('=').skip(1) {
                    values[count] = hex(&field[..16]);
                    count += 1;
                }
            }
        }
        let [pc, registers @ ..] = values;
        (pc, self.code[&pc], registers)
    }
}

/// The registers of which a load, a store or a prefetch makes its address (Arm's manual, section C4.1).
fn address_parts(instruction: u32, registers: &Registers) -> impl Iterator<Item = u64> {
    let is = |mask, pattern| instruction & mask == pattern;
    let register = |at: u32| (instruction >> at & 31) as usize;
    assert!(!is(0x1e00_0000, 0x0400_0000), "SVE's addresses are not followed");
    let has_base = is(0x0a00_0000, 0x0800_0000) && !is(0x3b00_0000, 0x1800_0000);
    // As an index, register 31 is zero. It may be cut to 32 bits.
    let has_index = is(0x3b20_0c00, 0x3820_0800) && register(16) != 31;
    let index_mask = if is(1 << 13, 0) { u32::MAX.into() } else { u64::MAX };
    let base = has_base.then_some(registers[register(5)]);
    base.into_iter().chain(has_index.then_some(registers[register(16)] & index_mask))
}
