use cl_collections::prelude::*;

macro_rules! twice {
    ($x:expr) => {
        $x * 2
    };
}

fn main() {
    let v = CLVec::from([1u32]);
    let _ = v.map(cl!(|_| String::new()));
    let _ = v.map(cl!(|x| Box::new(x)));
    let _ = v.map(cl!(|x| vec![x]));
    let _ = v.map(cl!(|x| format!("{x}")));
    let _ = v.map(cl!(|x| println!("{x}")));
    let _ = v.map(cl!(|x| twice!(x)));
    let _ = v.map(cl!(|x| unsafe { x }));
    let _ = v.map(cl!(async |x| x));
    let _ = v.map(cl!(1 + 2));
    let _ = v.map(cl!(|x| (x, |y| y * 2)));
    let _ = v.map(cl!(|x| {
        #[cfg(unix)]
        let x = x + 1;
        match x {
            #[cfg(windows)]
            0 => 1,
            _ => x,
        }
    }));
    let _ = twice!(1);
}
