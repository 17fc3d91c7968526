//! A column's copies, and a collection's columns.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;

use super::HostData;
use crate::error::Result;
use crate::ir::{ColumnType, Layout};
use crate::sync::lock;
use crate::threads;

/// A column's bytes on a device. The launch that computes them may still be running.
pub trait DeviceData: Any + Send + Sync {
    /// Tells devices apart.
    fn device_id(&self) -> usize;

    /// Waits for the bytes from `offset` on, and fails if the launch did.
    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// Waits for the launch, and fails if it did.
    fn wait(&self) -> Result<()>;

    /// Whether the driver is known to have failed to write it.
    fn is_lost(&self) -> bool;

    /// Whether the launch can fault, and is not yet known not to have.
    fn may_fault(&self) -> bool;

    /// Whether the driver can drop the launch and still run later ones.
    fn may_be_dropped(&self) -> bool;
}

/// Host data that a device may be reading in place.
#[derive(Clone)]
pub struct SharedData(Arc<HostData>);

impl AsRef<[u8]> for SharedData {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

/// Immutable data, with a copy wherever it has been needed.
pub struct Column {
    pub ty: ColumnType,
    pub len: usize,
    host: OnceLock<SharedData>,
    devices: Mutex<Vec<Arc<dyn DeviceData>>>,
}

impl Column {
    pub fn on_host(ty: ColumnType, len: usize, data: HostData) -> Column {
        let (host, devices) = (SharedData(Arc::new(data)).into(), Mutex::default());
        Column { ty, len, host, devices }
    }

    pub fn on_device(ty: ColumnType, len: usize, data: Arc<dyn DeviceData>) -> Column {
        let (host, devices) = (OnceLock::new(), Mutex::new(vec![data]));
        Column { ty, len, host, devices }
    }

    pub fn size(&self) -> usize {
        self.len * self.ty.stride()
    }

    pub fn is_on_host(&self) -> bool {
        self.host.get().is_some()
    }

    /// The data on the host, where it then stays.
    pub fn host_data(&self) -> Result<&SharedData> {
        if let Some(data) = self.host.get() {
            return Ok(data);
        }
        let data = SharedData(Arc::new(self.copy_to_host()?));
        Ok(self.host.get_or_init(|| data))
    }

    pub fn host_bytes(&self) -> Result<&[u8]> {
        self.host_data().map(AsRef::as_ref)
    }

    /// Fills `bytes` from `offset` on, keeping no copy.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        const CHUNK: usize = 1 << 20;
        let on_device = lock(&self.devices).first().cloned();
        match (self.host.get(), on_device) {
            (Some(data), _) => {
                let source = data.as_ref()[offset..][..bytes.len()].par_chunks(CHUNK);
                let pairs = bytes.par_chunks_mut(CHUNK).zip(source);
                threads::run(|| pairs.for_each(|(to, from)| to.copy_from_slice(from)));
                Ok(())
            }
            (None, data) => data.map_or(Ok(()), |data| data.read(offset, bytes)),
        }
    }

    pub fn copy_to_host(&self) -> Result<HostData> {
        let mut data = HostData::zeroed(self.ty, self.len)?;
        self.read(0, data.bytes_mut())?;
        Ok(data)
    }

    /// Bytes that the caller may change: the column's own if nobody else can see it, which
    /// leaves it fit only to be dropped.
    pub fn take_host(self: &mut Arc<Column>) -> Result<HostData> {
        if let Some(column) = Arc::get_mut(self)
            && column.host.get().is_some_and(|data| !matches!(*data.0, HostData::Shared(_)))
            && let Some(SharedData(data)) = column.host.take()
        {
            // A device that reads the data in place lets go of it.
            lock(&column.devices).clear();
            match Arc::try_unwrap(data) {
                Ok(data) => return Ok(data),
                Err(data) => column.host = SharedData(data).into(),
            }
        }
        self.copy_to_host()
    }

    pub fn device_copy(&self, device_id: usize) -> Option<Arc<dyn DeviceData>> {
        let copies = lock(&self.devices);
        copies.iter().find(|copy| copy.device_id() == device_id && !copy.is_lost()).cloned()
    }

    pub fn add_device_copy(&self, data: Arc<dyn DeviceData>) {
        let mut copies = lock(&self.devices);
        copies.retain(|copy| !copy.is_lost());
        if copies.iter().all(|copy| copy.device_id() != data.device_id()) {
            copies.push(data);
        }
    }

    /// For a column that is on the host.
    pub fn forget_device_copies(&self) {
        lock(&self.devices).clear();
    }

    /// The first `len` elements of a column that is only on a device.
    pub fn truncated(&self, len: usize) -> Column {
        let devices = Mutex::new(lock(&self.devices).clone());
        Column { ty: self.ty, len, host: OnceLock::new(), devices }
    }

    /// What a launch writes, unless the host has the data.
    fn launched(&self) -> Option<Arc<dyn DeviceData>> {
        lock(&self.devices).first().filter(|_| !self.is_on_host()).cloned()
    }
}

/// The elements of a collection.
#[derive(Clone)]
pub struct Stored {
    pub len: usize,
    pub columns: Vec<Arc<Column>>,
    /// Why they were computed on the host, if they were meant for a device.
    pub fallback: Option<String>,
}

impl Stored {
    pub fn on_host(types: &[ColumnType], len: usize, data: Vec<HostData>) -> Stored {
        let columns = (types.iter().zip(data))
            .map(|(&ty, data)| Arc::new(Column::on_host(ty, len, data)))
            .collect();
        Stored { len, columns, fallback: None }
    }

    /// A length that stands for elements which are elsewhere, or not computed.
    pub fn placeholder(len: usize) -> Stored {
        Stored { len, columns: Vec::new(), fallback: None }
    }

    fn launched(&self) -> impl Iterator<Item = Arc<dyn DeviceData>> {
        self.columns.iter().filter_map(|column| column.launched())
    }

    /// Waits for the launches that compute the columns.
    pub fn wait(&self) -> Result<()> {
        self.launched().try_for_each(|data| data.wait())
    }

    pub fn may_fault(&self) -> bool {
        self.launched().any(|data| data.may_fault())
    }

    /// Waits, if only that can tell whether the elements are good.
    pub fn confirm(&self) -> Result<()> {
        let is_in_doubt = |data: &Arc<dyn DeviceData>| data.may_fault() || data.may_be_dropped();
        self.launched().filter(is_in_doubt).try_for_each(|data| data.wait())
    }

    /// The bits of each scalar of one element.
    pub fn scalars(&self, layout: &Layout, index: usize) -> Result<Vec<u64>> {
        let mut elements = Vec::new();
        for column in &self.columns {
            let mut bytes = vec![0; column.ty.stride()];
            column.read(index * bytes.len(), &mut bytes)?;
            elements.push(bytes);
        }
        let scalar = |&(column, place): &(usize, usize)| {
            let ty = layout.columns[column].ty;
            ty.read(&elements[column][place * ty.size()..])
        };
        Ok(layout.scalars.iter().map(scalar).collect())
    }
}
