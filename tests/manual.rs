//! Each link in the manual leads to a file, and to a heading there.

use std::fs;
use std::path::Path;

fn anchor_of(heading: &str) -> String {
    let kept = heading
        .trim_start_matches('#')
        .trim()
        .chars()
        .filter(|&it| it.is_alphanumeric() || " -_".contains(it));
    String::from_iter(kept).to_lowercase().replace(' ', "-")
}

#[test]
fn no_link_is_dead() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut links = 0;
    for page in
        pages.chain(["README.md", "CHANGELOG.md", "examples/README.md"].map(|it| root.join(it)))
    {
        let prose = String::from_iter(fs::read_to_string(&page).unwrap().split("```").step_by(2));
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.starts_with("https:")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(file.exists(), "{page:?} links to {target}");
            let is_it = |line: &str| line.starts_with('#') && anchor_of(line) == anchor;
            assert!(
                anchor.is_empty() || fs::read_to_string(file).unwrap().lines().any(is_it),
                "{page:?} links to {target}"
            );
            links += 1;
        }
    }
    assert!(links > 50);
    assert!(
        !fs::read_to_string(root.join("cl-collections/README.md")).unwrap().contains("]("),
        "a registry drops such links"
    );
}
