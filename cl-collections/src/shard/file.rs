//! A file of plain values as a source.

use std::fs::{self, File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytemuck::Pod;

use super::part::Part;
use super::steps::Steps;
use super::{Cluster, ShardedVec};
use crate::element::layout_of;
use crate::error::{Error, Result};
use crate::stage::Element;
use crate::storage::zeroed_vec;
use crate::sync::lock;
use crate::vec::CLVec;

/// How long a file's times can stand still: by a system's timer, and where they are whole seconds.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

struct Values {
    path: PathBuf,
    file: Mutex<File>,
    len: usize,
    at_first: Metadata,
}

fn unreadable(path: &Path, cause: impl ToString) -> Error {
    Error::File { path: path.into(), cause: cause.to_string() }
}

impl Values {
    fn open(path: &Path, element_bytes: u64) -> Result<Values> {
        // Asked first, since opening a pipe waits for a writer.
        if !fs::metadata(path).map_err(|cause| unreadable(path, cause))?.is_file() {
            return Err(unreadable(
                path,
                "it is not a regular file; give a stream to `try_chunks`",
            ));
        }
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let about = file.metadata().map_err(|cause| unreadable(path, cause))?;
        let bytes = about.len();
        let len = bytes.checked_div(element_bytes).filter(|len| len * element_bytes == bytes);
        let Some(len) = len.and_then(|len| usize::try_from(len).ok()) else {
            let cause = format!(
                "its {bytes} bytes are not a whole number of elements of {element_bytes} bytes; it \
                 is cut short, or holds something else"
            );
            return Err(unreadable(path, cause));
        };
        // A write within the same tick of the file system's clock would leave the times as they are.
        let (now, modified) = (SystemTime::now(), about.modified().unwrap_or(UNIX_EPOCH));
        let is_whole_second =
            modified.duration_since(UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() == 0);
        let tick = if is_whole_second { COARSE_TICK } else { FINE_TICK };
        if let Ok(age) = now.duration_since(modified) {
            std::thread::sleep(tick.saturating_sub(age));
        }
        Ok(Values { path: path.into(), file: Mutex::new(file), len, at_first: about })
    }

    /// Fails if the file no longer has the bytes that it was opened with.
    fn check(&self) -> Result<()> {
        let now = lock(&self.file).metadata().map_err(|cause| unreadable(&self.path, cause))?;
        let had = self.at_first.len();
        let has_changed =
            || now.modified().ok() != self.at_first.modified().ok() || self.was_backdated(&now);
        let cause = if now.len() < had {
            &format!("it has been cut short since it had {had} bytes")
        } else if now.len() > had || has_changed() {
            "it has changed since it was opened; open it again"
        } else {
            return Ok(());
        };
        Err(unreadable(&self.path, cause))
    }

    /// A writer can set the time of modification back, as `cp -p` does, but not that of the inode's
    /// last change. That one also moves when the file is renamed, linked or given a mode.
    #[cfg(unix)]
    fn was_backdated(&self, now: &Metadata) -> bool {
        use std::os::unix::fs::MetadataExt;
        let changed = |about: &Metadata| (about.ctime(), about.ctime_nsec());
        let identity =
            |about: &Metadata| (about.ino(), about.nlink(), about.mode(), about.uid(), about.gid());
        changed(now) != changed(&self.at_first)
            && fs::metadata(&self.path)
                .is_ok_and(|named| identity(&named) == identity(&self.at_first))
    }

    #[cfg(not(unix))]
    fn was_backdated(&self, _: &Metadata) -> bool {
        false
    }

    fn read<T: Pod>(&self, range: Range<usize>) -> Result<Vec<T>> {
        let mut values = zeroed_vec::<T>(range.len())?;
        let start = SeekFrom::Start(range.start as u64 * size_of::<T>() as u64);
        let mut file = lock(&self.file);
        let read =
            file.seek(start).and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut values)));
        drop(file);
        self.check()?;
        read.map(|()| values).map_err(|cause| unreadable(&self.path, cause))
    }
}

impl Cluster {
    /// A file that holds nothing but values as they are in memory: numbers, arrays of them, or
    /// structs that derive `bytemuck::Pod`. Each shard is read when its turn comes. Every rank
    /// names the same file, and reads its share.
    ///
    /// The file is opened now. Any trouble with it is [`Error::File`] when the collection is read,
    /// and so is a write to it from now on.
    ///
    /// ```no_run
    /// # use cl_collections::shard::Cluster;
    /// let samples = Cluster::from_env()?.with_budget(256 << 20).file::<f32>("samples.bin");
    /// println!("{}", samples.map(|x| x * x).sum()?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn file<'a, T: Element + Pod>(&self, path: impl AsRef<Path>) -> ShardedVec<'a, T> {
        let opened = Values::open(path.as_ref(), size_of::<T>() as u64).map(Arc::new);
        let steps = Steps::new(self, 0, move |cluster| {
            let values = opened.clone()?;
            values.check()?;
            let (len, read) = (values.len, move |it| Ok(CLVec::from(values.read::<T>(it)?).handle));
            Part::of_ranges(cluster, layout_of::<T>(), len, Arc::new(read))
        });
        steps.typed()
    }
}
