//! Collects a launch's arguments, and checks them against the kernel's signature.

use std::fmt;

use super::Kernel;
use crate::algorithms::invalid;
use crate::eager::handwritten::{self, Given};
use crate::element::layout_of;
use crate::error::Result;
use crate::ir::ColumnType;
use crate::opencl::Passing;
use crate::site;
use crate::stage::Element;
use crate::vec::CLVec;

/// A launch of a [`Kernel`] that is being put together.
///
/// A collection takes one pointer for each of its columns: one for numbers, and for arrays and
/// vectors of them, and one for each field of a tuple or a struct.
#[must_use = "nothing runs until `launch`"]
pub struct Call<'a> {
    kernel: &'a Kernel,
    arguments: Vec<Given<'a>>,
    /// What each parameter is given.
    passed: Vec<(Passing, ColumnType)>,
    group: Option<Vec<usize>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(kernel: &'a Kernel) -> Self {
        Call { kernel, arguments: Vec::new(), passed: Vec::new(), group: None }
    }

    fn with<T: Element>(
        mut self,
        passing: Passing,
        given: impl IntoIterator<Item = Given<'a>>,
    ) -> Self {
        self.passed.extend(layout_of::<T>().columns.iter().map(|&column| (passing, column)));
        self.arguments.extend(given);
        self
    }

    /// Gives a collection to a `global const` or `constant` pointer.
    pub fn read<T: Element>(self, collection: &CLVec<T>) -> Self {
        self.with::<T>(Passing::Read, [Given::Read(collection.handle.clone())])
    }

    /// Gives a collection to a `global` pointer. The kernel sees its elements and can change them;
    /// its clones stay as they are.
    pub fn write<T: Element>(self, collection: &'a mut CLVec<T>) -> Self {
        self.with::<T>(Passing::Written, [Given::Written(&mut collection.handle)])
    }

    /// Gives a number or a vector by value. Its type must be the parameter's, so write `2.0f32`.
    pub fn value<T: Element>(self, value: T) -> Self {
        let layout = layout_of::<T>();
        // A vector of three takes the room of four.
        let room = |column: &ColumnType| vec![0; column.stride().next_power_of_two()];
        let (mut columns, mut places) =
            (Vec::from_iter(layout.columns.iter().map(room)), layout.scalars.iter());
        value.write(&mut |ty, bits| {
            if let Some(&(column, place)) = places.next() {
                ty.write(bits, &mut columns[column][place * ty.size()..]);
            }
        });
        self.with::<T>(Passing::Value, columns.into_iter().map(Given::Value))
    }

    /// Gives each group `len` elements of local memory.
    pub fn local<T: Element>(self, len: usize) -> Self {
        let size = |column: ColumnType| Given::Local(len.max(1).saturating_mul(column.stride()));
        self.with::<T>(Passing::Local, layout_of::<T>().columns.into_iter().map(size))
    }

    /// Sets the sides of a work-group. The default is the kernel's required group, or else the
    /// driver's choice.
    pub fn group<const N: usize>(self, sides: [usize; N]) -> Self {
        Call { group: Some(sides.into()), ..self }
    }

    /// Computes the collections, and starts the kernel on a grid of `items` in one to three
    /// dimensions. It does not wait for the kernel. Arguments or sizes that do not fit are an
    /// error, and then nothing has changed.
    ///
    /// # Safety
    /// The kernel must have no undefined behaviour. In particular it must keep within the length
    /// of each collection and of local memory, and write only to what was given by
    /// [`write`](Self::write). Where a type is a struct or an alias, or the device's OpenCL is
    /// older than 1.2, the arguments must fit without the check. A pointer's vector width is the
    /// kernel's choice, and is not checked.
    #[track_caller]
    pub unsafe fn launch<const N: usize>(mut self, items: [usize; N]) -> Result<()> {
        const { assert!(N >= 1 && N <= 3, "a grid has one to three dimensions") };
        let required = self.kernel.required_group().map(|sides| sides[..N].to_vec());
        let group = self.group.take().or(required);
        self.check_arguments()?;
        group.as_ref().map_or(Ok(()), |group| self.check_group(&items, group))?;
        if items.contains(&0) {
            return Ok(());
        }
        let Call { kernel, arguments, .. } = self;
        // SAFETY: the caller's promise is the same.
        site::at_caller(|| unsafe {
            handwritten::launch(
                &kernel.device,
                kernel.inner(),
                arguments,
                (&items, group.as_deref()),
            )
        })
    }

    fn check_arguments(&self) -> Result<()> {
        let (name, parameters) = (self.kernel.name(), &self.kernel.inner().parameters);
        if parameters.len() != self.passed.len() {
            let declared =
                Vec::from_iter(parameters.iter().flatten().map(ToString::to_string)).join(", ");
            let counts =
                format!("has {} parameters, and is given {}", parameters.len(), self.passed.len());
            return invalid(&format!("the kernel `{name}({declared})` {counts}"));
        }
        for (parameter, &(passing, column)) in parameters.iter().zip(&self.passed) {
            if let Some(parameter) = parameter
                && let Some(misfit) = parameter.misfit(passing, column)
            {
                return invalid(&format!("in the kernel `{name}`, `{parameter}` {misfit}"));
            }
        }
        // Some drivers abort rather than refuse.
        let sizes = self
            .arguments
            .iter()
            .map(|given| if let Given::Local(size) = given { *size as u64 } else { 0 });
        let local = sizes.fold(self.kernel.local_memory(), u64::saturating_add);
        match self.kernel.device.info().map_or(0, |info| info.local_memory) {
            most if local > most => invalid(&format!(
                "the kernel `{name}` needs {local} bytes of local memory, and the device has {most}"
            )),
            _ => Ok(()),
        }
    }

    fn check_group(&self, items: &[usize], group: &[usize]) -> Result<()> {
        // NVIDIA's driver reports 256 for any kernel, and itself refuses a group that is too large.
        let nvidia = self
            .kernel
            .device
            .backend
            .opencl()
            .map(|it| it.capabilities())
            .filter(|it| it.is_nvidia);
        let (name, largest) =
            (self.kernel.name(), nvidia.map_or(self.kernel.largest_group(), |it| it.largest_group));
        let padded = [0, 1, 2].map(|side| group.get(side).map_or(1, |&side| side));
        let divides = |(&items, &side): (&usize, &usize)| side > 0 && items.is_multiple_of(side);
        let problem = match self.kernel.required_group() {
            _ if items.len() != group.len() || !items.iter().zip(group).all(divides) => {
                format!("they do not divide a grid of {items:?}")
            }
            Some(required) if required != padded => format!("it requires {required:?}"),
            None if padded.into_iter().fold(1, usize::saturating_mul) > largest => {
                format!("it allows {largest} work-items")
            }
            _ => return Ok(()),
        };
        invalid(&format!("the kernel `{name}` cannot run in groups of {group:?}: {problem}"))
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("kernel", self.kernel).finish_non_exhaustive()
    }
}
