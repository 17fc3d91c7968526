"""Times cl-collections beside its peers, and prints one Markdown table."""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import PEERS, REPOSITORY, BuildError, Peer, UnavailableError
from report import OURS, Timing, parse_timing, render

IMPLEMENTATIONS = [OURS, *dict.fromkeys(name for peer in PEERS for name in peer.implementations)]
CARGO_BENCH = ["cargo", "bench", "--features", "arrow,fft", "--bench", "side_by_side", "--"]


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def parse_implementations(text: str) -> set[str]:
    known = {name.lower(): name for name in IMPLEMENTATIONS}
    try:
        return {known[name.strip().lower()] for name in text.split(",")}
    except KeyError as unknown:
        message = f"{unknown} is not one of {', '.join(IMPLEMENTATIONS)}"
        raise argparse.ArgumentTypeError(message) from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="compare", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the rows to time (default: all)")
    parser.add_argument(
        "--log2",
        type=int,
        choices=range(32),
        default=28,
        metavar="N",
        help="vectors have 2^N elements (default: 28)",
    )
    parser.add_argument(
        "--only",
        type=parse_implementations,
        default=set(IMPLEMENTATIONS),
        metavar="IMPLEMENTATIONS",
        help=f"a comma-separated choice of {', '.join(IMPLEMENTATIONS)}",
    )
    parser.add_argument(
        "--ours",
        type=lambda path: Path(path).resolve(),
        metavar="PATH",
        help="a prebuilt side_by_side benchmark to run in place of `cargo bench`",
    )
    parser.add_argument(
        "--build-only",
        action="store_true",
        help="build the peers into target/peers and run nothing (with no GPU at hand, name one in "
        "the environment, as in CUDA_ARCH=sm_90)",
    )
    arguments = parser.parse_intermixed_args()

    if arguments.build_only:
        return arguments

    # Found out now, not after the peers have been built.
    if arguments.ours is not None and shutil.which(arguments.ours) is None:
        parser.error(f"{arguments.ours} is not an executable file")
    if OURS in arguments.only and arguments.ours is None and shutil.which("cargo") is None:
        parser.error("cargo is not installed: give a prebuilt benchmark with --ours")
    return arguments


def prepare_peers(peers: list[Peer], failures: list[str]) -> dict[str, list[str]]:
    """Builds the peers in parallel, and returns the command of each one that can run."""
    with ThreadPoolExecutor() as pool:
        builds = {peer.source: pool.submit(peer.prepare) for peer in peers}
    commands = {}
    for source, build in builds.items():
        try:
            commands[source] = build.result()
        except UnavailableError as reason:
            note(f"Skipping {source}: {reason}")
        except BuildError as log:
            note(str(log))
            failures.append(f"{source} did not build")
    return commands


def run_program(name: str, command: list[str], failures: list[str]) -> list[Timing]:
    """Returns what the program timed, even if it then failed: every printed row was checked."""
    note(f"Running {name}")
    # A silent fall back to the host would pass for a time on the device.
    environment = {**os.environ, "CLVEC_FALLBACK": "deny"}
    run = subprocess.run(
        command, cwd=REPOSITORY, env=environment, stdout=subprocess.PIPE, text=True, check=False
    )
    if run.returncode != 0:
        failures.append(f"{name} exited with status {run.returncode}")
    timings = []
    for line in run.stdout.splitlines():
        if timing := parse_timing(line):
            timings.append(timing)
        elif line.strip():
            note(line)
    return timings


def exit_status(failures: list[str]) -> int:
    for failure in failures:
        note(f"error: {failure}")
    return 1 if failures else 0


def main() -> int:
    arguments = parse_arguments()
    failures: list[str] = []

    peers = [peer for peer in PEERS if arguments.only.intersection(peer.implementations)]
    peer_commands = prepare_peers(peers, failures)
    if arguments.build_only:
        return exit_status(failures)

    # Ours comes first, and so sets the order of the rows.
    commands = {}
    if OURS in arguments.only:
        commands[OURS] = [str(arguments.ours)] if arguments.ours else CARGO_BENCH
    commands |= peer_commands

    selection = ["--log2", str(arguments.log2), *arguments.rows]
    left_out = set(IMPLEMENTATIONS) - arguments.only
    timings = [
        timing
        for name, command in commands.items()
        for timing in run_program(name, command + selection, failures)
        if timing.implementation not in left_out
    ]

    if timings:
        print(f"Vectors of 2^{arguments.log2} elements.\n\n{render(timings)}", flush=True)
        timed_rows = {timing.row for timing in timings}
        failures += [f"nothing timed {row}" for row in arguments.rows if row not in timed_rows]
    else:
        failures.append("nothing was timed")
    return exit_status(failures)
