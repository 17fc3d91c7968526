use std::fs;

use crate::common::*;

const ENTRIES: [&str; 2] = [
    "cache/0123456789abcdef0123456789abcdef.clbin",
    "cache/fedcba9876543210fedcba9876543210.clbin",
];

fn info(folder: &Folder) -> Vec<String> {
    rows(&succeed(&mut folder.clvec(&["cache", "info"])))
}

#[test]
fn clearing_removes_the_entries_and_nothing_else() {
    let foreign = ["cache/notes.txt", "cache/mine.clbin", "cache/inner/a.clbin", "cache/.hidden"];
    let folder = (ENTRIES.iter().chain(&foreign))
        .fold(Folder::new(), |folder, name| folder.with(name, [7; 768]));
    let place = format!("folder {}", folder.path("cache").display());
    assert_eq!(info(&folder), [&place, "entries 2", "size 1.5 KiB of at most 256 MiB"]);

    assert!(succeed(&mut folder.clvec(&["cache", "clear"])).starts_with("removed 2 programs"));
    assert_eq!(info(&folder), [&place, "entries 0", "size 0 B of at most 256 MiB"]);
    assert!(ENTRIES.iter().all(|name| !folder.path(name).exists()));
    for name in foreign {
        assert_eq!(fs::read(folder.path(name)).expect(name), [7; 768]);
    }
}

#[test]
fn a_cache_that_was_never_made_is_empty_and_stays_unmade() {
    let folder = Folder::new();
    assert_eq!(info(&folder)[1], "entries 0");
    assert!(succeed(&mut folder.clvec(&["cache", "clear"])).starts_with("removed 0 programs"));
    assert!(!folder.path("cache").exists());
}
