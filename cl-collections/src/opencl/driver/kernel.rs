//! A built kernel: what it takes, and what it needs.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use ocl::ffi;

use super::{CallFailed, DeviceHandle, Memory, Owned, check, query, to_number, to_text};
use crate::ir::Ty;
use crate::sync::lock;

/// It keeps its program alive.
pub struct KernelObject {
    pub(super) kernel: Owned,
    handle: DeviceHandle,
    /// The kernel's own limit, which can be below the device's.
    pub largest_group: usize,
    /// The plain values that it has been given, which it keeps.
    given: Mutex<Vec<Option<Plain>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Plain {
    Null,
    Scalar(u64, Ty),
}

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Buffer(&'a Memory),
    /// A buffer that the kernel finds to be 0.
    Null,
    Scalar(u64, Ty),
    Bytes(&'a [u8]),
    /// So many bytes of local memory.
    Local(usize),
}

impl KernelObject {
    pub(super) fn new(kernel: Owned, handle: DeviceHandle) -> Result<KernelObject, CallFailed> {
        let mut object = KernelObject { kernel, handle, largest_group: 0, given: Mutex::default() };
        [object.largest_group] = object.group_info(ffi::CL_KERNEL_WORK_GROUP_SIZE)?;
        Ok(object)
    }

    /// `T` and `N` are those of the value that is asked for.
    pub fn group_info<T: bytemuck::Pod, const N: usize>(
        &self,
        name: u32,
    ) -> Result<[T; N], CallFailed> {
        let (mut value, device) = ([T::zeroed(); N], self.handle.device);
        // SAFETY: the driver writes no more than this size, and any bits are a `T`.
        check("clGetKernelWorkGroupInfo", unsafe {
            let (size, place) = (size_of_val(&value), value.as_mut_ptr().cast());
            ffi::clGetKernelWorkGroupInfo(self.kernel.raw, device, name, size, place, null_mut())
        })?;
        Ok(value)
    }

    /// In groups of this size. macOS has no such function, and no sub-groups.
    #[cfg_attr(any(target_os = "macos", target_family = "wasm"), allow(unused_variables))]
    pub fn sub_group_width(&self, group: usize) -> Option<usize> {
        #[cfg(any(target_os = "macos", target_family = "wasm"))]
        return None;
        #[cfg(not(any(target_os = "macos", target_family = "wasm")))]
        {
            const WIDTH_FOR_GROUP: u32 = 0x2033;
            unsafe extern "system" {
                fn clGetKernelSubGroupInfo(
                    kernel: ffi::cl_kernel,
                    device: ffi::cl_device_id,
                    name: u32,
                    input_size: usize,
                    input: *const usize,
                    size: usize,
                    value: *mut usize,
                    needed: *mut usize,
                ) -> i32;
            }
            let (mut width, size, device) = (0, size_of::<usize>(), self.handle.device);
            // SAFETY: the input and the value are one `size_t` each.
            let status = unsafe {
                clGetKernelSubGroupInfo(
                    self.kernel.raw,
                    device,
                    WIDTH_FOR_GROUP,
                    size,
                    &group,
                    size,
                    &mut width,
                    null_mut(),
                )
            };
            (status == ffi::CL_SUCCESS && width > 0).then_some(width)
        }
    }

    fn info(&self, name: u32) -> Result<Vec<u8>, CallFailed> {
        // SAFETY: `query` passes null, or room for `size` bytes.
        query("clGetKernelInfo", |size, value, needed| unsafe {
            ffi::clGetKernelInfo(self.kernel.raw, name, size, value, needed)
        })
    }

    pub fn name(&self) -> Result<String, CallFailed> {
        Ok(to_text(&self.info(ffi::CL_KERNEL_FUNCTION_NAME)?))
    }

    pub fn parameter_count(&self) -> Result<u32, CallFailed> {
        Ok(to_number(&self.info(ffi::CL_KERNEL_NUM_ARGS)?) as u32)
    }

    /// A parameter's address space, type qualifiers, type and name. It takes OpenCL 1.2, and a
    /// build from source with `-cl-kernel-arg-info`.
    pub fn parameter(&self, position: u32) -> Result<(u32, u64, String, String), CallFailed> {
        let ask = |name| {
            // SAFETY: `query` passes null, or room for `size` bytes.
            query("clGetKernelArgInfo", |size, value, needed| unsafe {
                ffi::clGetKernelArgInfo(self.kernel.raw, position, name, size, value, needed)
            })
        };
        Ok((
            to_number(&ask(ffi::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?) as u32,
            to_number(&ask(ffi::CL_KERNEL_ARG_TYPE_QUALIFIER)?),
            to_text(&ask(ffi::CL_KERNEL_ARG_TYPE_NAME)?),
            to_text(&ask(ffi::CL_KERNEL_ARG_NAME)?),
        ))
    }

    /// The caller holds the queue's lock until the kernel is enqueued.
    pub(super) fn set_arguments<'a>(
        &self,
        arguments: impl Iterator<Item = Argument<'a>>,
    ) -> Result<(), CallFailed> {
        let mut given = lock(&self.given);
        for (position, argument) in arguments.enumerate() {
            let plain = match argument {
                Argument::Null => Some(Plain::Null),
                Argument::Scalar(bits, ty) => Some(Plain::Scalar(bits, ty)),
                _ => None,
            };
            if position == given.len() {
                given.push(None);
            }
            if given[position].take().is_none_or(|old| Some(old) != plain) {
                self.set_argument(position as u32, argument)?;
            }
            given[position] = plain;
        }
        Ok(())
    }

    fn set_argument(&self, position: u32, argument: Argument) -> Result<(), CallFailed> {
        let mut bytes = [0; 8];
        let (size, value) = match argument {
            Argument::Buffer(memory) => {
                (size_of::<ffi::cl_mem>(), (&raw const memory.0.raw).cast())
            }
            Argument::Null => (size_of::<ffi::cl_mem>(), std::ptr::from_ref(&0usize).cast()),
            Argument::Scalar(bits, ty) => {
                ty.write(bits, &mut bytes);
                (ty.size(), bytes.as_ptr().cast())
            }
            Argument::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Argument::Local(size) => (size, null()),
        };
        // SAFETY: `value` is null or points at `size` bytes, which the call copies.
        check("clSetKernelArg", unsafe {
            ffi::clSetKernelArg(self.kernel.raw, position, size, value)
        })
    }
}
