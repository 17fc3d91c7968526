//! Elements that something of the user's owns.

use std::ops::Deref;
use std::sync::Arc;

use bytemuck::NoUninit;

use super::host::SharedBytes;

/// The owner is asked for its slice once, so every later look sees the same one.
pub struct Shared<T> {
    slice: *const [T],
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: it is a shared slice, beside an owner that any thread may drop.
unsafe impl<T: Sync> Send for Shared<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub fn new(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        let owner = Arc::new(owner);
        Shared { slice: (*owner).as_ref(), _owner: owner }
    }
}

#[cfg(any(feature = "glam-034", feature = "num-complex-04"))]
impl<T: NoUninit> Shared<T> {
    /// `U` has the same size, and no greater alignment.
    pub fn cast<U: bytemuck::Pod>(self) -> Shared<U> {
        Shared { slice: bytemuck::cast_slice::<T, U>(&self), _owner: self._owner }
    }
}

impl<T, const N: usize> Shared<[T; N]> {
    pub fn flattened(self) -> Shared<T> {
        Shared { slice: self.as_flattened(), _owner: self._owner }
    }
}

impl<T> Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: it borrows from the owner, which stays where it is and is never touched again.
        unsafe { &*self.slice }
    }
}

impl<T: NoUninit + Sync> SharedBytes for Shared<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}
