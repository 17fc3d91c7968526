use cl_collections::prelude::*;

#[derive(Clone, Copy, Element)]
struct Counter(u32);

#[cl_fn]
impl Counter {
    fn bump(&mut self) {
        self.0 += 1;
    }
}

fn captured(v: CLVec<usize>, total: usize, table: Vec<usize>, counter: Counter) {
    let _ = v.map(cl!(|x| total += x));
    let _ = v.map(cl!(|x| table[x] = 0));
    let _ = v.map(cl!(|_| counter.bump()));
    let _ = v.map(cl!(|x| table[x].fetch_add(1)));
}

fn immutable(v: CLVec<[u32; 2]>) {
    let _ = v.map(cl!(|x| x = [0; 2]));
    let _ = v.map(cl!(|x| x[0] = 1));
}

fn references(v: CLVec<[u32; 2]>) {
    let _ = v.map(cl!(|mut x| Some(&mut x[0]).is_some()));
    let _ = v.map(cl!(|[ref mut a, _]| *a));
    let _ = v.map(cl!(|x| x[1..].fill(0)));
}

fn atomics(v: CLVec<usize>, mut bytes: CLVec<u8>, mut words: CLVec<u32>) {
    use std::sync::atomic::Ordering;
    let _ = v.for_each(&mut bytes, cl!(|i, out| _ = out[i].fetch_add(1)));
    let _ = v.for_each(&mut words, cl!(|i, out| _ = out[i].fetch_add(1, Ordering::SeqCst)));
    let _ = Ordering::SeqCst;
}

fn copies_that_would_lose_a_write(values: CLVec<u32>) {
    values.map(cl!(|x| {
        let mut pairs = [(x, x); 2];
        pairs.get_mut(1).map(|mut pair| pair.0 = 50);
        let mut count = x;
        let counted = move |item: u32| {
            count += 1;
            item + count
        };
        (0..3).map(counted).sum::<u32>() + (0..3).map(counted).sum::<u32>()
    }));
}

fn main() {}
