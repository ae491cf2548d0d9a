//! Judging traces.

use std::process::ExitCode;

use crate::cases::{Case, SECRETS};

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    /// The address of an instruction that ran.
    Instruction(u64),
    /// An address in memory that it used, or a register that is a part of one.
    Address(u64),
}

pub type Trace = Vec<Event>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Leak {
    Branch,
    Address,
}

/// The first difference between two traces, and the last instruction before it.
fn first_leak(a: &[Event], b: &[Event]) -> Option<(Leak, u64)> {
    let at = (0..a.len().max(b.len())).find(|&i| a.get(i) != b.get(i))?;
    let leak =
        if matches!(a.get(at), Some(Event::Address(_))) { Leak::Address } else { Leak::Branch };
    Some((leak, instructions(&a[..at]).last().unwrap_or(0)))
}

fn instructions(trace: &[Event]) -> impl Iterator<Item = u64> {
    trace.iter().filter_map(|event| match *event {
        Event::Instruction(address) => Some(address),
        Event::Address(_) => None,
    })
}

/// Prints a line for each case, given its trace under each of the secrets.
pub fn report(traces: impl Iterator<Item = [Trace; SECRETS.len()]>) -> ExitCode {
    let mut failed = 0;
    for (case, [first, others @ ..]) in Case::all().zip(traces) {
        let found = others.iter().find_map(|other| first_leak(&first, other));
        let expected = match case {
            Case::Tables => Some(Leak::Address),
            Case::EarlyExit => Some(Leak::Branch),
            _ => None,
        };
        let steps = instructions(&first).count();
        let passed = steps > 0 && found.map(|(leak, _)| leak) == expected;
        let finding = match found {
            Some((Leak::Branch, at)) => format!("a secret branch at {at:#x}"),
            Some((Leak::Address, at)) => format!("a secret address at {at:#x}"),
            None => "all the same".into(),
        };
        println!(
            "{:<7}{case:<13}{steps:>8} steps, {finding}",
            if passed { "ok" } else { "FAILED" }
        );
        failed += usize::from(!passed);
    }
    println!("{failed} failed");
    ExitCode::from(u8::from(failed > 0))
}
