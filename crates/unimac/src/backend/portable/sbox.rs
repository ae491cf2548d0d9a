//! The AES S-box as a circuit, on 64 bytes at once.
//!
//! The S-box inverts in GF(2^8) and then applies an affine map. Inversion is cheap in the same
//! field seen as GF(16)\[Y\]/(Y² + Y + W³), with GF(16) = GF(2)\[W\]/(W⁴ + W + 1). The changes of
//! basis are worked out below, at compile time.

/// Bit i of 64 field elements.
type Plane = u64;

/// Applies the S-box to every byte.
pub fn sub_bytes(states: &mut [u128]) {
    for group in states.chunks_mut(4) {
        let mut words = [0; 8];
        for (pair, state) in words.chunks_exact_mut(2).zip(&*group) {
            pair.copy_from_slice(&[*state as u64, (*state >> 64) as u64]);
        }
        let inverse = invert(linear(AES_TO_TOWER, transpose(words)));
        let words = transpose(linear(TOWER_TO_OUTPUT, inverse));
        for (pair, state) in words.chunks_exact(2).zip(group) {
            *state =
                (u128::from(pair[0]) | u128::from(pair[1]) << 64) ^ u128::from_ne_bytes([0x63; 16]);
        }
    }
}

/// With A the affine map, the S-box is A ∘ inversion, so its inverse is A⁻¹ ∘ S-box ∘ A⁻¹.
pub fn inverse_sub_bytes(state: u128) -> u128 {
    let undo_affine = |state: u128| {
        u128::from_ne_bytes(
            state
                .to_ne_bytes()
                .map(|b| b.rotate_left(1) ^ b.rotate_left(3) ^ b.rotate_left(6) ^ 0x05),
        )
    };
    let mut states = [undo_affine(state)];
    sub_bytes(&mut states);
    undo_affine(states[0])
}

/// Swaps bit i of each byte of word j with bit j of the same byte of word i.
#[inline(always)]
fn transpose(mut words: [u64; 8]) -> [Plane; 8] {
    for (distance, mask) in [(1, u64::MAX / 3), (2, u64::MAX / 5), (4, u64::MAX / 17)] {
        for i in (0..8).filter(|i| i & distance == 0) {
            let moved = (words[i] >> distance ^ words[i + distance]) & mask;
            words[i + distance] ^= moved;
            words[i] ^= moved << distance;
        }
    }
    words
}

/// The linear map that takes bit i to `images[i]`.
#[inline(always)]
fn linear(images: [u8; 8], planes: [Plane; 8]) -> [Plane; 8] {
    let mut mapped = [0; 8];
    for (image, plane) in images.into_iter().zip(planes) {
        for (bit, sum) in mapped.iter_mut().enumerate() {
            *sum ^= plane & u64::from(image >> bit & 1).wrapping_neg();
        }
    }
    mapped
}

/// (aY + b)⁻¹ = (aY + a + b) / (W³a² + ab + b²), and zero stays zero.
#[inline(always)]
fn invert([b0, b1, b2, b3, a0, a1, a2, a3]: [Plane; 8]) -> [Plane; 8] {
    let (a, b) = ([a0, a1, a2, a3], [b0, b1, b2, b3]);
    let sum = add(a, b);
    let norm = add(multiply([0, 0, 0, !0], square(a)), multiply(sum, b));
    // In GF(16) the inverse is the 14th power.
    let squared = square(norm);
    let fourth = square(squared);
    let inverse = multiply(multiply(squared, fourth), square(fourth));
    let ([b0, b1, b2, b3], [a0, a1, a2, a3]) = (multiply(sum, inverse), multiply(a, inverse));
    [b0, b1, b2, b3, a0, a1, a2, a3]
}

type Gf16 = [Plane; 4];

#[inline(always)]
fn add(a: Gf16, b: Gf16) -> Gf16 {
    core::array::from_fn(|i| a[i] ^ b[i])
}

#[inline(always)]
fn square([a0, a1, a2, a3]: Gf16) -> Gf16 {
    [a0 ^ a2, a2, a1 ^ a3, a3]
}

#[inline(always)]
fn multiply(mut a: Gf16, b: Gf16) -> Gf16 {
    let mut product = [0; 4];
    for bit in b {
        product = add(product, a.map(|plane| plane & bit));
        a = [a[3], a[0] ^ a[3], a[1], a[2]];
    }
    product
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
