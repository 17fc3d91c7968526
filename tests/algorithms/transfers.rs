use cl_collections::prelude::*;

use crate::cases::*;
use crate::common::*;

/// Its period is a prime, so a piece that lands in the wrong slot shows.
fn pattern(len: usize, first: u8) -> Vec<u8> {
    let mut bytes = Vec::from_iter((0..251).map(|i| first + i)).repeat(len / 251 + 1);
    bytes.truncate(len);
    bytes
}

#[test]
fn staged_transfers_of_odd_sizes_arrive_whole() {
    pretending(
        |device| device.shares_host_memory = false,
        |device| {
            let lengths = [(16 << 20) - 1, 16 << 20, (16 << 20) + 1, (53 << 20) + 12_345];
            for len in lengths {
                let (sent, expected) = (CLVec::from(pattern(len, 0)), pattern(len, 1));
                assert_equal(&sent.map(|x| x + 1).to_vec().unwrap(), &expected);
                let mut slice = vec![0; len + 2];
                sent.map(|x| x + 1).copy_to_slice(&mut slice[1..=len]).unwrap();
                assert_equal(&slice[1..=len], &expected);
                assert_eq!((slice[0], slice[len + 1]), (0, 0));
            }
            assert_eq!(counters(device).bytes_uploaded.get(), lengths.iter().sum::<usize>() as u64);
        },
    );
}

#[test]
fn shared_memory_is_not_uploaded_and_not_changed() {
    const LEN: usize = (4 << 20) + 3;
    let shares = |device: &Device| capabilities(device).is_none_or(|it| it.shares_host_memory);
    on_suitable_devices("a device that shares the host's memory", shares, |device| {
        let original = CLVec::from(pattern(LEN, 0));
        assert_equal(&original.map(|x| x + 1).to_vec().unwrap(), &pattern(LEN, 1));
        // A GPU is lent only whole cache lines, which these bytes are not.
        let is_lent = capabilities(device).is_none_or(|it| it.is_cpu());
        assert_eq!(counters(device).bytes_uploaded.get(), if is_lent { 0 } else { LEN as u64 });

        let mut changed = original.clone();
        changed.map_in_place(|x| x + 2).unwrap();
        assert_equal(&changed.into_vec().unwrap(), &pattern(LEN, 2));
        assert_equal(&original.into_vec().unwrap(), &pattern(LEN, 0));
    });
}

#[test]
fn arrays_come_back_whole_in_each_way() {
    fn check<T: Element + PartialEq + std::fmt::Debug>(values: Vec<T>) {
        everywhere(|| {
            let copy = CLVec::from(&values).rev().rev().eval().unwrap();
            let mut target = Vec::from_iter(values.iter().copied().rev());
            copy.copy_to_slice(&mut target).unwrap();
            assert_eq!((&target, &copy.to_vec().unwrap()), (&values, &values));
            assert_eq!(CLVec::from(values.clone()).into_vec().unwrap(), values);
        });
    }
    check(Vec::from_iter((0..100u8).map(|n| [n, n + 1, n + 2])));
    check(Vec::from_iter((0..100u8).map(|n| [[n % 2 == 0, n % 3 == 0]; 2])));
    check(Vec::from_iter((0..100u8).map(|n| [(n, f32::from(n)), (1, -1.0)])));
}
