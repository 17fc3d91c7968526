//! The gallery's page stays true to the examples. The script `tests/gallery` runs them.

use std::fs;
use std::path::Path;

fn without_indentation(code: &str) -> String {
    code.lines().flat_map(|line| ["\n", line.trim()]).chain(["\n"]).collect()
}

#[test]
fn each_example_has_a_section_that_quotes_it() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let page = fs::read_to_string(folder.join("README.md")).unwrap();
    let mut blocks_checked = 0;
    for entry in fs::read_dir(&folder).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".rs") else { continue };
        let source = without_indentation(&fs::read_to_string(folder.join(&file)).unwrap());
        let section = page.split("\n## ").find(|text| text.starts_with(&format!("[{name}]")));
        let blocks: Vec<_> = section.unwrap_or_default().split("```rust").skip(1).collect();
        assert!(!blocks.is_empty(), "the page quotes nothing of {file}");
        for block in blocks {
            let code = block.split("```").next().unwrap().trim();
            assert!(source.contains(&without_indentation(code)), "{file} does not have:\n{code}");
            blocks_checked += 1;
        }
    }
    assert_eq!(blocks_checked, page.matches("```rust").count(), "a block belongs to no example");
}
