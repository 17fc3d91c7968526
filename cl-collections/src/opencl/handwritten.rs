//! Builds and launches the user's own OpenCL C.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use lru::LruCache;
use ocl::ffi;

use super::buffer::Backing;
use super::disk_cache::Entry;
use super::driver::{Argument, BuildFailed, CallFailed, KernelObject, ProgramObject, undisturbed};
use super::signature::Parameter;
use super::{DeviceBuffer, Obstacle, OpenCl};
use crate::storage::{Column, DeviceData};
use crate::sync::lock;
use crate::{profile, site};

pub const MAX_CACHED_PROGRAMS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

pub struct UserProgram {
    pub kernels: Vec<UserKernel>,
    pub log: String,
}

pub struct UserKernel {
    pub name: String,
    /// Each is `None` where the driver does not tell.
    pub parameters: Vec<Option<Parameter>>,
    pub required_group: Option<[usize; 3]>,
    pub preferred_multiple: Option<usize>,
    pub local_memory: u64,
    pub private_memory: Option<u64>,
    pub object: KernelObject,
}

type Slot = Arc<Mutex<Option<Arc<UserProgram>>>>;

/// By options and source.
pub type UserPrograms = Mutex<LruCache<(String, String), Slot>>;

impl OpenCl {
    pub fn build_user_program(
        &self,
        text: &str,
        options: &str,
    ) -> Result<Arc<UserProgram>, BuildFailed> {
        let key = (options.into(), text.into());
        let slot = lock(&self.user_programs).get_or_insert(key, Slot::default).clone();
        let mut slot = lock(&slot);
        if let Some(program) = &*slot {
            self.counters.memory_cache_hits.add(1);
            return Ok(program.clone());
        }
        let build = || undisturbed("clBuildProgram", || self.load_or_build(text, options));
        let build = || Ok((self.with_room(build)?, 0));
        let program =
            profile::span::<_, BuildFailed>(("build", self.name()), site::current(), build)?;
        Ok(slot.insert(Arc::new(program)).clone())
    }

    /// An entry holds the signatures and the log, each ended by NUL, and then the binary, which
    /// cannot be asked for either.
    fn load_or_build(&self, text: &str, options: &str) -> Result<UserProgram, BuildFailed> {
        let (queue, tells_parameters) = (self.queue()?, self.capabilities().version >= (1, 2));
        let plain = options;
        let options =
            if tells_parameters { &format!("-cl-kernel-arg-info {plain}") } else { plain };
        let entry = Entry::of(&["hand-written", &self.description.compiler, options, text]);
        let load = |stored: Vec<u8>| {
            let mut parts = stored.splitn(3, |&byte| byte == 0);
            let (signatures, log) =
                (str::from_utf8(parts.next()?).ok()?, str::from_utf8(parts.next()?).ok()?);
            let program = queue.build_binary(parts.next()?, options).ok()?;
            let kernel = |line: &str| {
                let mut fields = line.split('\t');
                let object = program.kernel(fields.next()?).ok()?;
                UserKernel::new(object, fields.map(Parameter::parse).collect()).ok()
            };
            Some(UserProgram {
                kernels: signatures.lines().map(kernel).collect::<Option<_>>()?,
                log: log.into(),
            })
        };
        if let Some(program) = entry.as_ref().and_then(Entry::read).and_then(load) {
            self.counters.disk_cache_hits.add(1);
            return Ok(program);
        }

        self.counters.builds.add(1);
        let object = match queue.build_source(text, options) {
            // NVIDIA's compiler cannot describe a kernel that has no parameters.
            Err(BuildFailed::Rejected(log)) if log.contains("Parsing error near '}'") => {
                queue.build_source(text, plain)
            }
            built => built,
        }?;
        let program = UserProgram::of(&object, tells_parameters)?;
        if let Some(entry) = entry.filter(Entry::can_be_written)
            && let Some(binary) = object.binary().ok().filter(|binary| !binary.is_empty())
        {
            let signatures: String = program.kernels.iter().map(UserKernel::signature).collect();
            entry.write(&[signatures.as_bytes(), program.log.as_bytes(), &binary].join(&0));
        }
        Ok(program)
    }

    /// The column, in memory that is aligned for any type, and with no fault pending.
    pub fn readable(
        &'static self,
        column: &Column,
        as_scalars: bool,
    ) -> Result<DeviceBuffer, Obstacle> {
        let buffer = self.upload(column)?;
        buffer.settled()?;
        match *buffer.memory {
            Backing::Lent(_) if !as_scalars => self.copy(&buffer, column.size()),
            _ => Ok(buffer),
        }
    }

    /// # Safety
    /// The kernel keeps to its buffers, and writes only those that nothing else can see.
    pub unsafe fn launch_user_kernel(
        &self,
        kernel: &UserKernel,
        arguments: &[Argument],
        (items, group): (&[usize], Option<&[usize]>),
    ) -> Result<(), CallFailed> {
        let queue = self.queue()?;
        // SAFETY: the caller's promise is the same.
        self.retrying(|| unsafe {
            queue.launch_grid(&kernel.object, arguments.iter().copied(), items, group)
        })?;
        self.counters.launches.add(1);
        Ok(())
    }
}

impl DeviceBuffer {
    /// Waits for the launch that fills it, if that can fault: a user's kernel would not look.
    pub fn settled(&self) -> Result<(), Obstacle> {
        Ok(self.pending_status().map_or(Ok(()), |_| self.wait())?)
    }
}

impl UserProgram {
    fn of(program: &ProgramObject, tells_parameters: bool) -> Result<UserProgram, CallFailed> {
        let kernel = |object: KernelObject| {
            let parameter =
                |position| tells_parameters.then(|| Parameter::of(&object, position))?;
            let parameters = (0..object.parameter_count()?).map(parameter).collect();
            UserKernel::new(object, parameters)
        };
        let kernels = program.kernels()?.into_iter().map(kernel).collect::<Result<_, _>>()?;
        Ok(UserProgram { kernels, log: program.log().replace('\0', "") })
    }
}

impl UserKernel {
    fn new(
        object: KernelObject,
        parameters: Vec<Option<Parameter>>,
    ) -> Result<UserKernel, CallFailed> {
        let required = object.group_info(ffi::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?;
        // OpenCL 1.0 has neither of these.
        let multiple = object.group_info(ffi::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
        let private = object.group_info(ffi::CL_KERNEL_PRIVATE_MEM_SIZE);
        let [local_memory] = object.group_info(ffi::CL_KERNEL_LOCAL_MEM_SIZE)?;
        Ok(UserKernel {
            name: object.name()?,
            parameters,
            required_group: (required != [0; 3]).then_some(required),
            preferred_multiple: multiple.ok().map(|[multiple]| multiple),
            local_memory,
            private_memory: private.ok().map(|[bytes]| bytes),
            object,
        })
    }

    /// One line, with a tab before each parameter.
    fn signature(&self) -> String {
        let field = |parameter: &Option<Parameter>| {
            parameter.as_ref().map_or_else(|| "\t".into(), |known| format!("\t{known}"))
        };
        format!("{}{}\n", self.name, self.parameters.iter().map(field).collect::<String>())
    }
}
