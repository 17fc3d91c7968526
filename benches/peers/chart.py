"""Draws the README's chart from the benchmarks' tables.

python3 benches/peers/chart.py < docs/performance.md > docs/speed.svg
"""

import sys
from collections.abc import Iterable

from report import OURS

Table = dict[str, dict[str, str]]

GPU_ROWS = ("map_cos", "cos_sum", "scan_u32", "filter_50", "sort_u32")
GPU_PEERS = ("Thrust", "CUB", "Boost.Compute", "PyTorch")
HOST_ROWS = (
    "map_cos",
    "black_scholes",
    "saxpy",
    "filter_50",
    "sort_u32",
    "mandelbrot",
    "collatz",
    "sum_u32",
)
WIDTH, PANEL, LONGEST_BAR, LINE = 860, 440, 150, 15


def read_tables(lines: Iterable[str]) -> list[Table]:
    """Each Markdown table, as its cells by row and by column."""
    tables: list[Table] = []
    header: list[str] = []
    for line in lines:
        cells = [cell.strip() for cell in line.strip().split("|")[1:-1]]
        if not header and cells:
            tables.append({})
        header = (header or cells) if cells else []
        if cells and cells is not header:
            tables[-1][cells[0]] = dict(zip(header, cells, strict=False))
    return tables


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{content}</text>'


def panel(
    left: int, title: str, table: Table, rows: Iterable[str], peers: Iterable[str]
) -> list[str]:
    """A bar's length is its speed, against the fastest in its row."""
    shapes, y = [text(left, 24, title, 'font-weight="bold" font-size="13"')], 38
    for row in rows:
        times = {who: table[row][who] for who in (OURS, *peers) if table[row].get(who)}
        fastest = min(map(float, times.values()))
        shapes.append(text(left, y + 11, row, 'font-family="monospace"'))
        for who, time in times.items():
            length = LONGEST_BAR * fastest / float(time)
            colour = "#d9541e" if who == OURS else "#9aa5b1"
            shapes += [
                f'<rect x="{left + 100}" y="{y + 1}" width="{length:.0f}" height="12" fill="{colour}"/>',
                text(left + 105 + length, y + 11, f"{who}, {time} ms"),
            ]
            y += LINE
        y += 7
    return shapes


def main() -> None:
    tables = [table for table in read_tables(sys.stdin) if "map_cos" in table]
    gpu = next(table for table in tables if "Thrust" in table["map_cos"])
    host = next(table for table in tables if "rayon" in table["map_cos"])
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} 350"')
    print('  font-family="sans-serif" font-size="11" fill="#1f2933">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(*panel(12, "On an H200, 2^28 elements", gpu, GPU_ROWS, GPU_PEERS), sep="\n")
    print(
        *panel(PANEL, "With no GPU, on 16 cores, 2^24 elements", host, HOST_ROWS, ["rayon"]),
        sep="\n",
    )
    print(text(WIDTH - 12, 342, "Longer is faster.", 'text-anchor="end" font-style="italic"'))
    print("</svg>")


if __name__ == "__main__":
    main()
