//! The paper's definitions, as four choices. These are written to be read; `blocks` has the fast ones.

use super::Element;
use super::prime::{Digits, Wide, reduce};
use crate::Error;

/// The most elements in a message.
const MAX_ELEMENTS: usize = 1 << 16;

/// A family of hashes on a fixed number of [`Element`]s of l = 32·w bits.
///
/// Below, m is the message, x the key, and ε the paper's bound on the share of keys under which two
/// messages of one length give any one difference. The key must be uniform: below p, or below 2^l where
/// a family takes only such elements.
///
/// ```
/// use unimac::hash::square::{Element, Family};
///
/// let element = |n: u32| Element::<1>::from_le_bytes(&n.to_le_bytes());
/// let digest = Family::SQH_STAR.hash(&[element(1)?, element(2)?], &[element(10)?, element(20)?])?;
/// assert_eq!(digest.to_le_bytes()[..4], (11 * 11 + 22 * 22_u32).to_le_bytes());
/// # Ok::<(), unimac::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Family {
    term: Term,
    carries: Carries,
    /// The result is cut to l bits.
    cut: bool,
    /// The key has one more element, which is added.
    masked: bool,
    /// Elements must be below 2^l.
    short: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Term {
    /// (m + x)².
    Square,
    /// ((m + x) mod 2^l)².
    WrappedSquare,
    /// m·x.
    Product,
    /// (m + x)·(m′ + x′), of two neighbours.
    Pair,
}

/// Which carries between words are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Carries {
    All,
    /// All but those out of the lowest 2l bits.
    Low,
    /// Those inside a term, but not those of the sum.
    WithinTerms,
    None,
}

impl Family {
    /// SQH\*: Σ (m + x)² mod p, with ε = 1/p.
    pub const SQH_STAR: Self =
        Self { term: Term::Square, carries: Carries::All, cut: false, masked: false, short: false };
    /// SQH: SQH\* on one element.
    pub const SQH: Self = Self::SQH_STAR;
    /// SQHU: (m + x)² + b mod p, under the key x, b. It is strongly universal.
    pub const SQHU: Self = Self { masked: true, ..Self::SQH };
    /// SQHasm: SQH\* mod 2^l, with ε = 3/2^l.
    pub const SQH_ASM: Self = Self { cut: true, ..Self::SQH_STAR };
    /// SQHasm2: Σ ((m + x) mod 2^l)² mod p on l-bit elements, with ε = 2/2^l.
    pub const SQH_ASM2: Self = Self { term: Term::WrappedSquare, short: true, ..Self::SQH_STAR };
    /// SQHasm2 mod 2^l, with ε = 6/2^l.
    pub const SQH_ASM2_CUT: Self = Self { cut: true, ..Self::SQH_ASM2 };
    /// SQHc: SQH\* without the carries between the words of the sum, with ε = 3^(2w)/2^l.
    pub const SQH_C: Self = Self { carries: Carries::WithinTerms, ..Self::SQH_STAR };
    /// SQHc2: on l-bit elements, and without the carries inside the squares either. The paper sketches
    /// a proof of ε = Π (4i + 1)² / 2^l, over i up to w.
    pub const SQH_C2: Self = Self { carries: Carries::None, short: true, ..Self::SQH_STAR };
    /// SQHE: SQHc2 of (m + x) mod 2^l, cut to l bits. The sketch gives six times SQHc2's ε.
    pub const SQH_E: Self = Self { carries: Carries::None, ..Self::SQH_ASM2_CUT };
    /// MMH\*: Σ m·x mod p, with ε = 1/p.
    pub const MMH_STAR: Self = Self { term: Term::Product, ..Self::SQH_STAR };
    /// LCH: m·x + b mod p, under the key x, b. It is strongly universal.
    pub const LCH: Self = Self { masked: true, ..Self::MMH_STAR };
    /// MMH32: (Σ m·x mod 2^(2l)) mod p mod 2^l on l-bit elements. For l = 32, ε = 6/2^32.
    pub const MMH32: Self =
        Self { carries: Carries::Low, cut: true, short: true, ..Self::MMH_STAR };
    /// NMH\*: Σ (m + x)·(m′ + x′) mod p over pairs of neighbours, with ε = 1/p.
    pub const NMH_STAR: Self = Self { term: Term::Pair, ..Self::SQH_STAR };

    /// The hash of up to 65,536 elements, under a key of as many (and one more for SQHU and LCH).
    pub fn hash<const W: usize>(
        self,
        key: &[Element<W>],
        message: &[Element<W>],
    ) -> Result<Element<W>, Error> {
        let fits = key.len() == message.len() + usize::from(self.masked)
            && message.len() <= MAX_ELEMENTS
            && (self.term != Term::Pair || message.len().is_multiple_of(2))
            && (!self.short || Element::all_short(key.iter().chain(message)));
        if !fits {
            return Err(Error::OutsideDomain);
        }

        let sum = |i: usize, digits: usize| add(message[i].0, key[i].0, digits);
        let mut columns = [0; 12];
        for i in (0..message.len()).step_by(if self.term == Term::Pair { 2 } else { 1 }) {
            let term = match self.term {
                Term::Square => multiply(sum(i, W + 1), sum(i, W + 1)),
                Term::WrappedSquare => multiply(sum(i, W), sum(i, W)),
                Term::Product => multiply(message[i].0, key[i].0),
                Term::Pair => multiply(sum(i, W + 1), sum(i + 1, W + 1)),
            };
            let term = if self.carries == Carries::WithinTerms {
                carry(term).map(u64::from)
            } else {
                term
            };
            columns.iter_mut().zip(term).for_each(|(column, part)| *column += part);
        }
        if let Some(b) = key.get(message.len()) {
            columns.iter_mut().zip(b.0).for_each(|(column, digit)| *column += u64::from(digit));
        }

        let mut total = match self.carries {
            Carries::All | Carries::Low => carry(columns),
            Carries::WithinTerms | Carries::None => columns.map(|column| column as u32),
        };
        if self.carries == Carries::Low {
            total[2 * W..].fill(0);
        }
        let mut digest = reduce::<W>(total);
        if self.cut {
            digest[W] = 0;
        }
        Ok(Element(digest))
    }

    /// The Toeplitz construction: `R` hashes, each with the key moved on by one element. So the key
    /// has R − 1 elements more.
    pub fn toeplitz<const W: usize, const R: usize>(
        self,
        key: &[Element<W>],
        message: &[Element<W>],
    ) -> Result<[Element<W>; R], Error> {
        let mut digests = [Element([0; 6]); R];
        let len = (key.len() + 1).checked_sub(R).ok_or(Error::OutsideDomain)?;
        for (j, digest) in digests.iter_mut().enumerate() {
            *digest = self.hash(&key[j..][..len], message)?;
        }
        Ok(digests)
    }
}

/// The lowest `digits` digits of a + b.
fn add(a: Digits, b: Digits, digits: usize) -> Digits {
    let mut carry = 0;
    core::array::from_fn(|i| {
        carry = (carry >> 32) + u64::from(a[i]) + u64::from(b[i]);
        if i < digits { carry as u32 } else { 0 }
    })
}

/// The columns of a·b, each the sum of the halves of digit products that fall there.
fn multiply(a: Digits, b: Digits) -> [u64; 12] {
    let mut columns = [0; 12];
    for (u, v) in (0..6).flat_map(|u| (0..6).map(move |v| (u, v))) {
        let product = u64::from(a[u]) * u64::from(b[v]);
        columns[u + v] += product & 0xffff_ffff;
        columns[u + v + 1] += product >> 32;
    }
    columns
}

fn carry(columns: [u64; 12]) -> Wide {
    let mut carry = 0;
    columns.map(|column| {
        carry = (carry >> 32) + column;
        carry as u32
    })
}
