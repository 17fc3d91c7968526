//! Keeps compiled kernels between runs. Any trouble here is only a miss.
//!
//! An entry is a file named by the hash of all that shaped the binary. It holds a format tag, a
//! checksum of the name and the binary, and the binary.

use std::fs::{self, DirBuilder, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};
use std::{env, io};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use twox_hash::XxHash3_128;

use crate::sync::lock;

const FORMAT: &[u8; 8] = b"clvec\0\0\x01";
const EXTENSION: &str = "clbin";
const UNFINISHED_EXTENSION: &str = "clpart";
const MOST_BYTES: u64 = 256 << 20;
/// An unfinished file this old was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

static CHOSEN_FOLDER: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Keeps compiled kernels in `folder` from now on, whatever `CLVEC_CACHE_DIR` says.
///
/// ```
/// cl_collections::set_cache_dir(std::env::temp_dir().join("my-program-kernels"));
/// ```
pub fn set_cache_dir(folder: impl Into<PathBuf>) {
    *lock(&CHOSEN_FOLDER) = Some(folder.into());
}

fn folder() -> Option<PathBuf> {
    let chosen = lock(&CHOSEN_FOLDER).clone();
    chosen
        .or_else(|| env::var_os("CLVEC_CACHE_DIR").filter(|it| !it.is_empty()).map(PathBuf::from))
        .or_else(|| Some(choose_native_strategy().ok()?.cache_dir().join("cl-collections")))
}

/// Whoever can write an entry, or put one in the folder, can run code in this process.
#[cfg(unix)]
fn is_open_to_others(metadata: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: the call has no conditions.
    let user = unsafe { libc::geteuid() };
    ![0, user].contains(&metadata.uid()) || metadata.mode() & 0o022 != 0
}

#[cfg(not(unix))]
fn is_open_to_others(_: &fs::Metadata) -> bool {
    false
}

fn is_trusted(folder: &Path) -> bool {
    let is_open = fs::metadata(folder).is_ok_and(|it| it.is_dir() && is_open_to_others(&it));
    if is_open {
        static WARNED: std::sync::Once = std::sync::Once::new();
        WARNED.call_once(|| {
            log::warn!(
                "not caching kernels in {}: others can write there; own it, and `chmod go-w` it",
                folder.display()
            )
        });
    }
    !is_open
}

pub struct Entry {
    folder: PathBuf,
    key: u128,
}

impl Entry {
    pub fn of(key_parts: &[&str]) -> Option<Entry> {
        Some(Entry {
            folder: folder().filter(|folder| is_trusted(folder))?,
            key: XxHash3_128::oneshot(key_parts.join("\0").as_bytes()),
        })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{:032x}.{EXTENSION}", self.key))
    }

    fn header(&self, binary: &[u8]) -> Vec<u8> {
        [&FORMAT[..], &(XxHash3_128::oneshot(binary) ^ self.key).to_le_bytes()].concat()
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        // The open file is asked, since whoever can write a folder above could swap this one.
        let (mut file, mut header) = (File::open(self.path()).ok()?, Vec::new());
        file.metadata().ok().filter(|metadata| !is_open_to_others(metadata))?;
        file.read_to_end(&mut header).ok()?;
        let binary = header.get(FORMAT.len() + size_of::<u128>()..)?.to_vec();
        header.truncate(header.len() - binary.len());
        // Eviction goes by this time. A cache that cannot be written is still good to read.
        let _ = File::options()
            .write(true)
            .open(self.path())
            .and_then(|file| file.set_modified(SystemTime::now()));
        (header == self.header(&binary)).then_some(binary)
    }

    pub fn write(&self, binary: &[u8]) {
        if binary.is_empty() {
            return;
        }
        if let Err(error) = self.try_write(binary).and_then(|()| evict(&self.folder, MOST_BYTES)) {
            log::debug!("could not cache a kernel in {}: {error}", self.folder.display());
        }
    }

    pub fn can_be_written(&self) -> bool {
        self.create_folder().is_ok()
    }

    fn create_folder(&self) -> io::Result<()> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)
    }

    fn try_write(&self, binary: &[u8]) -> io::Result<()> {
        self.create_folder()?;
        let (prefix, suffix) = (format!("{:032x}.", self.key), format!(".{UNFINISHED_EXTENSION}"));
        let mut options = tempfile::Builder::new();
        // Other users can read a cache that root has filled.
        #[cfg(unix)]
        options.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
        let mut file = options.prefix(&prefix).suffix(&suffix).tempfile_in(&self.folder)?;
        file.write_all(&[&self.header(binary), binary].concat())?;
        Ok(file.into_temp_path().persist(self.path())?)
    }
}

/// One of our files. Others in the folder are not ours to touch, whatever their extensions.
struct OwnFile {
    used: SystemTime,
    size: u64,
    path: PathBuf,
    is_finished: bool,
}

fn own_files(folder: &Path) -> io::Result<Vec<OwnFile>> {
    let own = |file: fs::DirEntry| {
        let (name, metadata) = (file.file_name().into_string().ok()?, file.metadata().ok()?);
        let (key, rest) = name.split_once('.')?;
        let is_finished = rest == EXTENSION;
        let is_ours = key.len() == 32
            && key.bytes().all(|digit| digit.is_ascii_hexdigit())
            && (is_finished || rest.ends_with(UNFINISHED_EXTENSION));
        (is_ours && metadata.is_file()).then_some(OwnFile {
            used: metadata.modified().ok()?,
            size: metadata.len(),
            path: file.path(),
            is_finished,
        })
    };
    match fs::read_dir(folder) {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(Vec::new())
        }
        files => Ok(files?.flatten().filter_map(own).collect()),
    }
}

/// Removes the entries used longest ago until the rest fit.
fn evict(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let (mut files, mut total) = (own_files(folder)?, 0);
    files.sort_by_key(|file| std::cmp::Reverse(file.used));
    for OwnFile { used, size, path, is_finished } in files {
        total += if is_finished { size } else { 0 };
        let is_abandoned = !is_finished && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER);
        if is_abandoned || (is_finished && total > most_bytes) {
            drop(fs::remove_file(path));
        }
    }
    Ok(())
}

pub struct CacheInfo {
    pub folder: PathBuf,
    pub entries: usize,
    pub bytes: u64,
    pub most_bytes: u64,
}

/// Gives nothing if there is no folder to keep kernels in.
pub fn cache_info() -> Option<CacheInfo> {
    let folder = folder()?;
    let files = own_files(&folder).unwrap_or_default();
    let entries = files.iter().filter(|file| file.is_finished).count();
    Some(CacheInfo {
        folder,
        entries,
        bytes: files.iter().map(|file| file.size).sum(),
        most_bytes: MOST_BYTES,
    })
}

/// Gives how many entries there were.
pub fn clear_cache() -> io::Result<usize> {
    let files = folder().map_or(Ok(Vec::new()), |folder| own_files(&folder))?;
    for file in &files {
        match fs::remove_file(&file.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(files.iter().filter(|file| file.is_finished).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eviction_keeps_the_newest_entries_and_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let entries = [1, 2, 3].map(|key| Entry { folder: folder.path().into(), key });
        for (entry, age) in entries.iter().zip([30, 10, 20]) {
            entry.write(&[7; 1000]);
            let file = File::options().write(true).open(entry.path()).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        fs::write(folder.path().join("notes.txt"), [0; 5000]).unwrap();

        evict(folder.path(), 2500).unwrap();
        assert_eq!(entries.map(|entry| entry.read().is_some()), [false, true, true]);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let [entry, other] = [1, 2].map(|key| Entry { folder: folder.path().into(), key });
        entry.write(b"a binary");
        assert_eq!(entry.read().unwrap(), b"a binary");
        let whole = fs::read(entry.path()).unwrap();

        fs::write(other.path(), &whole).unwrap();
        assert_eq!(other.read(), None);
        for position in 0..whole.len() {
            fs::write(entry.path(), &whole[..position]).unwrap();
            assert_eq!(entry.read(), None, "cut at {position}");
            let mut changed = whole.clone();
            changed[position] ^= 1;
            fs::write(entry.path(), changed).unwrap();
            assert_eq!(entry.read(), None, "changed at {position}");
        }
    }
}
