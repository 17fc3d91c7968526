use cl_collections::kernel::{Call, Kernel, Source};
use cl_collections::{Error, Result, prelude::*};

use crate::common::assert_says;
use crate::on_opencl;

const KERNELS: &str = "
kernel void axpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}

kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void reverse_groups(global uint *values, local uint *tile) {
    tile[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = tile[3 - get_local_id(0)];
}

kernel void fields(global const uchar *keep, global const float4 *rows, float4 weights, global float *out) {
    size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[at] = keep[at] ? dot(rows[at], weights) : -1.0f;
}";

fn kernel(device: &Device, name: &str) -> Kernel {
    Source::new("kernels.cl", KERNELS).build(device).unwrap().kernel(name).unwrap()
}

fn launch<const N: usize>(call: Call, items: [usize; N]) -> Result<()> {
    // SAFETY: each test gives as many elements as work-items, or a launch that is refused.
    unsafe { call.launch(items) }
}

#[test]
fn a_kernel_runs_between_lazy_steps() {
    on_opencl(|device| {
        // The larger is read in place by a device that shares the host's memory.
        for len in [1, 1000, 300_000] {
            let plain = Vec::from_iter((0..len).map(|i| (i % 100) as f32));
            let (x, mut y) = (CLVec::from(&plain), CLVec::from(&plain).map(|y| y + 1.0));
            let before = y.clone();
            launch(kernel(device, "axpy").call().value(2f32).read(&x).write(&mut y), [len])
                .unwrap();
            let each = |f: fn(f32) -> f32| Vec::from_iter(plain.iter().copied().map(f));
            assert!((&y - 1.0).to_vec().unwrap() == each(|x| 3.0 * x));
            assert!(before.to_vec().unwrap() == each(|x| x + 1.0));
        }
    });
}

#[test]
fn a_clone_that_is_read_is_not_what_is_written() {
    on_opencl(|device| {
        let x = CLVec::range(0..3u8).map(cl!(|i| i as f32)).eval().unwrap();
        let mut y = x.clone();
        for _ in 0..2 {
            launch(kernel(device, "axpy").call().value(1f32).read(&x).write(&mut y), [3]).unwrap();
        }
        assert_eq!((x.sum(), y.sum()), (Ok(3.0), Ok(9.0)));
    });
}

#[test]
fn local_memory_and_a_required_group() {
    on_opencl(|device| {
        let (reverse, mut values) = (kernel(device, "reverse_groups"), CLVec::range(0..8u32));
        assert_eq!(reverse.required_group(), Some([4, 1, 1]));
        launch(reverse.call().write(&mut values).local::<u32>(4), [8]).unwrap();
        assert_eq!(values.to_vec().unwrap(), [3, 2, 1, 0, 7, 6, 5, 4]);

        let mut refused = |local, group, items| {
            launch(reverse.call().write(&mut values).local::<u32>(local).group([group]), [items])
        };
        assert_says(refused(4, 4, 6), &["do not divide"]);
        assert_says(refused(4, 0, 8), &["do not divide"]);
        assert_says(refused(4, 2, 8), &["requires [4, 1, 1]"]);
        assert_says(refused(usize::MAX, 4, 8), &["local memory"]);
        assert_eq!(refused(4, 4, 0), Ok(()));
        assert_eq!(values.get(0), Ok(Some(3)));
    });
}

#[test]
fn a_tuple_is_a_pointer_for_each_field() {
    on_opencl(|device| {
        let rows = CLVec::from_iter((0..6).map(|i| (i != 4, [i as f32, 1.0, 0.0, 0.0])));
        let (fields, mut out) = (kernel(device, "fields"), CLVec::repeat_n(0f32, 6));
        let call = fields.call().read(&rows).value([10f32, 1.0, 0.0, 0.0]).write(&mut out);
        launch(call, [3, 2]).unwrap();
        assert_eq!(out.to_vec().unwrap(), [1.0, 11.0, 21.0, 31.0, -1.0, 51.0]);
    });
}

#[test]
fn arguments_that_do_not_fit_change_nothing() {
    on_opencl(|device| {
        let axpy = kernel(device, "axpy");
        let (x, mut y) = (CLVec::from([1f32]), CLVec::from([2f32]));
        let refused = |call: Call, parts: &[&str]| assert_says(launch(call, [1]), parts);
        let a = || axpy.call().value(1f32);
        refused(a().read(&x), &["has 3 parameters, and is given 2"]);
        refused(axpy.call().value(1f64).read(&x).write(&mut y), &["float a", "given double"]);
        refused(axpy.call().read(&x).read(&x).write(&mut y), &["float a", "takes a value"]);
        refused(a().read(&CLVec::from([1i32])).write(&mut y), &["float* x", "given int"]);
        refused(a().local::<f32>(1).write(&mut y), &["float* x", "takes a collection"]);
        refused(a().read(&x).read(&y), &["float* y", "may change"]);
        assert_eq!((y.to_vec().unwrap(), device.counters().launches), (vec![2.0], 0));
    });
}

#[test]
fn a_fault_in_an_argument_stops_the_launch() {
    on_opencl(|device| {
        let (x, mut y) = (CLVec::from([0]).map(cl!(|i| (1 / i) as f32)), CLVec::from([2f32]));
        let launched =
            launch(kernel(device, "axpy").call().value(1f32).read(&x).write(&mut y), [1]);
        assert!(matches!(launched, Err(Error::Fault { .. })), "{launched:?}");
        assert_eq!(y.to_vec().unwrap(), [2.0]);
    });
}

#[test]
fn threads_share_a_kernel() {
    on_opencl(|device| {
        let (axpy, x) = (kernel(device, "axpy"), CLVec::from([1f32; 64]));
        let accumulate = |a: f32| {
            let mut y = CLVec::from([0f32; 64]);
            for _ in 0..50 {
                launch(axpy.call().value(a).read(&x).write(&mut y), [64]).unwrap();
            }
            assert_eq!(y.to_vec().unwrap(), [50.0 * a; 64]);
        };
        std::thread::scope(|scope| {
            for a in 0..8 {
                scope.spawn(move || accumulate(a as f32));
            }
        });
    });
}

#[test]
fn a_group_of_the_devices_largest_size_runs() {
    let text = "kernel void number(global int *out) { out[get_global_id(1) * 32 + get_global_id(0)] = get_local_id(1); }";
    for device in crate::common::opencl_devices()
        .into_iter()
        .filter(|it| it.info().is_some_and(|it| it.largest_group >= 1024))
    {
        let kernel =
            Source::new("number.cl", text).build(device).unwrap().kernel("number").unwrap();
        let mut out = CLVec::repeat_n(0, 1024);
        // SAFETY: each work-item has an element.
        unsafe { kernel.call().write(&mut out).group([32, 32]).launch([32, 32]) }.unwrap();
        assert_eq!(out.to_vec(), Ok(Vec::from_iter((0..1024).map(|it| it / 32))));
    }
}
