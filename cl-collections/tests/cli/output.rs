//! Pipes, terminals and colour.

use std::io;
use std::process::Command;

use crate::common::*;

fn into_closed_pipe(mut command: Command) -> Ran {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    run(command.stdout(writer))
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    let folder = Folder::new().with("good.cl", GOOD).with("bad.cl", BAD);
    let lines = [
        "devices",
        "devices --all",
        "devices --json",
        "show good.cl",
        "cache info",
        "cache clear",
        "--help",
    ];
    let others = lines.map(|line| folder.clvec(&line.split(' ').collect::<Vec<_>>()));
    let checks = drivers().into_iter().map(|driver| folder.check(&driver, &["good.cl"]));
    for command in checks.chain(others) {
        let ran = into_closed_pipe(command);
        assert_eq!((ran.status, &*ran.err), (Some(0), ""));
    }
    for driver in drivers() {
        let ran = into_closed_pipe(folder.check(&driver, &["good.cl", "bad.cl"]));
        // The driver may count its errors there.
        let is_quiet = !ran.err.contains("clvec") && !ran.err.contains("panicked");
        assert!(ran.status == Some(1) && is_quiet, "{ran:#?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ran = run(Folder::new().with("a.cl", GOOD).clvec(&["show", "a.cl"]).stdout(full));
    assert!(ran.status == Some(2) && ran.err.contains("cannot write the output"), "{ran:#?}");
}

#[test]
fn a_pipe_gets_colour_only_on_request() {
    let folder = Folder::new().with("a.cl", GOOD);
    for arguments in [&["devices"][..], &["show", "a.cl"]] {
        assert!(!succeed(&mut folder.clvec(arguments)).contains('\x1b'));
        let mut forced = folder.clvec(arguments);
        assert!(succeed(forced.arg("--color=always").env("NO_COLOR", "1")).contains('\x1b'));
    }
    assert!(!succeed(&mut folder.clvec(&["devices", "--json", "--color=always"])).contains('\x1b'));
}

#[test]
fn the_caret_stands_under_the_error() {
    let folder = Folder::new().with("a.cl", "\n\t/* 漢é */ __constant int a = one;\n");
    for driver in drivers() {
        let out = run(&mut folder.check(&driver, &["--color", "always", "a.cl"])).out;
        assert!(out.contains("\x1b[32mint\x1b[0m"), "{out}");
        let caret = format!("      | \t{}^", " ".repeat(29));
        assert_eq!(
            without_colors(&out).lines().skip(1).collect::<Vec<_>>(),
            ["    2 | \t/* 漢é */ __constant int a = one;", &caret],
            "{driver:?}"
        );
    }
}

#[cfg(target_os = "linux")]
mod terminal {
    use std::fs::File;
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    use super::*;

    fn on_terminal(mut command: Command, no_color: &str) -> String {
        let (mut screen, mut terminal) = (0, 0);
        // SAFETY: the last three arguments are optional, and on success both descriptors are new.
        let (mut screen, terminal) = unsafe {
            assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
            (File::from_raw_fd(screen), File::from_raw_fd(terminal))
        };
        run(command.env("NO_COLOR", no_color).stdout(terminal));
        drop(command);
        let mut shown = Vec::new();
        // A terminal's end is reported as an error.
        let _ = screen.read_to_end(&mut shown);
        String::from_utf8(shown).unwrap().replace("\r\n", "\n")
    }

    #[test]
    fn it_gets_colour_unless_that_is_turned_off() {
        let folder = Folder::new().with("a.cl", GOOD);
        assert!(on_terminal(folder.clvec(&["show", "a.cl"]), "").contains('\x1b'));
        assert_eq!(on_terminal(folder.clvec(&["show", "a.cl"]), "1"), GOOD);
        assert_eq!(on_terminal(folder.clvec(&["show", "a.cl", "--color=never"]), ""), GOOD);
    }

    #[test]
    fn it_gets_the_source_line_with_or_without_colour() {
        let folder = Folder::new().with("a.cl", BAD);
        for driver in drivers() {
            let [colored, plain] =
                ["", "1"].map(|no_color| on_terminal(folder.check(&driver, &["a.cl"]), no_color));
            assert!(
                plain.ends_with("    2 |     out[0] = unheard;\n      |              ^\n"),
                "{plain}"
            );
            assert!(colored != plain && without_colors(&colored) == plain, "{colored}");
        }
    }
}
