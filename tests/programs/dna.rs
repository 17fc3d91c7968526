//! Finds the canonical k-mers, reverse complement, palindromes and GC content of a DNA sequence.

use cl_collections::prelude::*;
use rayon::prelude::*;

const K: usize = 6;

#[derive(Debug, PartialEq)]
struct Analysis {
    reverse_complement: Vec<u8>,
    kmers: Vec<u32>,
    palindromes: Vec<usize>,
    gc_content: Vec<f32>,
}

#[cl_fn]
fn complement(base: u8) -> u8 {
    match base.to_ascii_uppercase() {
        b'A' => b'T',
        b'C' => b'G',
        b'G' => b'C',
        b'T' => b'A',
        other => other,
    }
}

#[cl_fn]
fn pack(bases: impl Iterator<Item = u8>) -> Option<u32> {
    let mut code = 0;
    for base in bases {
        let bits = b"ACGT".iter().position(|b| b.eq_ignore_ascii_case(&base))?;
        code = (code << 2) | bits as u32;
    }
    Some(code)
}

#[cl_fn]
fn canonical(kmer: &[u8]) -> Option<u32> {
    let forward = pack(kmer.iter().copied())?;
    let reverse = pack(kmer.iter().rev().map(|&b| complement(b)))?;
    Some(forward.min(reverse))
}

#[cl_fn]
fn is_palindrome(site: &[u8]) -> bool {
    let opposite = site.iter().rev().copied().map(complement);
    !site.contains(&b'N') && site.iter().map(u8::to_ascii_uppercase).eq(opposite)
}

#[cl_fn]
fn gc_fraction(bases: &[u8]) -> f32 {
    let gc = bases.iter().filter(|b| matches!(b, b'G' | b'C' | b'g' | b'c')).count();
    gc as f32 / bases.len() as f32
}

fn with_rayon(dna: &[u8]) -> Analysis {
    let starts = (0..dna.len() - K + 1).into_par_iter();
    let mut kmers: Vec<u32> = starts.clone().filter_map(|i| canonical(&dna[i..i + K])).collect();
    kmers.par_sort();
    Analysis {
        reverse_complement: dna.par_iter().rev().copied().map(complement).collect(),
        kmers,
        palindromes: starts.filter(|&i| is_palindrome(&dna[i..][..K])).collect(),
        gc_content: (0..dna.len().div_ceil(64))
            .into_par_iter()
            .map(|bin| gc_fraction(&dna[bin * 64..dna.len().min((bin + 1) * 64)]))
            .collect(),
    }
}

fn with_clvec(dna: &[u8]) -> cl_collections::Result<Analysis> {
    let starts = CLVec::range(0..dna.len() - K + 1);
    let kmers = starts.filter_map(cl!(|i| canonical(&dna[i..i + K]))).sorted().to_vec()?;
    Ok(Analysis {
        reverse_complement: CLVec::from(dna).rev().map(cl!(complement)).to_vec()?,
        kmers,
        palindromes: starts.filter(cl!(|i| is_palindrome(&dna[i..][..K]))).to_vec()?,
        gc_content: CLVec::range(0..dna.len().div_ceil(64))
            .map(cl!(|bin| gc_fraction(&dna[bin * 64..dna.len().min((bin + 1) * 64)])))
            .to_vec()?,
    })
}

#[test]
fn analyses_a_sequence_with_masked_and_unknown_bases() {
    let mut rng = fastrand::Rng::with_seed(2);
    let dna: Vec<u8> = (0..3000).map(|_| *rng.choice(b"ACGTACGTACGTACGTacgtN").unwrap()).collect();
    let expected = with_rayon(&dna);
    crate::common::everywhere(|| assert_eq!(with_clvec(&dna).unwrap(), expected));
    assert!((1000..2900).contains(&expected.kmers.len()) && expected.palindromes.len() > 5);
}
