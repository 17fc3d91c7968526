use cl_collections::prelude::*;

fn iterators(v: CLVec<u32>) {
    let _ = v.map(cl!(|n| (0..n).collect::<Vec<_>>()));
    let _ = v.map(cl!(|n| (0..n).partition(|i| i % 2 == 0)));
    let _ = v.map(cl!(|n| (..n).count()));
}

fn exits(v: CLVec<Option<u32>>) {
    let _ = v.map(cl!(|_| break));
    let _ = v.map(cl!(|_| continue));
    let _ = v.map(cl!(|x| {
        let Some(y) = x else { 0 };
        y
    }));
}

fn patterns(v: CLVec<[u32; 3]>) {
    let _ = v.map(cl!(|mut x| if let [0, y, _] | [y, 0, _] = &mut x { *y = 1 }));
}

fn constant_in_lower_case(v: CLVec<u32>) {
    #[allow(non_upper_case_globals)]
    const limit: u32 = 3;
    let _ = v.map(cl!(|x| match x {
        limit => 1,
        _ => 0,
    }));
}

fn main() {}
