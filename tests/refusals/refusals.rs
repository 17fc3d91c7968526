//! Pins the message of each refusal. After changing one, run with `TRYBUILD=overwrite`.

#[test]
fn what_is_outside_the_language_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
