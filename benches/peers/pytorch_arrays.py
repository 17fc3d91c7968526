"""The rows of arrays in PyTorch, which calls cuBLAS, cuFFT and cuSPARSE, timed as in pytorch.py."""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pytorch import MismatchError, median_milliseconds

Work = tuple[Callable[[], Tensor], Callable[[], Tensor]]
"""What is timed, and the same in f64."""

FULL_LOG2 = 28

STENCIL_SOURCE = """
extern "C" __global__ void laplacian(const float *__restrict__ u, float *out, int n) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const int z = blockIdx.z;
    const auto before = [n](int at) { return at == 0 ? n - 1 : at - 1; };
    const auto after = [n](int at) { return at == n - 1 ? 0 : at + 1; };
    const auto at = [u, n](int z, int y, int x) { return u[(z * n + y) * n + x]; };
    out[(z * n + y) * n + x] = at(before(z), y, x) + at(after(z), y, x) + at(z, before(y), x)
        + at(z, after(y), x) + at(z, y, before(x)) + at(z, y, after(x)) - 6.0f * at(z, y, x);
}
"""


def uniform(*shape: int) -> Tensor:
    return torch.empty(shape, device="cuda").uniform_(-1, 1)


def compiled(function: Callable[..., Tensor], *inputs: Tensor) -> Work:
    fast = torch.compile(function, dynamic=False)
    return lambda: fast(*inputs), lambda: function(*(each.double() for each in inputs))


def transpose() -> Work:
    return compiled(lambda x: x.t().contiguous(), uniform(8192, 8192))


def softmax() -> Work:
    return compiled(lambda x: torch.softmax(x, 1), uniform(16384, 4096))


def layer_norm() -> Work:
    def normed(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return torch.nn.functional.layer_norm(x, (4096,), gain, bias)

    return compiled(normed, uniform(16384, 4096), uniform(4096), uniform(4096))


def sums(width: int, axis: int) -> Work:
    x = uniform((1 << FULL_LOG2) // width, width)
    out = x.sum(axis)
    return lambda: torch.sum(x, axis, out=out), lambda: x.double().sum(axis)


def summed_area() -> Work:
    x = torch.randint(16, (8192, 8192), device="cuda", dtype=torch.int32)
    along, out = torch.empty_like(x), torch.empty_like(x)

    def work() -> Tensor:
        torch.cumsum(x, 1, dtype=torch.int32, out=along)
        return torch.cumsum(along, 0, dtype=torch.int32, out=out)

    return work, lambda: x.double().cumsum(1).cumsum(0)


def stencil_3d() -> Work:
    import cupy

    side, u = 512, uniform(512, 512, 512)
    out, kernel = (
        torch.empty_like(u),
        cupy.RawKernel(STENCIL_SOURCE, "laplacian", ("--fmad=false",)),
    )

    def work() -> Tensor:
        arguments = (u.data_ptr(), out.data_ptr(), cupy.int32(side))
        kernel((side // 128, side // 2, side), (128, 2, 1), arguments)
        return out

    def expected() -> Tensor:
        around = [u.roll(shift, axis) for axis in range(3) for shift in (1, -1)]
        return torch.stack(around).sum(0) - 6 * u.double()

    return work, expected


def sparse(rounds: int) -> Work:
    rows = 1 << 22
    lens = (6 * (1 - torch.rand(rows, device="cuda").double()) ** (-1 / 1.6)).clamp(max=1e5).int()
    offsets = torch.nn.functional.pad(lens.cumsum(0), (1, 0)).int()
    count = int(offsets[-1])
    columns = torch.randint(rows, (count,), device="cuda", dtype=torch.int32)
    weights, x = (uniform(count) + 1) / 16, (uniform(rows) + 1) / 2
    matrix = torch.sparse_csr_tensor(offsets, columns, weights, (rows, rows))
    ones = torch.ones_like(x)

    def work(matrix: Tensor, x: Tensor, ones: Tensor) -> Tensor:
        if rounds == 1:
            return torch.mv(matrix, x)
        for _ in range(rounds):
            x = torch.addmv(ones, matrix, x, beta=0.15, alpha=0.85)
        return x

    return partial(work, matrix, x, ones), lambda: work(matrix.double(), x.double(), ones.double())


def product(batches: int, rows: int, depth: int, columns: int, transposed: str = "") -> Work:
    a = uniform(batches, depth, rows).mT if transposed == "left" else uniform(batches, rows, depth)
    b = uniform(batches, depth, columns)
    b = b.mT.contiguous().mT if transposed == "right" else b
    a, b = a.squeeze(0), b.squeeze(0)
    out = a @ b
    return lambda: torch.matmul(a, b, out=out), lambda: a.double() @ b.double()


def matvec() -> Work:
    a, x, out = uniform(16384, 16384), uniform(16384), uniform(16384)
    return lambda: torch.mv(a, x, out=out), lambda: a.double() @ x.double()


def nearest_centre() -> Work:
    points, centres = uniform(1 << 20, 64), uniform(256, 64)
    # Rounding decides a few near ties otherwise.
    return (
        lambda: torch.cdist(points, centres).argmin(1),
        lambda: torch.cdist(points.double(), centres.double()).argmin(1).double(),
    )


def fourier(rows: int, columns: int, axes: tuple[int, ...]) -> Work:
    x = torch.complex(uniform(rows, columns), uniform(rows, columns))
    return (
        lambda: torch.view_as_real(torch.fft.fftn(x, dim=axes)),
        lambda: torch.view_as_real(torch.fft.fftn(x.cdouble(), dim=axes)),
    )


def train() -> Work:
    inputs, classes = uniform(4096, 784), torch.arange(4096, device="cuda") % 10
    untrained = [uniform(784, 512) / 16, uniform(512) * 0, uniform(512, 10) / 16, uniform(10) * 0]

    def steps(inputs: Tensor) -> Tensor:
        parameters = [each.to(inputs.dtype, copy=True).requires_grad_() for each in untrained]
        first, first_bias, second, second_bias = parameters
        descent = torch.optim.SGD(parameters, lr=0.05)
        for _ in range(20):
            scores = torch.addmm(
                second_bias, torch.addmm(first_bias, inputs, first).relu_(), second
            )
            loss = torch.nn.functional.cross_entropy(scores, classes)
            descent.zero_grad()
            torch.autograd.backward(loss)
            descent.step()
        return loss.detach()

    return lambda: steps(inputs), lambda: steps(inputs.double())


ROWS: dict[str, tuple[str, Callable[[], Work]]] = {
    "transpose": ("torch.compile", transpose),
    "softmax": ("torch.compile", softmax),
    "layer_norm": ("torch.compile", layer_norm),
    "sum_rows": ("PyTorch", partial(sums, 16384, 1)),
    "sum_rows_256": ("PyTorch", partial(sums, 256, 1)),
    "sum_rows_3": ("PyTorch", partial(sums, 3, 1)),
    "sum_columns": ("PyTorch", partial(sums, 16384, 0)),
    "sum_4_columns": ("PyTorch", partial(sums, 4, 0)),
    "summed_area": ("PyTorch", summed_area),
    "stencil_3d": ("CUDA", stencil_3d),
    "sparse_rows": ("cuSPARSE", partial(sparse, 1)),
    "pagerank": ("cuSPARSE", partial(sparse, 10)),
    "matmul": ("cuBLAS", partial(product, 1, 4096, 4096, 4096)),
    "matmul_odd": ("cuBLAS", partial(product, 1, 3001, 2999, 3003)),
    "matmul_left_t": ("cuBLAS", partial(product, 1, 4096, 4096, 4096, "left")),
    "matmul_right_t": ("cuBLAS", partial(product, 1, 4096, 4096, 4096, "right")),
    "matmul_tall": ("cuBLAS", partial(product, 1, 1 << 20, 64, 64)),
    "matmul_deep": ("cuBLAS", partial(product, 1, 64, 1 << 20, 64, "left")),
    "matmul_stacked": ("cuBLAS", partial(product, 1024, 64, 64, 64)),
    "matvec": ("cuBLAS", matvec),
    "nearest_centre": ("PyTorch", nearest_centre),
    "fft": ("cuFFT", partial(fourier, 1, 1 << 24, (1,))),
    "fft_2d": ("cuFFT", partial(fourier, 4096, 4096, (0, 1))),
    "fft_rows": ("cuFFT", partial(fourier, 16384, 1000, (1,))),
    "fft_prime": ("cuFFT", partial(fourier, 1024, 4099, (1,))),
    "train": ("PyTorch", train),
}


def measure(work: Callable[[], Tensor], exact: Callable[[], Tensor]) -> float:
    milliseconds = median_milliseconds(lambda: (work(), torch.cuda.synchronize()))
    expected = exact()
    error = (work().double() - expected).abs().mean() / expected.abs().mean()
    if not error < 1e-4:  # This way round, a NaN fails.
        raise MismatchError(f"the results are off by {error} of their size")
    return milliseconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log2", type=int, choices=range(32), default=FULL_LOG2, metavar="N")
    parser.add_argument("rows", nargs="*", metavar="ROW")
    arguments = parser.parse_intermixed_args()
    if arguments.log2 != FULL_LOG2 or not torch.cuda.is_available():
        print("Skipping the arrays' peers: they run on a GPU, at the full size", file=sys.stderr)
        return 0

    torch.manual_seed(1)
    torch.backends.cuda.matmul.allow_tf32 = False
    status = 0
    for row, (implementation, prepare) in ROWS.items():
        if arguments.rows and row not in arguments.rows:
            continue
        try:
            figures = f"{torch.cuda.get_device_name()}\t{measure(*prepare()):.6f}"
            print(f"{row}\t{implementation}\t{figures}", flush=True)
        except (ImportError, MismatchError, RuntimeError) as error:
            print(f"{implementation}, {row}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
