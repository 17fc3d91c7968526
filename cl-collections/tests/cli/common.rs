use std::path::{self, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub use crate::skip::{needs, needs_any};

pub const GOOD: &str = "__kernel void fill(__global int *out) { out[0] = 1; }\n";
/// Its error is at line 2, column 14.
pub const BAD: &str = "__kernel void fill(__global int *out) {\n    out[0] = unheard;\n}\n";

/// A folder for a test's files and its cache, in which the command runs.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Folder {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn clvec(&self, arguments: &[&str]) -> Command {
        self.prepare(Command::new(program()), arguments)
    }

    pub fn check(&self, driver: &Driver, arguments: &[&str]) -> Command {
        let mut command = match driver {
            Driver::Device(device) => self.clvec(&["check", "--device", device]),
            Driver::Oclgrind => {
                let mut oclgrind = Command::new("oclgrind");
                oclgrind.arg(program());
                self.prepare(oclgrind, &["check", "--device", "oclgrind"])
            }
        };
        command.args(arguments);
        command
    }

    fn prepare(&self, mut command: Command, arguments: &[&str]) -> Command {
        command.args(arguments).current_dir(self.0.path());
        command.env("CLVEC_CACHE_DIR", self.path("cache")).env("TERM", "xterm");
        for variable in ["CLVEC_DEVICE", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"] {
            command.env_remove(variable);
        }
        command
    }
}

fn program() -> PathBuf {
    let program = env::var_os("CLVEC_TEST_COMMAND").unwrap_or(env!("CARGO_BIN_EXE_clvec").into());
    path::absolute(program).unwrap()
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    Ran {
        status: output.status.code(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8_lossy(&output.stderr).into(),
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let ran = run(command);
    assert_eq!(ran.status, Some(0), "{command:?}: {ran:#?}");
    ran.out
}

pub fn listing() -> Value {
    serde_json::from_str(&succeed(&mut Folder::new().clvec(&["devices", "--json"]))).unwrap()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

pub fn opencl_devices(listing: &Value) -> impl Iterator<Item = &Value> {
    items(&listing["platforms"]).iter().flat_map(|platform| items(&platform["devices"]))
}

pub fn is_installed(tool: &str) -> bool {
    needs(tool, Command::new(tool).arg("--version").output().is_ok())
}

#[derive(Debug)]
pub enum Driver {
    Device(String),
    Oclgrind,
}

pub fn drivers() -> Vec<Driver> {
    let devices: Vec<String> = match env::var("CLVEC_TEST_DEVICES") {
        Ok(list) => list.split(',').map(|device| device.trim().into()).collect(),
        Err(_) => opencl_devices(&listing()).map(|device| device["index"].to_string()).collect(),
    };
    let devices = devices.into_iter().filter(|device| !["", "host"].contains(&device.as_str()));
    needs_any("an OpenCL device", devices)
        .into_iter()
        .map(Driver::Device)
        .chain(is_installed("oclgrind").then_some(Driver::Oclgrind))
        .collect()
}

pub fn without_colors(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// With spaces for its padding squeezed to one.
pub fn rows(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// The text as editors save it, each with a name. It must fit in Latin-1.
pub fn encodings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    vec![
        ("utf-8", text.into()),
        ("bom", format!("\u{feff}{text}").into()),
        ("crlf", crlf.into()),
        ("utf-16le", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("utf-16be", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("latin-1", text.chars().map(|c| u8::try_from(c).unwrap()).collect()),
    ]
}
