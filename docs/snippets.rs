//! Makes the code in the README and the manual into doctests.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident $path:literal)*) => {$(
        #[doc = include_str!($path)]
        struct $name;
    )*};
}

pages! {
    Readme "../README.md"
    Package "../cl-collections/README.md"
    Guide "guide.md"
    Collections "collections.md"
    Arrays "arrays.md"
    Closures "closures.md"
    Devices "devices.md"
    Equivalents "equivalents.md"
    Tools "tools.md"
    Scaling "scaling.md"
}

#[cfg(feature = "other-crates")]
pages!(OtherCrates "other_crates.md");
