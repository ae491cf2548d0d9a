//! Measuring on QEMU's board `mps2-an386`.

#![no_std]

use cortex_m_semihosting::debug;
use panic_semihosting as _;

/// How many instructions `work` takes, with the few that call it.
#[inline(never)]
pub fn instructions(work: &mut dyn FnMut()) -> u64 {
    /// Timer 0 counts down at 25 MHz. These are its control, value and reload registers.
    const TIMER: *mut u32 = 0x4000_0000 as _;
    const NS_PER_TICK: u64 = 40;
    const NS_PER_INSTRUCTION: u64 = 128;
    // SAFETY: the board has this timer, and nothing else uses it.
    let ticks = unsafe {
        TIMER.add(2).write_volatile(u32::MAX);
        TIMER.write_volatile(1);
        let start = TIMER.add(1).read_volatile();
        work();
        start - TIMER.add(1).read_volatile()
    };
    (u64::from(ticks) * NS_PER_TICK + NS_PER_INSTRUCTION / 2) / NS_PER_INSTRUCTION
}

/// How many bytes of stack `work` writes to.
#[inline(never)]
pub fn stack(work: &mut dyn FnMut()) -> usize {
    const WORDS: usize = 1 << 17;
    const PAINT: u32 = 0xa5c3_5a3c;
    let bottom = (cortex_m::register::msp::read() as *mut u32).wrapping_sub(WORDS);
    let mut untouched = 0;
    // SAFETY: this memory is below the stack pointer and far above the data, and no interrupt is enabled.
    unsafe {
        for i in 0..WORDS {
            bottom.add(i).write_volatile(PAINT);
        }
        work();
        while untouched < WORDS && bottom.add(untouched).read_volatile() == PAINT {
            untouched += 1;
        }
    }
    assert!(untouched > 0, "the stack went beyond its paint");
    4 * (WORDS - untouched)
}

/// Ends QEMU with status 0. A panic ends it with 1.
pub fn exit() -> ! {
    debug::exit(debug::EXIT_SUCCESS);
    unreachable!()
}
