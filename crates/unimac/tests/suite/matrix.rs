//! The matrix hash, its MACs, and the counterexample to its paper's bound.

use fastrand::Rng;
use unimac::hash::matrix::{Hasher, Matrix, NotConstantTimeTables};
use unimac::{Error, Mac};

use crate::{backends, keys, own_pad, random_bytes, subkey_stream};

fn xor<const N: usize>(a: [u8; N], b: [u8; N]) -> [u8; N] {
    std::array::from_fn(|i| a[i] ^ b[i])
}

fn unit<const N: usize>(j: usize) -> [u8; N] {
    *(1u128 << j).to_le_bytes().first_chunk().unwrap()
}

/// Algorithm 1, on a matrix's columns.
fn basic<const N: usize>(columns: &[[u8; N]], state: [u8; N], words: &[[u8; N]]) -> [u8; N] {
    words.iter().fold(state, |state, &word| {
        let x = xor(state, word);
        (0..8 * N)
            .filter(|j| x[j / 8] >> (j % 8) & 1 == 1)
            .fold([0; N], |sum, j| xor(sum, columns[j]))
    })
}

fn columns<const N: usize>(matrix: &Matrix<N>) -> Vec<[u8; N]> {
    (0..8 * N).map(|j| matrix.times(unit(j))).collect()
}

fn methods_agree<const N: usize>() {
    let mut rng = Rng::with_seed(N as u64);
    let mut columns = columns(&Matrix::<N>::uniform(|bytes| rng.fill(bytes)));
    let key = Matrix::from_columns(&columns).unwrap();
    let tables = NotConstantTimeTables::new(&key);
    for hasher in backends().into_iter().map(|backend| Hasher::with_backend(key.clone(), backend)) {
        for count in [0, 1, 2, 5, 63, 64, 65, 128, 333] {
            let bytes = random_bytes(&mut rng, N * (count + 1));
            let (&state, words) = bytes.as_chunks::<N>().0.split_first().unwrap();
            let expected = basic(&columns, state, words);
            assert_eq!(hasher.hash(state, words), expected);
            assert_eq!(tables.hash(state, words), expected);
            assert_eq!(words.iter().fold(state, |state, &word| hasher.step(state, word)), expected);
            for n in [0, 4, 100] {
                assert_eq!(hasher.hash_bottom_up(state, words, n + count / 4), expected);
                assert_eq!(hasher.hash_top_down(state, words, n, count / 3), expected);
            }
            let (first, second) = words.split_at(rng.usize(..=count));
            assert_eq!(
                hasher.join(
                    hasher.hash(state, first),
                    hasher.hash([0; N], second),
                    second.len() as u64
                ),
                expected
            );
            if let [old, after @ ..] = second {
                let changed = basic(&columns, state, &[first, &[[7; N]], after].concat());
                assert_eq!(hasher.replace(expected, after.len() as u64, *old, [7; N]), changed);
            }
        }
    }
    assert_eq!(Matrix::from_columns(&columns[1..]).err(), Some(Error::NotInvertible));
    columns[3] = xor(columns[0], columns[9]);
    assert_eq!(Matrix::from_columns(&columns).err(), Some(Error::NotInvertible));
}

#[test]
fn every_method_gives_the_basic_hash() {
    methods_agree::<4>();
    methods_agree::<8>();
    methods_agree::<16>();
}

/// Multiplication by the α of a MAC, as a matrix.
fn alpha_columns<const N: usize>(name: &str, key: &[u8; 16]) -> Vec<[u8; N]> {
    let mut column = [0; N];
    subkey_stream(name, key, 1, 0)(&mut column);
    let times_x = |a: &[u8; N]| {
        let overflow = (a[N - 1] >> 7) * [0x8d, 0x1b, 0x87][N / 8];
        Some(std::array::from_fn(|i| a[i] << 1 ^ if i == 0 { overflow } else { a[i - 1] >> 7 }))
    };
    std::iter::successors(Some(column), times_x).take(8 * N).collect()
}

fn macs_agree<const N: usize>() {
    let mut rng = Rng::with_seed(N as u64);
    let [key, nonce] = [rng.u128(..), rng.u128(..)].map(u128::to_le_bytes);
    let [field, matrix] = ["field", "matrix"].map(|family| format!("{family}{}", 8 * N));
    // A repaired key takes α first, and P after it.
    let (mut alpha, mut p, mut draws) =
        (subkey_stream(&matrix, &key, 1, 0), subkey_stream(&matrix, &key, 2, 0), 0..);
    let repaired =
        Matrix::<N>::repaired(
            |bytes| if draws.next() == Some(0) { alpha(bytes) } else { p(bytes) },
        )
        .unwrap();

    for (name, columns) in
        [(&field, alpha_columns::<N>(&field, &key)), (&matrix, columns(&repaired))]
    {
        let (keys, pad) = (keys(name, &key), own_pad(name, &key, nonce));
        for len in (0..50).chain([495, 512, 1023, 2100]) {
            let message = random_bytes(&mut rng, len);
            let zeros = vec![0; len.next_multiple_of(N) - len];
            let padded = [&message, &zeros, &(len as u128).to_le_bytes()[..N.max(8)]].concat();
            let expected =
                xor(basic(&columns, [0; N], padded.as_chunks().0), *pad.first_chunk().unwrap());
            for (backend, key) in &keys {
                assert_eq!(
                    *key.tag(&nonce, &message).unwrap(),
                    expected,
                    "{name} on {backend}, {len}"
                );
            }
        }
    }
}

#[test]
fn the_macs_compute_their_definitions() {
    macs_agree::<4>();
    macs_agree::<8>();
    macs_agree::<16>();
}

/// The coefficients of the product of p^⌊10 / deg p⌋ over all irreducible p ≠ x of degree at most 10.
fn smooth_polynomial() -> Vec<bool> {
    let remainder = |a: u32, b: u32| (0..=10 - b.ilog2()).rev().fold(a, |a, i| a.min(a ^ b << i));
    let mut product = vec![true];
    for p in (3..1 << 11).filter(|&p| (2..p.min(64)).all(|divisor| remainder(p, divisor) != 0)) {
        for _ in 0..10 / p.ilog2() {
            let term = |k: usize, i: usize| {
                p >> i & 1 == 1 && product.get(k.wrapping_sub(i)) == Some(&true)
            };
            let coefficient = |k| (0..=10).filter(|&i| term(k, i)).count() % 2 == 1;
            product = (0..product.len() + p.ilog2() as usize).map(coefficient).collect();
        }
    }
    product
}

#[test]
fn one_pair_of_messages_collides_under_uniform_keys_and_not_under_repaired_ones() {
    let message: Vec<[u8; 4]> =
        smooth_polynomial().into_iter().rev().map(|bit| [bit.into(), 0, 0, 0]).collect();
    let zeros = vec![[0; 4]; message.len()];
    assert_eq!(message.as_flattened().len(), 8148);
    let collides = |key: &Matrix<4>| {
        let tables = NotConstantTimeTables::new(key);
        tables.hash([0; 4], &message) == tables.hash([0; 4], &zeros)
    };
    let mut rng = Rng::with_seed(32);
    let uniform = (0..1000).filter(|_| collides(&Matrix::uniform(|bytes| rng.fill(bytes)))).count();
    let repaired =
        (0..1000).filter(|_| collides(&Matrix::repaired(|bytes| rng.fill(bytes)).unwrap())).count();
    assert!((20..=70).contains(&uniform), "{uniform} of 1000");
    assert_eq!(repaired, 0);
}
