use cl_collections::FaultKind::IndexOutOfRange;
use cl_collections::prelude::*;
use itertools::Itertools;

use crate::cases::*;
use crate::common::*;

#[test]
fn set_changes_one_element_and_no_clone() {
    let original = records(&noise(100));
    everywhere(|| {
        let (mut clvec, mut expected) = (CLVec::from(&original), original.clone());
        let clone = clvec.clone();
        for (to, from) in [(0, 50), (99, 1), (0, 2)] {
            clvec.set(to, original[from]).unwrap();
            expected[to] = original[from];
        }
        assert_fault(clvec.set(100, original[0]), IndexOutOfRange);
        assert_holds(&clvec, expected);
        assert_holds(&clone, original.clone());
    });
}

#[test]
fn map_in_place_changes_no_clone_and_no_earlier_view() {
    everywhere(|| {
        for values in lengths().map(noise) {
            let mut clvec = CLVec::from(&values).eval().unwrap();
            let reversed = clvec.rev();
            (0..2).for_each(|_| clvec.map_in_place(|x| x * 3 + 1).unwrap());
            assert_holds(&clvec, values.iter().map(|x| x * 9 + 4));
            assert_holds(&reversed, values.into_iter().rev());
        }
    });
}

#[test]
fn colliding_scatters_apply_in_order() {
    everywhere(|| {
        for_each_case(|targets| {
            let values = noise(targets.len());
            for old in [3, 5000].map(noise) {
                let indices = targets.iter().map(|x| (x % old.len() as u32) as i32).collect_vec();
                let (mut last, mut composed) = (old.clone(), old.clone());
                for (&index, &value) in indices.iter().zip(&values) {
                    last[index as usize] = value;
                    composed[index as usize] = compose(composed[index as usize], value);
                }
                let (indices, values) = (CLVec::from(indices), CLVec::from(&values));
                let (mut stored, mut reduced) = (CLVec::from(&old), CLVec::from(&old));
                stored.scatter(&indices, &values).unwrap();
                reduced.scatter_reduce(&indices, &values, cl!(|a, b| compose(a, b))).unwrap();
                assert_holds(&stored, last);
                assert_holds(&reduced, composed);
            }
        });
    });
}

#[test]
fn a_refused_scatter_leaves_the_destination_unchanged() {
    everywhere(|| {
        let (mut out, values) = (CLVec::from([1u32, 2, 3]), CLVec::from([7, 8, 9]));
        for indices in [[0, 1, 3], [0, -1, 2]].map(CLVec::from) {
            assert_fault(out.scatter(&indices, &values), IndexOutOfRange);
            let reduced = out.scatter_reduce(&indices, &values, cl!(|a, b| compose(a, b)));
            assert_fault(reduced, IndexOutOfRange);
        }
        let too_few = CLVec::from([0, 1]);
        assert_mismatch(out.scatter(&too_few, &values));
        assert_mismatch(out.scatter_reduce(&too_few, &values, |a, b| a + b));
        assert_holds(&out, [1, 2, 3]);
    });
}

#[test]
fn a_scatter_can_read_its_own_destination() {
    let original = records(&noise(5000));
    everywhere(|| {
        let mut clvec = CLVec::from(&original).eval().unwrap();
        clvec.scatter(&CLVec::from_iter((0..5000u16).rev()), &clvec.clone()).unwrap();
        assert_holds(&clvec, original.iter().copied().rev());
    });
}
