//! The AES S-box as a circuit, on as many bytes at once as a register has bits.
//!
//! The S-box inverts in GF(2^8) and then applies an affine map. Inversion is cheap in the same
//! field seen as GF(16)\[Y\]/(Y² + Y + W³), with GF(16) = GF(2)\[W\]/(W⁴ + W + 1). The changes of
//! basis are worked out below, at compile time.

/// Bit i of that many field elements.
#[cfg(any(target_pointer_width = "64", target_family = "wasm"))]
type Plane = u64;
#[cfg(not(any(target_pointer_width = "64", target_family = "wasm")))]
type Plane = u32;

/// The blocks that fill the planes, and the registers that hold one.
pub const GROUP: usize = Plane::BITS as usize / 16;
const WORDS: usize = 8 / GROUP;

/// The constant of the affine map, in every byte.
const CONSTANT: Plane = Plane::MAX / 0xff * 0x63;

/// Applies the S-box to every byte of the blocks.
#[inline(always)]
pub fn sub_group(blocks: [u128; GROUP]) -> [u128; GROUP] {
    let shift = |i: usize| i % WORDS * Plane::BITS as usize;
    let words = each!(i in 0 1 2 3 4 5 6 7 => (blocks[i / WORDS] >> shift(i)) as Plane);
    let (words, mut blocks) = (transpose(circuit(transpose(words))), [0; GROUP]);
    each!(i in 0 1 2 3 4 5 6 7 => blocks[i / WORDS] |= u128::from(words[i] ^ CONSTANT) << shift(i));
    blocks
}

/// Applies it to the columns of one block, which need less shuffling. Word i gets bit i of each byte in
/// its low nibbles, and bit i + 4 in its high ones. Only the low nibbles of a plane count.
#[inline(always)]
#[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "a plane may have 32 bits")]
pub fn sub_columns(columns: [u32; 4]) -> [u32; 4] {
    const LOW: Plane = 0x0f0f_0f0f;
    let words = transpose_nibbles(each!(i in 0 1 2 3 => columns[i].into()));
    let planes = circuit(each!(i in 0 1 2 3 4 5 6 7 => words[i % 4] >> (i & 4)));
    let words =
        transpose_nibbles(each!(i in 0 1 2 3 => planes[i] & LOW | planes[i + 4] << 4 & !LOW));
    each!(i in 0 1 2 3 => (words[i] ^ CONSTANT) as u32)
}

/// With A the affine map, the S-box is A ∘ inversion, so its inverse is A⁻¹ ∘ S-box ∘ A⁻¹.
pub fn inverse_sub_columns(columns: [u32; 4]) -> [u32; 4] {
    let undo_affine = |column: u32| {
        let undo = |b: u8| b.rotate_left(1) ^ b.rotate_left(3) ^ b.rotate_left(6) ^ 0x05;
        u32::from_ne_bytes(column.to_ne_bytes().map(undo))
    };
    sub_columns(columns.map(undo_affine)).map(undo_affine)
}

/// Swaps the bits of `b` that `mask` has with those of `a` that are `distance` higher.
#[inline(always)]
fn swap(a: Plane, b: Plane, distance: u32, mask: Plane) -> [Plane; 2] {
    let moved = (a >> distance ^ b) & mask;
    [a ^ moved << distance, b ^ moved]
}

/// Swaps bit i of each nibble of word j with bit j of the same nibble of word i.
#[inline(always)]
fn transpose_nibbles([a, b, c, d]: [Plane; 4]) -> [Plane; 4] {
    let ([a, b], [c, d]) = (swap(a, b, 1, Plane::MAX / 3), swap(c, d, 1, Plane::MAX / 3));
    let ([a, c], [b, d]) = (swap(a, c, 2, Plane::MAX / 5), swap(b, d, 2, Plane::MAX / 5));
    [a, b, c, d]
}

/// The same for bytes.
#[inline(always)]
fn transpose([a, b, c, d, e, f, g, h]: [Plane; 8]) -> [Plane; 8] {
    let (low, high) = (transpose_nibbles([a, b, c, d]), transpose_nibbles([e, f, g, h]));
    let pairs = each!(i in 0 1 2 3 => swap(low[i], high[i], 4, Plane::MAX / 17));
    each!(i in 0 1 2 3 4 5 6 7 => pairs[i % 4][i / 4])
}

/// The S-box, but for its constant.
#[inline(always)]
fn circuit(planes: [Plane; 8]) -> [Plane; 8] {
    linear(TOWER_TO_OUTPUT, invert(linear(AES_TO_TOWER, planes)))
}

/// The linear map that takes bit i to `images[i]`.
#[inline(always)]
fn linear(images: [u8; 8], planes: [Plane; 8]) -> [Plane; 8] {
    each!(bit in 0 1 2 3 4 5 6 7 => {
        let [a, b, c, d, e, f, g, h] =
            each!(i in 0 1 2 3 4 5 6 7 => if images[i] >> bit & 1 == 1 { planes[i] } else { 0 });
        a ^ b ^ c ^ d ^ e ^ f ^ g ^ h
    })
}

/// (aY + b)⁻¹ = (aY + a + b) / (W³a² + ab + b²), and zero stays zero.
#[inline(always)]
fn invert([b0, b1, b2, b3, a0, a1, a2, a3]: [Plane; 8]) -> [Plane; 8] {
    let (a, b) = ([a0, a1, a2, a3], [b0, b1, b2, b3]);
    let sum = add(a, b);
    let inverse = reciprocal(add(multiply(square(a), [0, 0, 0, !0]), multiply(sum, b)));
    let ([b0, b1, b2, b3], [a0, a1, a2, a3]) = (multiply(inverse, sum), multiply(inverse, a));
    [b0, b1, b2, b3, a0, a1, a2, a3]
}

type Gf16 = [Plane; 4];

#[inline(always)]
fn add(a: Gf16, b: Gf16) -> Gf16 {
    each!(i in 0 1 2 3 => a[i] ^ b[i])
}

#[inline(always)]
fn square([a0, a1, a2, a3]: Gf16) -> Gf16 {
    [a0 ^ a2, a2, a1 ^ a3, a3]
}

#[inline(always)]
fn multiply(a: Gf16, b: Gf16) -> Gf16 {
    let (a_w, a_ww) = (times_w(a), times_w(times_w(a)));
    let a_www = times_w(a_ww);
    each!(i in 0 1 2 3 => a[i] & b[0] ^ a_w[i] & b[1] ^ a_ww[i] & b[2] ^ a_www[i] & b[3])
}

#[inline(always)]
fn times_w([a0, a1, a2, a3]: Gf16) -> Gf16 {
    [a3, a0 ^ a3, a1, a2]
}

/// The 14th power, which is the inverse: each of its bits as a polynomial in those of a, factored.
#[inline(always)]
fn reciprocal([a0, a1, a2, a3]: Gf16) -> Gf16 {
    let shared = a0 ^ (a1 | a2);
    [
        shared ^ a3 ^ a2 & (a0 ^ a1 & (a0 ^ a3)),
        a3 ^ a2 & (a0 ^ a1) ^ a1 & (a0 | a3),
        a2 ^ a3 ^ a0 & (a1 ^ (a2 | a3)),
        a1 ^ a2 ^ a3 & !shared,
    ]
}

/// W and Y as bytes of the AES field.
const W: u8 = 0x5c;
const Y: u8 = {
    let mut y = 0;
    while times(y, y) ^ y != times(W, times(W, W)) {
        y += 1;
    }
    y
};

/// The AES byte whose coordinates over 1, W, W², W³, Y, WY, W²Y, W³Y are the bits of `tower`.
const fn from_tower(tower: u8) -> u8 {
    let (mut byte, mut power, mut i) = (0, 1, 0);
    while i < 4 {
        byte ^= times(power, tower >> i & 1) ^ times(times(power, Y), tower >> (i + 4) & 1);
        (power, i) = (times(power, W), i + 1);
    }
    byte
}

const AES_TO_TOWER: [u8; 8] = {
    let (mut images, mut tower) = ([0; 8], u8::MAX);
    while tower > 0 {
        if from_tower(tower).is_power_of_two() {
            images[from_tower(tower).ilog2() as usize] = tower;
        }
        tower -= 1;
    }
    images
};

/// Back to the AES basis, and on through the linear part of the S-box's affine map.
const TOWER_TO_OUTPUT: [u8; 8] = {
    let (mut images, mut i) = ([0; 8], 0);
    while i < 8 {
        let b = from_tower(1 << i);
        images[i] = b ^ b.rotate_left(1) ^ b.rotate_left(2) ^ b.rotate_left(3) ^ b.rotate_left(4);
        i += 1;
    }
    images
};

/// The product in the AES field, for constants only.
const fn times(a: u8, b: u8) -> u8 {
    if b == 0 { 0 } else { (a * (b & 1)) ^ times(a << 1 ^ ((a >> 7) * 0x1b), b >> 1) }
}
