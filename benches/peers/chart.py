"""Draws the README's chart from the benchmarks' tables.

python3 benches/peers/chart.py < docs/performance.md > docs/speed.svg
"""

import sys
from collections.abc import Iterable

from report import OURS

Table = dict[str, dict[str, str]]

Panel = tuple[str, tuple[str, ...], tuple[str, ...]]
"""A title, its rows, and the columns that they are compared with."""

PANELS: tuple[Panel, ...] = (
    (
        "Primitives on an H100",
        ("cos_sum", "scan_u32", "filter_50", "sort_u32", "matmul", "fft", "set_union"),
        ("Thrust", "CUB", "cuBLAS", "cuFFT"),
    ),
    (
        "Whole programs on an H100",
        ("train", "pagerank", "TPC-H 3", "text", "solver_1m"),
        ("PyTorch", "CUDA graph", "cuSPARSE", "rayon", "DuckDB"),
    ),
    (
        "With no GPU, on 16 cores",
        ("map_cos", "mandelbrot", "sort_u32", "life", "saxpy", "mean_by_key", "sieve"),
        ("rayon",),
    ),
)
PANEL_WIDTH, HEIGHT, LONGEST_BAR, LINE = 330, 320, 100, 15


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


def times_of(row: str, peers: tuple[str, ...], tables: list[Table]) -> dict[str, str]:
    """From the first table that has the row beside one of these peers."""
    rows = (table[row] for table in tables if row in table)
    cells = next(cells for cells in rows if any(map(cells.get, peers)))
    return {who: cells[who] for who in (OURS, *peers) if cells.get(who)}


def draw(panel: Panel, left: int, tables: list[Table]) -> list[str]:
    """A bar's length is its speed, against the fastest in its row."""
    title, rows, peers = panel
    shapes, y = [text(left, 24, title, 'font-weight="bold" font-size="13"')], 38
    for row in rows:
        times = times_of(row, peers, tables)
        fastest = min(map(float, times.values()))
        shapes.append(text(left, y + 11, row, 'font-family="monospace"'))
        for who, time in times.items():
            length = LONGEST_BAR * fastest / float(time)
            colour = "#d9541e" if who == OURS else "#9aa5b1"
            shapes += [
                f'<rect x="{left + 80}" y="{y + 1}" width="{length:.0f}" height="12" fill="{colour}"/>',
                text(left + 85 + length, y + 11, f"{who}, {time} ms"),
            ]
            y += LINE
        y += 7
    return shapes


def main() -> None:
    tables, width = read_tables(sys.stdin), PANEL_WIDTH * len(PANELS)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {HEIGHT}"')
    print('  font-family="sans-serif" font-size="11" fill="#1f2933">')
    print('<rect width="100%" height="100%" fill="white"/>')
    for number, panel in enumerate(PANELS):
        print(*draw(panel, 12 + number * PANEL_WIDTH, tables), sep="\n")
    caption = "Longer is faster. Times are warm. rayon and DuckDB run on the 16 cores."
    print(text(width - 12, HEIGHT - 8, caption, 'text-anchor="end" font-style="italic"'))
    print("</svg>")


if __name__ == "__main__":
    main()
