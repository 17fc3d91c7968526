use cl_collections::FaultKind::IndexOutOfRange;
use cl_collections::prelude::*;
use itertools::{Itertools, izip};

use crate::cases::*;
use crate::common::*;

#[test]
fn views_match_iterators() {
    everywhere(|| {
        for values in lengths().map(noise) {
            let (clvec, plain) = (CLVec::from(&values), || values.iter().copied());
            let len = values.len();
            for n in [0, 1, 7, len / 2, len, len + 1, usize::MAX] {
                assert_holds(&clvec.take(n), plain().take(n));
                assert_holds(&clvec.skip(n), plain().skip(n));
                assert_holds(&clvec.step_by(n.max(1)), plain().step_by(n.max(1)));
            }
            assert_holds(&clvec.rev(), plain().rev());
            for other in [0, 1, 100].map(noise) {
                assert_holds(&clvec.chain(&CLVec::from(&other)), plain().chain(other.clone()));
                assert_holds(&CLVec::from(&other).chain(&clvec), other.into_iter().chain(plain()));
            }
        }
        assert_invalid(CLVec::from([1]).step_by(0).to_vec());
    });
}

#[test]
fn views_of_structs_compose() {
    let records = records(&noise(1000));
    let plain = || records.iter().copied();
    everywhere(|| {
        let clvec = CLVec::from(&records);
        assert_holds(
            &clvec.skip(3).chain(&clvec.rev()).step_by(7).take(200),
            plain().skip(3).chain(plain().rev()).step_by(7).take(200),
        );
    });
}

#[test]
fn multizip_stops_at_the_shortest() {
    let (words, bytes) = (noise(300), Vec::from_iter(0..=255u8));
    everywhere(|| {
        for end in [0, 100, 1000i64] {
            let zipped =
                multizip((&CLVec::from(&words), &CLVec::from(&bytes), &CLVec::range(0..end)));
            assert_holds(&zipped, izip!(words.clone(), bytes.clone(), 0..end));
        }
    });
}

#[test]
fn array_chunks_leaves_out_the_rest() {
    everywhere(|| {
        for values in lengths().map(noise) {
            let clvec = CLVec::from(&values);
            assert_holds(&clvec.array_chunks::<3>(), values.as_chunks().0.to_vec());
            assert_holds(&clvec.array_chunks::<33>(), values.as_chunks().0.to_vec());
        }
    });
}

#[test]
fn gather_takes_indices_of_any_type_and_checks_them() {
    let table = noise(200);
    everywhere(|| {
        let clvec = CLVec::from(&table);
        for values in lengths().map(noise) {
            let indices = values.iter().map(|x| u64::from(x % 200)).collect_vec();
            let expected = indices.iter().map(|&index| table[index as usize]);
            assert_holds(&clvec.gather(&CLVec::from(&indices)), expected);
        }
        assert_holds(&clvec.gather(&CLVec::from([127i8, 0])), [table[127], table[0]]);
        // As a `u8`, -100 would be in range.
        assert_fault(clvec.gather(&CLVec::from([0i8, -100])).to_vec(), IndexOutOfRange);
        for bad in [200, 1 << 32, u64::MAX] {
            assert_fault(clvec.gather(&CLVec::from([0, bad])).to_vec(), IndexOutOfRange);
        }
        let empty = CLVec::<u32>::default();
        assert_fault(empty.gather(&CLVec::from([0u64])).to_vec(), IndexOutOfRange);
        assert_holds(&empty.gather(&CLVec::<u64>::default()), []);
    });
}
