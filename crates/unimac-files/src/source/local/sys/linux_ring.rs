//! Many reads in one call, through io_uring(7).

use std::fs::File;
use std::io::ErrorKind::Interrupted;
use std::os::fd::AsRawFd;

use io_uring::{IoUring, opcode, types};

pub struct Ring(IoUring);

impl Ring {
    /// `None` where the kernel is too old, or a sandbox forbids it.
    pub fn new(entries: usize) -> Option<Self> {
        IoUring::new(entries as u32).ok().map(Self)
    }

    /// Reads the start of each file into its buffer, and says how many bytes each read gave, unless
    /// it failed. A ring that has itself failed is not given back.
    pub fn read(mut self, reads: &mut [(&File, &mut [u8])]) -> Option<(Self, Vec<Option<usize>>)> {
        let mut lens = vec![None; reads.len()];
        for (index, (file, buffer)) in reads.iter_mut().enumerate() {
            let (file, len) = (types::Fd(file.as_raw_fd()), buffer.len() as u32);
            let read = opcode::Read::new(file, buffer.as_mut_ptr(), len).build();
            // SAFETY: the file and the buffer outlive this call. It returns only when each read that
            // the kernel has taken is complete, and drops the ring if any other is left in it.
            unsafe { self.0.submission().push(&read.user_data(index as u64)) }.ok()?;
        }
        let mut left = reads.len();
        while left > 0 {
            let has_failed = self.0.submit_and_wait(left).is_err_and(|e| e.kind() != Interrupted);
            for done in self.0.completion() {
                lens[done.user_data() as usize] = usize::try_from(done.result()).ok();
                left -= 1;
            }
            if has_failed && self.0.submission().len() == left {
                return None;
            }
        }
        Some((self, lens))
    }
}
