//! Writes the source of each kernel to the folder that `CLVEC_DUMP_DIR` names.

use std::path::PathBuf;
use std::{env, fs};

use twox_hash::XxHash3_128;

use super::emit::Source;

pub fn dump(Source { text, name, .. }: &Source) {
    let Some(folder) = env::var_os("CLVEC_DUMP_DIR").filter(|folder| !folder.is_empty()) else {
        return;
    };
    let (folder, hash) = (PathBuf::from(folder), XxHash3_128::oneshot(text.as_bytes()) as u64);
    let file = folder.join(format!("{name}-{hash:016x}.cl"));
    if let Err(error) = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, text)) {
        log::warn!("could not write {}: {error}", file.display());
    }
}
