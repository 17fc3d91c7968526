"""The vector and solver rows in PyTorch, with the arguments, timing and output of harness.hpp."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor

MOST_RUNS = 51
BUDGET_MILLISECONDS = 500
SAXPY_FACTOR = 2.5
SMALL_COUNT = 1000
SOLVER_ROUNDS = 200
ON_GPU = torch.cuda.is_available()


class MismatchError(Exception):
    """A timed result is wrong."""


def random_vector(count: int) -> Tensor:
    return torch.empty(count, device="cuda" if ON_GPU else "cpu").uniform_(0, 1000)


def median_milliseconds(work: Callable[[], object]) -> float:
    """The median wall time of `work`, which must wait for the device itself."""
    work()  # Untimed: the first run loads kernels and fills the allocator's cache.
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < BUDGET_MILLISECONDS:
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median_high(times)


def measure_map(
    write: Callable[[Tensor], object], element: Callable[..., Tensor], *inputs: Tensor
) -> float:
    """Times `write(out)`, and checks a sample of `out` against `element` in f64 on the host."""
    out = torch.full_like(inputs[0], float("nan"))

    def work() -> None:
        write(out)
        if ON_GPU:
            torch.cuda.synchronize()

    milliseconds = median_milliseconds(work)
    sample = [step * (len(out) - 1) // 999 for step in range(1000)]
    actual = out[sample].cpu().double()
    expected = element(*(vector[sample].cpu().double() for vector in inputs))
    if not torch.allclose(actual, expected, rtol=1e-6, atol=1e-5):
        raise MismatchError(f"an element is off by {(actual - expected).abs().max().item()}")
    return milliseconds


def measure_reduce(
    reduce: Callable[[], Tensor], term: Callable[..., Tensor], *inputs: Tensor
) -> float:
    """Times `reduce`, and checks it against the sum of `term` in f64."""
    results: list[float] = []
    milliseconds = median_milliseconds(lambda: results.append(reduce().item()))

    expected = tolerance = 0.0
    # In pieces, to spare the device gigabytes of f64 temporaries.
    for pieces in zip(*(vector.split(1 << 21) for vector in inputs), strict=True):
        terms = term(*(piece.double() for piece in pieces))
        expected += terms.sum().item()
        tolerance += 1e-4 * terms.abs().sum().item()
    if not abs(results[-1] - expected) <= tolerance:  # This way round, a NaN fails.
        raise MismatchError(f"the result is {results[-1]}, expected {expected} within {tolerance}")
    return milliseconds


def scaled_cos(x: Tensor, out: Tensor | None = None) -> Tensor:
    return torch.div(x, 100.0, out=out).cos_()


def measure_map_cos(count: int) -> float:
    x = random_vector(count)
    return measure_map(lambda out: scaled_cos(x, out), scaled_cos, x)


def measure_saxpy(count: int) -> float:
    x, y = random_vector(count), random_vector(count)
    return measure_map(
        lambda out: torch.add(y, x, alpha=SAXPY_FACTOR, out=out),
        lambda x, y: SAXPY_FACTOR * x + y,
        x,
        y,
    )


def measure_sum(count: int) -> float:
    x = random_vector(count)
    return measure_reduce(x.sum, lambda x: x, x)


def measure_cos_sum(count: int) -> float:
    x = random_vector(count)
    scratch = torch.empty_like(x)
    return measure_reduce(lambda: scaled_cos(x, scratch).sum(), scaled_cos, x)


def measure_dot(count: int) -> float:
    x, y = random_vector(count), random_vector(count)
    return measure_reduce(lambda: torch.dot(x, y), torch.mul, x, y)


def measure_small_sum(_count: int) -> float:
    x = random_vector(SMALL_COUNT)
    # One call, where `(x * x).sum()` would be two.
    return measure_reduce(lambda: torch.dot(x, x), torch.square, x)


def measure_filter_sum(count: int) -> float:
    x = random_vector(count)
    scratch = torch.empty_like(x)

    def reduce() -> Tensor:
        y = torch.mul(x, 0.5, out=scratch).add_(1.0)
        return y[y > 250.0].square_().sum()

    def term(x: Tensor) -> Tensor:
        y = x * 0.5 + 1.0
        return y * y * (y.float() > 250.0)  # In f32, to keep the same elements.

    return measure_reduce(reduce, term, x)


def solve(b: Tensor) -> Tensor:
    """Conjugate gradients on a Laplacian of one dimension, in place, and with no wait."""
    x, r, ap = torch.zeros_like(b), b.clone(), torch.empty_like(b)
    padded = torch.nn.functional.pad(b, (1, 1))
    left, p, right = padded[:-2], padded[1:-1], padded[2:]
    rr = torch.dot(r, r)
    for _ in range(SOLVER_ROUNDS):
        torch.add(left, right, out=ap).sub_(p, alpha=2)  # The product, negated.
        minus_alpha = rr / torch.dot(p, ap)
        x.addcmul_(p, minus_alpha, value=-1)
        r.addcmul_(ap, minus_alpha, value=-1)
        previous, rr = rr, torch.dot(r, r)
        torch.addcmul(r, p, rr / previous, out=p)
    return x


def measure_solver(count: int, as_graph: bool) -> float:
    b = random_vector(count) / 500 - 1
    results = [solve(b)]
    graph = torch.cuda.CUDAGraph() if as_graph else None
    if graph is not None:
        with torch.cuda.graph(graph):
            results[0] = solve(b)

    def work() -> None:
        if graph is None:
            results[0] = solve(b)
        else:
            graph.replay()
        if ON_GPU:
            torch.cuda.synchronize()

    milliseconds = median_milliseconds(work)
    # Rounding steers the solver a little, so what it minimises is compared.
    energy, expected = (torch.dot(x.double(), b.double()) for x in (results[0], solve(b.double())))
    if not (expected > 0 and abs(energy / expected - 1) < 0.01):
        raise MismatchError(f"the energy is {energy}, expected {expected}")
    return milliseconds


GRAPH_ROWS: dict[str, Callable[[int], float]] = {
    "solver_16k": lambda _: measure_solver(1 << 14, as_graph=True),
    "solver_1m": lambda _: measure_solver(1 << 20, as_graph=True),
}

ROWS: dict[str, Callable[[int], float]] = {
    "map_cos": measure_map_cos,
    "saxpy": measure_saxpy,
    "sum": measure_sum,
    "cos_sum": measure_cos_sum,
    "dot": measure_dot,
    "small_sum": measure_small_sum,
    "filter_sum": measure_filter_sum,
    "solver_16k": lambda _: measure_solver(1 << 14, as_graph=False),
    "solver_1m": lambda _: measure_solver(1 << 20, as_graph=False),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log2", type=int, choices=range(32), default=28, metavar="N")
    parser.add_argument("rows", nargs="*", metavar="ROW")
    arguments = parser.parse_intermixed_args()

    torch.manual_seed(1)
    device = torch.cuda.get_device_name() if ON_GPU else "CPU"
    status = 0
    cases = [("PyTorch", *each) for each in ROWS.items()]
    cases += [("CUDA graph", *each) for each in GRAPH_ROWS.items() if ON_GPU]
    for implementation, row, measure in cases:
        if arguments.rows and row not in arguments.rows:
            continue
        try:
            milliseconds = measure(1 << arguments.log2)
            print(f"{row}\t{implementation}\t{device}\t{milliseconds:.6f}", flush=True)
        except (MismatchError, RuntimeError) as error:
            print(f"{implementation}, {row}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
