fn main() -> cl_collections::Result<()> {
    assert_eq!(elsewhere::first_wrong_check(), 0);
    println!(
        "all is right on {} under {}",
        cl_collections::Device::current()?,
        std::env::consts::OS
    );
    Ok(())
}
