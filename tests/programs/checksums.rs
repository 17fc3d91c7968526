//! Checks account numbers with Luhn, and encodes the valid ones as varint, CRC-32 and base64.

use cl_collections::prelude::*;
use rayon::prelude::*;
use std::iter::successors;

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static CRC_TABLE: [u32; 256] = {
    let mut table = [0; 256];
    let mut i = 0;
    while i < 256 {
        let (mut crc, mut bit) = (i as u32, 0);
        while bit < 8 {
            crc = if crc & 1 == 1 { (crc >> 1) ^ 0xEDB8_8320 } else { crc >> 1 };
            bit += 1;
        }
        table[i] = crc;
        i += 1;
    }
    table
};

#[cl_fn]
fn luhn(number: u64) -> bool {
    let digits = successors(Some(number), |&n| (n >= 10).then_some(n / 10)).map(|n| n % 10);
    let weighted = digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    weighted.map(|d| if d > 9 { d - 9 } else { d }).sum::<u64>().is_multiple_of(10)
}

#[cl_fn]
fn crc32(bytes: &[u8]) -> u32 {
    !bytes.iter().fold(u32::MAX, |crc, &b| CRC_TABLE[usize::from(crc as u8 ^ b)] ^ (crc >> 8))
}

#[cl_fn]
fn write_varint(mut value: u64, out: &mut [u8]) -> usize {
    let mut len = 0;
    while value >= 0x80 {
        out[len] = value as u8 | 0x80;
        value >>= 7;
        len += 1;
    }
    out[len] = value as u8;
    len + 1
}

#[cl_fn]
fn base64(bytes: &[u8], out: &mut [u8]) {
    for (chunk, quad) in bytes.chunks(3).zip(out.chunks_exact_mut(4)) {
        let mut group = [0; 4];
        group[1..=chunk.len()].copy_from_slice(chunk);
        let bits = u32::from_be_bytes(group);
        quad.fill(b'=');
        for (i, symbol) in quad.iter_mut().enumerate().take(chunk.len() + 1) {
            *symbol = ALPHABET[(bits >> (18 - 6 * i)) as usize & 63];
        }
    }
}

#[cl_fn]
fn token(account: u64) -> [u8; 20] {
    let mut frame = [0; 14];
    let len = write_varint(account, &mut frame);
    let (payload, trailer) = frame.split_at_mut(len);
    trailer[..4].copy_from_slice(&crc32(payload).to_le_bytes());
    let mut text = [b' '; 20];
    base64(&frame[..len + 4], &mut text);
    text
}

fn with_rayon(accounts: &[u64]) -> Vec<[u8; 20]> {
    accounts.par_iter().copied().filter(|&account| luhn(account)).map(token).collect()
}

fn with_clvec(accounts: &[u64]) -> cl_collections::Result<Vec<[u8; 20]>> {
    CLVec::from(accounts).filter(cl!(|account| luhn(account))).map(cl!(token)).to_vec()
}

#[test]
fn encodes_the_accounts_that_pass_the_luhn_check() {
    let mut rng = fastrand::Rng::with_seed(10);
    let accounts: Vec<u64> = (0..3000).map(|_| rng.u64(..) >> rng.u32(..56)).collect();
    let expected = with_rayon(&accounts);
    crate::common::everywhere(|| assert_eq!(with_clvec(&accounts).unwrap(), expected));
    assert!(luhn(79_927_398_713) && crc32(b"123456789") == 0xCBF4_3926);
    assert!((200..400).contains(&expected.len()) && expected.iter().any(|t| t.contains(&b'=')));
}
