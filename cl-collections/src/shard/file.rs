//! A file of plain values as a source.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::part::{Part, Shape, take_front};
use super::{Cluster, ShardedVec};
use crate::error::{Error, Result};
use crate::exec::Job;
use crate::stage::Element;
use crate::storage::{out_of_host_memory, prefer_huge_pages};
use crate::sync::lock;

struct Values {
    path: PathBuf,
    file: Mutex<File>,
    len: usize,
}

fn unreadable(path: &Path, cause: impl ToString) -> Error {
    Error::File { path: path.into(), cause: cause.to_string() }
}

impl Values {
    fn open(path: &Path, element_bytes: u64) -> Result<Values> {
        // Asked first, since opening a pipe waits for a writer.
        let about = std::fs::metadata(path).map_err(|cause| unreadable(path, cause))?;
        if !about.is_file() {
            return Err(unreadable(
                path,
                "it is not a regular file; give a stream to `try_chunks`",
            ));
        }
        let bytes = about.len();
        let len = bytes.checked_div(element_bytes).filter(|len| len * element_bytes == bytes);
        let Some(len) = len.and_then(|len| usize::try_from(len).ok()) else {
            let cause = format!(
                "its {bytes} bytes are not a whole number of elements of {element_bytes} bytes; it \
                 is cut short, or holds something else"
            );
            return Err(unreadable(path, cause));
        };
        let file = Mutex::new(File::open(path).map_err(|cause| unreadable(path, cause))?);
        Ok(Values { path: path.into(), file, len })
    }

    fn read<T: Pod>(&self, range: Range<usize>) -> Result<Vec<T>> {
        let mut values = bytemuck::allocation::try_zeroed_vec::<T>(range.len())
            .map_err(|()| out_of_host_memory(range.len(), size_of::<T>()))?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        prefer_huge_pages(bytes.as_mut_ptr(), bytes.len());
        let (mut file, size) = (lock(&self.file), size_of::<T>() as u64);
        let start = SeekFrom::Start(range.start as u64 * size);
        match file.seek(start).and_then(|_| file.read_exact(bytes)) {
            Ok(()) => Ok(values),
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                let had = self.len as u64 * size;
                Err(unreadable(
                    &self.path,
                    format!("it has been cut short since it had {had} bytes"),
                ))
            }
            Err(cause) => Err(unreadable(&self.path, cause)),
        }
    }
}

impl Cluster {
    /// A file that holds nothing but values as they are in memory: numbers, arrays of them, or
    /// structs that derive `bytemuck::Pod`. Each shard is read when its turn comes. Every rank
    /// names the same file, and reads its share.
    ///
    /// The file is opened now. Any trouble with it is [`Error::File`] when the collection is read.
    ///
    /// ```no_run
    /// # use cl_collections::shard::Cluster;
    /// let samples = Cluster::from_env()?.with_budget(256 << 20).file::<f32>("samples.bin");
    /// println!("{}", samples.map(|x| x * x).sum()?);
    /// # Ok::<(), cl_collections::Error>(())
    /// ```
    pub fn file<'a, T: Element + Pod>(&self, path: impl AsRef<Path>) -> ShardedVec<'a, T> {
        let opened = Values::open(path.as_ref(), size_of::<T>() as u64).map(Arc::new);
        ShardedVec::new(self, 0, move |cluster| {
            let values = opened.clone()?;
            let share = cluster.share_of(values.len)?;
            Ok(Part::new(Shape::of_source::<T>(Some(share.len())), move || {
                let (mut rest, values) = (share.clone(), values.clone());
                Ok(Box::new(move |wanted| {
                    let values = values.clone();
                    Ok(take_front(&mut rest, wanted).map(|range| {
                        Job::new(range.len(), move || Ok(values.read::<T>(range)?.into()))
                    }))
                }))
            }))
        })
    }
}
