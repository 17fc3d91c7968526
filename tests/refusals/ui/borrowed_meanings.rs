//! The borrow checker finds this, and runs only where all else is right.

use cl_collections::prelude::*;

mod units {
    #[derive(Clone, Copy, cl_collections::Element)]
    pub struct Metres(pub f32);

    #[derive(Clone, Copy, cl_collections::Element)]
    pub struct Tagged(u32, Metres);

    impl std::ops::Deref for Tagged {
        type Target = Metres;

        fn deref(&self) -> &Metres {
            &self.1
        }
    }
}

fn main() {
    let _ = CLVec::<units::Tagged>::default().map(cl!(|length| length.0));
}
