"""Reads the programs' lines, and lays them out side by side in Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

OURS = "cl-collections"
REFERENCES = (
    "Thrust",
    "CUB",
    "CUDA",
    "OpenCL",
    "CUDA graph",
    "cuBLAS",
    "cuFFT",
    "cuSPARSE",
    "torch.compile",
    "PyTorch",
)
"""A row's ratio is to the first of these that has the row."""


@dataclass(frozen=True)
class Timing:
    row: str
    implementation: str
    device: str
    milliseconds: float


def parse_timing(line: str) -> Timing | None:
    """Reads `row<TAB>implementation<TAB>device<TAB>milliseconds`; any other line gives None."""
    try:
        row, implementation, device, milliseconds = line.split("\t")
        return Timing(row, implementation, device, float(milliseconds))
    except ValueError:
        return None


def render(timings: Sequence[Timing]) -> str:
    """The devices, then the table. Rows and columns keep the order in which they first appear."""
    return "\n".join([*_device_lines(timings), "", *_aligned(_cells(timings))])


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _device_lines(timings: Sequence[Timing]) -> list[str]:
    lines = []
    for device in _distinct(timing.device for timing in timings):
        users = _distinct(timing.implementation for timing in timings if timing.device == device)
        lines.append(f"- {device}: {', '.join(users)}")
    return lines


def _cells(timings: Sequence[Timing]) -> list[list[str]]:
    columns = _distinct(timing.implementation for timing in timings)
    table = [["Median ms", *columns, "Ours / reference"]]
    for row in _distinct(timing.row for timing in timings):
        times = {each.implementation: each.milliseconds for each in timings if each.row == row}
        figures = [_figure(times[column]) if column in times else "" for column in columns]
        table.append([row, *figures, _ratio(times)])
    return table


def _figure(milliseconds: float) -> str:
    """Three significant digits, and no exponent for a slow row."""
    return f"{milliseconds:.0f}" if milliseconds >= 99.95 else f"{milliseconds:#.3g}"


def _ratio(times: dict[str, float]) -> str:
    reference = next((name for name in REFERENCES if name in times), None)
    if reference is None or OURS not in times:
        return ""
    return f"{times[OURS] / times[reference]:.2f} x {reference}"


def _aligned(table: list[list[str]]) -> list[str]:
    """Pads the cells, so that the table also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = []
    for name, *figures in [table[0], rule, *table[1:]]:
        padded = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        lines.append(f"| {' | '.join(padded)} |")
    return lines
