//! Loops with no `eval`: ten times the rounds build nothing more, and hold no more memory.

use cl_collections::prelude::*;

use crate::common::*;

const LEN: usize = 20_000;
/// More steps than one kernel takes.
const ROUNDS: u32 = 200;

/// Of one run on a new instance of a device.
#[derive(Debug)]
struct Costs {
    kernels: u64,
    passes: u64,
    waits: u64,
    bytes: u64,
}

fn costs_of(device: &Device, work: impl FnOnce()) -> Costs {
    let device = &pretend(device, |_| {});
    on(device, work);
    let counters = counters(device);
    let (kernels, passes) = (counters.kernels.get(), counters.passes.get());
    Costs { kernels, passes, waits: waits(device), bytes: counters.most_bytes_held.get() }
}

#[derive(Clone, Copy)]
struct Bounds {
    kernels: u64,
    passes_per_round: u64,
    waits_per_round: f64,
    /// What the loop's results take.
    bytes_per_round: u64,
}

const USUAL: Bounds =
    Bounds { kernels: 8, passes_per_round: 1, waits_per_round: 1.0, bytes_per_round: 0 };

/// `run` takes so many rounds, and checks its result.
#[track_caller]
fn check(bounds: Bounds, run: impl Fn(u32)) {
    for device in devices() {
        let [short, long] = [ROUNDS, 10 * ROUNDS].map(|rounds| costs_of(device, || run(rounds)));
        let (rounds, costs) =
            (u64::from(10 * ROUNDS), format!("{short:?}, then {long:?} on {device}"));
        assert!(long.kernels <= short.kernels.min(bounds.kernels), "{costs}");
        assert!(long.passes <= bounds.passes_per_round * rounds + 8, "{costs}");
        assert!(long.waits as f64 <= bounds.waits_per_round * rounds as f64 + 8.0, "{costs}");
        // Where a review falls in a round can differ by a few buffers.
        assert!(
            long.bytes <= short.bytes + 12 * LEN as u64 + bounds.bytes_per_round * rounds,
            "{costs}"
        );
    }
}

/// Every element is alike, so one stands for all.
fn all<T: Element>(value: T) -> CLVec<T> {
    CLVec::from(vec![value; LEN])
}

#[test]
fn runge_kutta() {
    macro_rules! integrate {
        ($u:expr, $rounds:expr, $f:expr) => {
            (0..$rounds).fold($u, |u, _| {
                let (f, h) = ($f, 0.001f32);
                let k1 = f(&u);
                let k2 = f(&(&u + &k1 * (h / 2.0)));
                let k3 = f(&(&u + &k2 * (h / 2.0)));
                let k4 = f(&(&u + &k3 * h));
                &u + (k1 + k2 * 2.0 + k3 * 2.0 + k4) * (h / 6.0)
            })
        };
    }
    check(Bounds { kernels: 6, ..USUAL }, |rounds| {
        let ours = integrate!(all(0.1f32), rounds, |u: &CLVec<f32>| u.map(|u| u - u * u));
        #[allow(clippy::op_ref, reason = "the same code serves collections")]
        let plain = integrate!(0.1f32, rounds, |u: &f32| u - u * u);
        assert_eq!(ours.to_vec(), Ok(vec![plain; LEN]));
    });
}

#[test]
fn leapfrog() {
    check(USUAL, |rounds| {
        let (mut x, mut v, mut plain) = (all(1.0f32), all(0.0f32), (1.0f32, 0.0f32));
        for _ in 0..rounds {
            v -= x.map(|x| x * x * x) * 0.01;
            x += &v * 0.01;
            plain.1 -= plain.0 * plain.0 * plain.0 * 0.01;
            plain.0 += plain.1 * 0.01;
        }
        assert_eq!((x.to_vec(), v.to_vec()), (Ok(vec![plain.0; LEN]), Ok(vec![plain.1; LEN])));
    });
}

#[test]
fn each_round_has_its_own_captures_and_inputs() {
    let tables = [3u32, 5, 7].map(|value| (value, all(value)));
    check(Bounds { passes_per_round: 2, ..USUAL }, |rounds| {
        let (mut state, mut plain) = (all(1u32), 1u32);
        for round in 0..rounds {
            let (value, table) = &tables[round as usize % 3];
            let (factor, top) = (2 * round + 1, state.lazy_reduce(0, |a, b| a.max(b)));
            state = state.zip(table).map(cl!(|(x, y)| x * factor + (top.value() >> 3) * y + round));
            plain = plain * factor + (plain >> 3) * value + round;
        }
        assert_eq!(state.get(LEN - 1).unwrap(), Some(plain));
    });
}

#[test]
fn three_coupled_states() {
    check(USUAL, |rounds| {
        let (mut w, mut m, mut s, mut plain) =
            (all(1u32), all(0u32), all(0u32), (1u32, 0u32, 0u32));
        for round in 0..rounds {
            let g = w.map(|w| w * 3 + round);
            m = &m * 9 + &g;
            s = &s * 7 + &g * &g;
            w -= m.zip(&s).map(|(m, s)| m ^ (s >> 3));
            let g = plain.0 * 3 + round;
            (plain.1, plain.2) = (plain.1 * 9 + g, plain.2 * 7 + g * g);
            plain.0 -= plain.1 ^ (plain.2 >> 3);
        }
        assert_eq!(w.max(), Ok(Some(plain.0)));
    });
}

#[test]
fn a_sliding_window() {
    check(Bounds { waits_per_round: 2.0, ..USUAL }, |rounds| {
        let mut v = CLVec::from_iter(0..LEN as u32);
        for round in 0..rounds {
            assert_eq!(v.get(0), Ok(Some(round)));
            v = v.skip(1);
        }
    });
}

#[test]
fn a_rotation_that_is_read_each_round() {
    check(Bounds { passes_per_round: 2, waits_per_round: 2.0, ..USUAL }, |rounds| {
        let mut v = CLVec::from_iter(0..LEN as u32);
        for round in 0..rounds {
            assert_eq!(v.get(0), Ok(Some(round)));
            v = v.skip(1).chain(&v.take(1));
        }
    });
}

#[test]
fn a_stencil_of_slices() {
    check(USUAL, |rounds| {
        let (mut u, mut plain) = (CLVec::from_iter(0..500u32), Vec::from_iter(0..500u32));
        for _ in 0..rounds {
            let inner = u.take(498) * 3 + u.skip(2);
            u = u.take(1).chain(&inner).chain(&u.skip(499));
            plain = [0]
                .into_iter()
                .chain(plain.windows(3).map(|it| it[0] * 3 + it[2]))
                .chain([499])
                .collect();
        }
        assert_eq!(u.to_vec(), Ok(plain));
    });
}

#[test]
fn an_accumulator_of_scans() {
    check(Bounds { passes_per_round: 2, ..USUAL }, |rounds| {
        let mut total = all(0u32);
        for round in 0..rounds {
            total += &CLVec::repeat_n(round, LEN).inclusive_scan(|a, b| a.max(b));
        }
        assert_eq!(total.min(), Ok(Some((0..rounds).sum())));
    });
}

#[test]
fn an_accumulator_of_uploads() {
    check(USUAL, |rounds| {
        let total = (0..rounds).fold(all(0u32), |total, round| total + all(round));
        assert_eq!(total.min(), Ok(Some((0..rounds).sum())));
    });
}

#[test]
fn a_growing_chain_of_totals() {
    check(
        Bounds { passes_per_round: 3, waits_per_round: 2.0, bytes_per_round: 4200, ..USUAL },
        |rounds| {
            let mut totals = CLVec::from([0u32]);
            for round in 1..rounds {
                let sums = CLVec::repeat_n(round, LEN).inclusive_scan(|a, b| a + b);
                totals = totals.chain(&sums.skip(LEN - 1));
            }
            assert_eq!(
                totals.to_vec(),
                Ok(Vec::from_iter((0..rounds).map(|round| round * LEN as u32)))
            );
        },
    );
}

#[test]
fn small_results_that_were_read() {
    check(
        Bounds { passes_per_round: 5, waits_per_round: 6.0, bytes_per_round: 8200, ..USUAL },
        |rounds| {
            let mut kept = Vec::new();
            for round in 1..rounds {
                let sums = CLVec::repeat_n(round, LEN).inclusive_scan(|a, b| a + b);
                let small = if round % 2 == 0 {
                    sums.take(2)
                } else {
                    sums.filter(cl!(|x| x <= 2 * round))
                };
                assert_eq!(small.sum(), Ok(3 * round));
                kept.push(small);
            }
            assert_eq!(kept[9].to_vec(), Ok(vec![10, 20]));
        },
    );
}

#[test]
fn a_growing_list_of_lazy_totals() {
    check(Bounds { passes_per_round: 2, bytes_per_round: 4200, ..USUAL }, |rounds| {
        let (mut x, mut totals) = (all(0u32), Vec::new());
        for _ in 0..rounds {
            x += 1;
            totals.push(x.lazy_sum());
        }
        assert_eq!(
            [0, rounds - 1].map(|at| totals[at as usize].get()),
            [1, rounds].map(|n| Ok(n * LEN as u32))
        );
    });
}

#[test]
fn a_clock_on_the_device() {
    check(Bounds { passes_per_round: 2, ..USUAL }, |rounds| {
        let (mut x, mut time) = (all(0u32), CLScalar::from(0u32));
        for _ in 0..rounds {
            time += 1;
            x += &time;
        }
        assert_eq!(x.max(), Ok(Some((1..=rounds).sum())));
    });
}

/// The shape of conjugate gradients, in integers, whose totals are exact.
fn solver(rounds: u32, rounds_per_check: u32) {
    let (mut x, mut r, mut p) = (all(0u32), all(3u32), all(3u32));
    let (mut rr, mut plain) = ((&r * &r).lazy_sum(), (0u32, 3u32, 3u32));
    for round in 1..=rounds {
        let ap = CLVec::range(0..LEN).map(cl!(|i| 2 * p[i] + p[(i + 1) % LEN]));
        let alpha = &rr + (&p * &ap).lazy_sum() + 1;
        x += &p * &alpha;
        r -= &ap * &alpha;
        let next = (&r * &r).lazy_sum();
        p = &r + &p * (&next - &rr);
        rr = next;

        let ((x, r, p), dot) = (plain, |a: u32, b: u32| a * b * LEN as u32);
        let alpha = dot(r, r) + dot(p, 3 * p) + 1;
        let next = r - 3 * p * alpha;
        plain = (x + p * alpha, next, next + p * (dot(next, next) - dot(r, r)));
        if round % rounds_per_check == 0 {
            assert_eq!(rr.get(), Ok(dot(next, next)));
        }
    }
    assert_eq!(x.to_vec(), Ok(vec![plain.0; LEN]));
}

#[test]
fn a_solver_takes_three_passes_a_round() {
    check(Bounds { passes_per_round: 3, waits_per_round: 0.5, ..USUAL }, |rounds| {
        solver(rounds, u32::MAX)
    });
}

#[test]
fn a_solver_that_checks_its_progress() {
    for rounds_per_check in [1, 20] {
        let bounds = Bounds { kernels: 12, passes_per_round: 4, waits_per_round: 3.0, ..USUAL };
        check(bounds, |rounds| solver(rounds, rounds_per_check));
    }
}

type Step = (fn(&CLVec<u32>, &CLVec<u32>) -> CLVec<u32>, fn(&[u32], &[u32]) -> Vec<u32>);

fn paired(a: &[u32], b: &[u32], f: fn(u32, u32) -> u32) -> Vec<u32> {
    a.iter().zip(b).map(|(&a, &b)| f(a, b)).collect()
}

const STEPS: &[Step] = &[
    (|a, b| a + b, |a, b| paired(a, b, |a, b| a + b)),
    (|a, b| a * 3 - b, |a, b| paired(a, b, |a, b| a * 3 - b)),
    (|a, _| a.map(|a| (a >> 3) ^ (a * 5 + 1)), |a, _| paired(a, a, |a, _| (a >> 3) ^ (a * 5 + 1))),
    (|a, b| a.rev() + b, |a, b| paired(&Vec::from_iter(a.iter().rev().copied()), b, |a, b| a + b)),
    (|a, b| a.skip(1).chain(&b.take(1)), |a, b| [&a[1..], &b[..1]].concat()),
    (|a, b| a + b.lazy_sum(), |a, b| paired(a, &vec![b.iter().sum(); a.len()], |a, b| a + b)),
    (
        |a, _| a.inclusive_scan(|a, b| a + b),
        |a, _| a.iter().scan(0, |sum, a| (*sum += a, Some(*sum)).1).collect(),
    ),
];

/// Each statement of the body updates one of three states from itself and another.
fn check_random_body(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let statement = |_| (random.usize(..3), random.usize(..3), random.usize(..STEPS.len()));
    let body = Vec::from_iter((0..1 + seed % 5).map(statement));
    let bounds = Bounds { kernels: 24, passes_per_round: 10, ..USUAL };
    check(bounds, |rounds| {
        let mut plain = [1, 2, 3].map(|step| Vec::from_iter((0..200).map(|i| i * step)));
        let mut ours = plain.each_ref().map(CLVec::from);
        for &(to, from, step) in (0..rounds).flat_map(|_| &body) {
            ours[to] = STEPS[step].0(&ours[to], &ours[from]);
            plain[to] = STEPS[step].1(&plain[to], &plain[from]);
        }
        assert_eq!(ours.map(|it| it.into_vec().unwrap()), plain, "seed {seed}");
    });
}

#[test]
fn random_bodies() {
    let has_compiler = devices().iter().any(|device| !device.is_host());
    for seed in 0..if has_compiler { 3 } else { 40 } {
        println!("seed {seed}");
        check_random_body(seed);
    }
}

#[test]
fn a_fault_in_an_early_round_shows_only_where_it_is_read() {
    everywhere(|| {
        let v = (0..500).fold(CLVec::from([1, 0]).map(|x| 10 / x), |v, _| v + 1);
        assert_eq!(v.get(0), Ok(Some(510)));
        assert_says(v.sum(), &["zero"]);
    });
}

#[test]
fn rounds_on_different_threads_let_go_of_their_inputs() {
    let first: std::sync::Arc<[u32]> = vec![1; LEN].into();
    let mut total = CLVec::from(first.clone()).to_device(&Device::host());
    for _ in 0..100 {
        total = std::thread::spawn(move || total + all(1)).join().unwrap();
    }
    assert_eq!(std::sync::Arc::strong_count(&first), 1);
    assert_eq!(total.max(), Ok(Some(101)));
}
