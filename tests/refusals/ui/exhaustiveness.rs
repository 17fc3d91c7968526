use cl_collections::prelude::*;

fn main() {
    let _ = CLVec::from([Some(1u8)]).map(cl!(|x| match x {
        Some(1..) => 1,
        None => 0,
    }));
}
