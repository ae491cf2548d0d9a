//! Binary fields: how products are summed, and how a sum is reduced.

use crate::backend::vector::{AesCpu, AesVector, HIGH, HIGH_LOW, LOW};

/// Products that have not been reduced yet. What the three parts mean is up to the field.
pub type Sum<V> = [V; 3];

/// A field whose elements have `LEN` bytes, so that a block holds 16 / `LEN` of them, lowest first.
pub trait Field: Clone + Send + Sync {
    const LEN: usize;

    /// A block of the message as the field reads it.
    #[inline(always)]
    fn read<V: AesVector>(block: V) -> V {
        block
    }

    /// What [`add`](Self::add) wants to know of `key` beforehand.
    #[inline(always)]
    fn prepare<C: AesCpu>(_cpu: C, key: C::Vector) -> [C::Vector; 2] {
        [key, key ^ key.straddle(key)]
    }

    /// Adds the product of each element of `x` with the same one of the key.
    ///
    /// By default that is Karatsuba's three products of halves: low, of the two XORed, and high.
    #[inline(always)]
    fn add<C: AesCpu>(
        _cpu: C,
        sum: Sum<C::Vector>,
        x: C::Vector,
        key: [C::Vector; 2],
    ) -> Sum<C::Vector> {
        karatsuba(sum, x, key[0], (x ^ x.straddle(x)).clmul::<LOW>(key[1]))
    }

    /// [`add`](Self::add) twice.
    #[inline(always)]
    fn add_two<C: AesCpu>(
        cpu: C,
        sum: Sum<C::Vector>,
        [x, y]: [C::Vector; 2],
        keys: [[C::Vector; 2]; 2],
    ) -> Sum<C::Vector> {
        if Self::LEN < 16 {
            return Self::add(cpu, Self::add(cpu, sum, x, keys[0]), y, keys[1]);
        }
        // One shuffle serves both, where shuffles and multiplications share a port.
        let folded = x.straddle(y) ^ x.outer(y);
        let sum = karatsuba(sum, x, keys[0][0], folded.clmul::<LOW>(keys[0][1]));
        karatsuba(sum, y, keys[1][0], folded.clmul::<HIGH_LOW>(keys[1][1]))
    }

    /// The sum as the lowest element of a block that is otherwise zero. `C` has one lane.
    fn reduce<C: AesCpu>(cpu: C, sum: Sum<C::Vector>) -> C::Vector;
}

#[inline(always)]
fn karatsuba<V: AesVector>([low, middle, high]: Sum<V>, x: V, key: V, folded_product: V) -> Sum<V> {
    [
        (low ^ x.clmul::<LOW>(key)).pinned(),
        (middle ^ folded_product).pinned(),
        (high ^ x.clmul::<HIGH>(key)).pinned(),
    ]
}

#[inline(always)]
fn constant<C: AesCpu>(cpu: C, value: u128) -> C::Vector {
    cpu.splat(&value.to_le_bytes())
}

/// POLYVAL's field (RFC 8452), modulo x^128 + x^127 + x^126 + x^121 + 1, in which a product carries
/// a factor x^−128. With `REVERSED` blocks it is GHASH's (RFC 8452, appendix A).
#[derive(Clone, Debug)]
pub struct Montgomery<const REVERSED: bool>;

impl<const REVERSED: bool> Field for Montgomery<REVERSED> {
    const LEN: usize = 16;

    #[inline(always)]
    fn read<V: AesVector>(block: V) -> V {
        if REVERSED { block.reverse() } else { block }
    }

    #[inline(always)]
    fn reduce<C: AesCpu>(cpu: C, [low, middle, high]: Sum<C::Vector>) -> C::Vector {
        // Twice, add the multiple of the modulus that clears the lowest 64 bits, and drop those.
        let modulus = constant(cpu, 0xc2 << 56);
        let middle = middle ^ low ^ high ^ low.straddle(low) ^ low.clmul::<LOW>(modulus);
        high ^ middle.straddle(middle) ^ middle.clmul::<LOW>(modulus)
    }
}

/// GF(2^(8N)) with bit i as the coefficient of x^i, modulo x^32 + 0x8d, x^64 + 0x1b or x^128 + 0x87.
#[derive(Clone, Debug)]
pub struct Binary<const N: usize>;

impl<const N: usize> Binary<N> {
    /// x^(8N).
    const OVERFLOW: u128 = [0x8d, 0x1b, 0x87][N / 8];
    /// Words of 32 bits are multiplied in two turns, the even ones and the odd ones.
    const EVEN_WORDS: u128 = 0xffff_ffff << 64 | 0xffff_ffff;
}

impl<const N: usize> Field for Binary<N> {
    const LEN: usize = N;

    #[inline(always)]
    fn prepare<C: AesCpu>(cpu: C, key: C::Vector) -> [C::Vector; 2] {
        let even = key & constant(cpu, Self::EVEN_WORDS);
        if N == 4 { [even, key ^ even] } else { Montgomery::<false>::prepare(cpu, key) }
    }

    #[inline(always)]
    fn add<C: AesCpu>(
        cpu: C,
        sum: Sum<C::Vector>,
        x: C::Vector,
        key: [C::Vector; 2],
    ) -> Sum<C::Vector> {
        let even = x & constant(cpu, Self::EVEN_WORDS);
        match N {
            // Two odd words carry x^32 each, so their product lands in the high half.
            4 => [both_halves(sum[0], even, key[0]), both_halves(sum[1], x ^ even, key[1]), sum[2]],
            8 => [both_halves(sum[0], x, key[0]), sum[1], sum[2]],
            _ => Montgomery::<false>::add(cpu, sum, x, key),
        }
    }

    #[inline(always)]
    fn reduce<C: AesCpu>(cpu: C, [low, middle, high]: Sum<C::Vector>) -> C::Vector {
        let overflow = constant(cpu, Self::OVERFLOW);
        if N == 16 {
            let middle = middle ^ low ^ high ^ high.clmul::<HIGH_LOW>(overflow);
            return low
                ^ cpu.zero().straddle(middle)
                ^ (high ^ middle.straddle(middle)).clmul::<LOW>(overflow);
        }
        // The factor x^(64 − 8N) lines the overflow up with the high half. Folding twice clears it.
        let aligned = if N == 8 {
            low
        } else {
            (low ^ middle.straddle(middle)).clmul::<LOW>(constant(cpu, 1 << 32))
        };
        let overflow = constant(cpu, Self::OVERFLOW << (64 - 8 * N.min(8)));
        let once = aligned.clmul::<HIGH_LOW>(overflow);
        let reduced = (aligned ^ once ^ once.clmul::<HIGH_LOW>(overflow)).outer(cpu.zero());
        if N == 8 {
            reduced
        } else {
            reduced.clmul::<LOW>(constant(cpu, 1 << 32)).straddle(cpu.zero())
        }
    }
}

#[inline(always)]
fn both_halves<V: AesVector>(sum: V, x: V, key: V) -> V {
    (sum ^ x.clmul::<LOW>(key) ^ x.clmul::<HIGH>(key)).pinned()
}
