use cl_collections::ocl::core::{self, Mem, MemInfo, MemInfoResult};
use cl_collections::ocl::flags::{CommandQueueProperties, MemFlags};
use cl_collections::ocl::{self, Buffer, Context, Queue};
use cl_collections::{Fallback, prelude::*};

use crate::common::assert_says;
use crate::on_opencl;

/// A queue in a context of the test's own, on the same hardware.
fn own_queue(device: &Device, properties: CommandQueueProperties) -> ocl::Result<Queue> {
    let id = ocl::Device::from(device.ocl_queue().unwrap().device().unwrap());
    let ocl::enums::DeviceInfoResult::Platform(platform) = id.info(core::DeviceInfo::Platform)?
    else {
        unreachable!()
    };
    let context = Context::builder().platform(ocl::Platform::new(platform)).devices(id).build()?;
    Queue::new(&context, id, Some(properties))
}

fn with_own_queue(test: impl Fn(&Queue, &Device)) {
    on_opencl(|device| {
        let queue = own_queue(device, CommandQueueProperties::empty()).unwrap();
        test(&queue, &Device::from_ocl_queue(&queue).unwrap().with_fallback(Fallback::Deny));
    });
}

fn buffer(queue: &Queue, values: &[u32]) -> Buffer<u32> {
    let builder = Buffer::builder().queue(queue.clone()).len(values.len());
    builder.copy_host_slice(values).build().unwrap()
}

fn contents(device: &Device, memory: &Mem, len: usize) -> Vec<u32> {
    let (queue, mut values) = (device.ocl_queue().unwrap(), vec![0; len]);
    let (none, no_event) = (None::<core::Event>, None::<&mut core::Event>);
    // SAFETY: the read blocks.
    unsafe { core::enqueue_read_buffer(&queue, memory, true, 0, &mut values, none, no_event) }
        .unwrap();
    values
}

fn overwrite(device: &Device, memory: &Mem, values: &[u32]) {
    let queue = device.ocl_queue().unwrap();
    let (none, no_event) = (None::<core::Event>, None::<&mut core::Event>);
    // SAFETY: the write blocks.
    unsafe { core::enqueue_write_buffer(&queue, memory, true, 0, values, none, no_event) }.unwrap();
}

fn references(memory: &Mem) -> u32 {
    match core::get_mem_object_info(memory, MemInfo::ReferenceCount).unwrap() {
        MemInfoResult::ReferenceCount(count) => count,
        other => panic!("{other}"),
    }
}

#[test]
fn a_buffer_comes_in_and_goes_out_without_a_copy() {
    with_own_queue(|queue, device| {
        let theirs = buffer(queue, &[1, 2, 3]);
        let values = CLVec::from_ocl_buffer(device, theirs.clone()).unwrap();
        let doubled = (&values * 2).into_ocl_mem().unwrap();
        assert_eq!(contents(device, &doubled, 3), [2, 4, 6]);
        // Another handle to an imported buffer may be left.
        assert_ne!(values.into_ocl_mem().unwrap().as_ptr(), theirs.as_ptr());
        let moved = device.counters();
        assert_eq!((moved.bytes_uploaded, moved.bytes_downloaded), (0, 0));
        let lesser = device.without_extension("cl_khr_fp64");
        assert_eq!(CLVec::<u32>::from_ocl_mem(&lesser, doubled, 2).unwrap().sum(), Ok(6));
    });
}

#[test]
fn a_collection_holds_one_reference() {
    with_own_queue(|queue, device| {
        let theirs = buffer(queue, &[1, 2, 3]);
        let before = references(&theirs);
        let values = CLVec::from_ocl_buffer(device, theirs.clone()).unwrap();
        let clone = values.clone();
        assert_eq!(references(&theirs), before + 1);
        drop((values, clone));
        assert_eq!(references(&theirs), before);
    });
}

#[test]
fn the_users_objects_may_be_dropped_first() {
    on_opencl(|device| {
        let queue = own_queue(device, CommandQueueProperties::empty()).unwrap();
        let adopted = Device::from_ocl_queue(&queue).unwrap().with_fallback(Fallback::Deny);
        assert_eq!(adopted.ocl_queue().unwrap().as_ptr(), queue.as_ptr());
        let values = CLVec::from_ocl_buffer(&adopted, buffer(&queue, &[4, 5])).unwrap();
        drop(queue);
        assert_eq!(values.map(|x| x * x).sum(), Ok(41));
        let again = Device::from_ocl_queue(&adopted.ocl_queue().unwrap()).unwrap();
        assert_eq!(again.counters(), adopted.counters());
    });
}

#[test]
fn an_imported_buffer_is_never_written() {
    with_own_queue(|queue, device| {
        let theirs = buffer(queue, &[1, 2, 3]);
        let mut values = CLVec::from_ocl_buffer(device, theirs.clone()).unwrap();
        let places = CLVec::from([1usize]).to_device(device);
        places.for_each(&mut values, cl!(|at, values| values[at] = 9)).unwrap();
        assert_eq!(values.to_vec().unwrap(), [1, 9, 3]);
        assert_eq!(contents(device, &theirs, 3), [1, 2, 3]);
    });
}

#[test]
fn an_exported_buffer_leaves_the_pool() {
    on_opencl(|device| {
        let exported = CLVec::range(0..1000u32).into_ocl_mem().unwrap();
        device.trim_pool();
        assert_eq!(device.counters().bytes_held, 0);
        for _ in 0..3 {
            CLVec::repeat_n(7u32, 1000).eval().unwrap();
        }
        assert_eq!(contents(device, &exported, 1000), Vec::from_iter(0..1000));
    });
}

#[test]
fn an_exported_buffer_is_shared_with_nothing() {
    on_opencl(|device| {
        let fresh = || CLVec::range(0..3u32).eval().unwrap();
        type Sharer = fn(&CLVec<u32>) -> CLVec<u32>;
        let sharers: [Sharer; 3] =
            [Clone::clone, |values| values + 0, |values| values.zip(values).unzip().0];
        for sharer in sharers {
            let values = fresh();
            let other = sharer(&values);
            overwrite(device, &values.into_ocl_mem().unwrap(), &[9, 9, 9]);
            assert_eq!(other.to_vec().unwrap(), [0, 1, 2]);
        }
        // Large enough for a device to read the host's memory in place.
        let on_the_host = CLVec::from(vec![1u32; 1 << 20]).into_ocl_mem().unwrap();
        assert_eq!(contents(device, &on_the_host, 1 << 20), vec![1; 1 << 20]);
    });
}

#[test]
fn flags_combine_and_contradictions_are_named() {
    on_opencl(|device| {
        let values = CLVec::from([5u32, 6]);
        let flags = MemFlags::READ_ONLY | MemFlags::HOST_READ_ONLY;
        let copy = values.to_ocl_mem(flags).unwrap();
        assert_eq!(contents(device, &copy, 2), [5, 6]);
        let reported = core::get_mem_object_info(&copy, MemInfo::Flags).unwrap();
        assert!(matches!(reported, MemInfoResult::Flags(set) if set.contains(flags)), "{reported}");

        let contradictions = [
            (MemFlags::READ_ONLY | MemFlags::WRITE_ONLY, "READ_ONLY and WRITE_ONLY"),
            (flags | MemFlags::HOST_NO_ACCESS, "HOST_READ_ONLY and HOST_NO_ACCESS"),
            (MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR, "USE_HOST_PTR and COPY_HOST_PTR"),
        ];
        for (flags, names) in contradictions {
            assert_says(values.to_ocl_mem(flags), &[names, "contradict"]);
        }
    });
}

#[test]
fn an_out_of_order_queue_is_refused() {
    on_opencl(|device| {
        let queue = own_queue(device, CommandQueueProperties::new().out_of_order()).unwrap();
        assert_says(Device::from_ocl_queue(&queue), &["out of order"]);
    });
}

#[test]
fn what_cannot_be_shared_is_refused() {
    with_own_queue(|queue, device| {
        let theirs = buffer(queue, &[1, 2, 3]);
        let import = |device, len| CLVec::<u32>::from_ocl_mem(device, Mem::clone(&theirs), len);
        let (other, host) = (Device::current().unwrap(), Device::host());
        assert_says(import(device, 4), &["16 bytes"]);
        assert_says(import(device, usize::MAX), &["bytes"]);
        assert_says(import(&other, 3), &["another context"]);
        assert_says(import(&host, 3), &["needs an OpenCL device"]);

        let write_only = CLVec::from([1u32]).to_device(device).to_ocl_mem(MemFlags::WRITE_ONLY);
        assert_says(CLVec::<u32>::from_ocl_mem(device, write_only.unwrap(), 1), &["WRITE_ONLY"]);
        assert_says(CLVec::<u32>::default().into_ocl_mem(), &["empty"]);
        assert_says(CLVec::from([0u32]).map(|x| 1 / x).into_ocl_mem(), &["zero"]);
    });
}

#[test]
fn a_dropped_device_gives_its_buffers_back() {
    on_opencl(|device| {
        let queue = own_queue(device, CommandQueueProperties::empty()).unwrap();
        let adopt = || Device::from_ocl_queue(&queue).unwrap().with_fallback(Fallback::Deny);
        let held = || adopt().counters().bytes_held;
        let totals = |device: &Device| {
            let ones = CLVec::repeat_n(1u32, 1 << 20).to_device(device);
            ones.inclusive_scan(|a, b| a + b).eval().unwrap()
        };
        let adopted = adopt();
        drop(totals(&adopted));
        assert!(held() >= 4 << 20);
        drop(adopted);
        assert_eq!(held(), 0);

        let outliving = totals(&adopt());
        assert_eq!(outliving.max(), Ok(Some(1 << 20)));
        drop(outliving);
        assert_eq!(held(), 0);
    });
}

#[test]
fn a_result_goes_into_the_callers_buffer() {
    with_own_queue(|queue, device| {
        let own = buffer(queue, &[9; 6]);
        let squares = CLVec::range(1..4u32).to_device(device).map(|x| x * x);
        assert_eq!(squares.copy_to_ocl_buffer(&own), Ok(3));
        assert_eq!(squares.skip(1).copy_to_ocl_mem(&own, 4), Ok(2));
        assert_eq!(squares.take(0).copy_to_ocl_buffer(&own), Ok(0));
        assert_says(squares.copy_to_ocl_mem(&own, 4), &["28 bytes"]);
        assert_says(squares.copy_to_ocl_mem(&own, usize::MAX), &["bytes"]);
        assert_says(squares.copy_to_ocl_buffer(&buffer(queue, &[0; 2])), &["12 bytes"]);
        assert_says(squares.map(|x| 1 / (x - 4)).copy_to_ocl_buffer(&own), &["by zero"]);
        assert_says(
            squares.to_device(&Device::host()).copy_to_ocl_buffer(&own),
            &["OpenCL device"],
        );
        assert_eq!(contents(device, &own, 6), [1, 4, 9, 9, 4, 9]);

        let same = CLVec::from_ocl_buffer(device, own.clone()).unwrap();
        assert_eq!(same.copy_to_ocl_buffer(&own), Ok(6));
        assert_eq!(same.rev().copy_to_ocl_buffer(&own), Ok(6));
        assert_eq!(contents(device, &own, 6), [9, 4, 9, 9, 4, 1]);
    });
}
