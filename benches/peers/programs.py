"""The peer programs, and how each is built. A new peer is one more entry in `PEERS`."""

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
REPOSITORY = SOURCES.parent.parent
BINARIES = REPOSITORY / "target" / "peers"
CUDA_HOME = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
CUDA_ARCH = os.environ.get("CUDA_ARCH") or "native"
COMMON_FLAGS = ("-O3", "-std=c++17", "-Xlinker", "-s")
"""Binaries are stripped, which makes them cheaper to copy to another machine."""


class UnavailableError(Exception):
    """This machine lacks a peer's compiler or library."""


class BuildError(Exception):
    """A peer does not compile, though all that it needs is installed."""


@dataclass(frozen=True)
class CompiledPeer:
    source: str
    implementations: tuple[str, ...]
    compiler: str
    flags: tuple[str, ...]
    headers: tuple[str, ...] = ()
    """Headers whose absence means that the peer's library is not installed."""

    def prepare(self) -> list[str]:
        """Builds the program unless it is up to date, and returns the command that runs it."""
        source = SOURCES / self.source
        binary = BINARIES / source.stem
        stamp = binary.with_suffix(".stamp")
        fingerprint = _fingerprint([self.compiler, *COMMON_FLAGS, *self.flags], source)
        if binary.exists() and stamp.exists() and stamp.read_text() == fingerprint:
            return [str(binary)]

        command = self._compile_command(source, binary)
        BINARIES.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        build = subprocess.run(command, capture_output=True, text=True, check=False)
        if build.returncode != 0:
            self._require_libraries()
            raise BuildError(build.stdout + build.stderr)
        # nvcc only warns, and its guess would later pass for a build tuned to the real GPU.
        if "Cannot find valid GPU" in build.stdout + build.stderr:
            raise UnavailableError("there is no GPU to build for, and CUDA_ARCH names none")
        stamp.write_text(fingerprint)
        return [str(binary)]

    def _compile_command(self, source: Path, binary: Path) -> list[str]:
        compiler = shutil.which(self.compiler) or shutil.which(
            self.compiler, path=CUDA_HOME / "bin"
        )
        if compiler is None:
            raise UnavailableError(f"{self.compiler} is not installed")
        return [compiler, *COMMON_FLAGS, str(source), "-o", str(binary), *self.flags]

    def _require_libraries(self) -> None:
        """Tells a missing library from a mistake in the peer, by building an empty program."""
        probe = BINARIES / f"probe_{self.source}"
        includes = "".join(f"#include <{header}>\n" for header in self.headers)
        probe.write_text(includes + "int main() {}\n")
        command = self._compile_command(probe, probe.with_suffix(""))
        build = subprocess.run(command, capture_output=True, text=True, check=False)
        if build.returncode != 0:
            lines = build.stderr.splitlines() or [f"{self.compiler} cannot build any program"]
            causes = (line for line in lines if "error" in line or "cannot find" in line)
            raise UnavailableError(next(causes, lines[0]).removeprefix(f"{probe}:"))


@dataclass(frozen=True)
class PythonPeer:
    source: str
    implementations: tuple[str, ...]
    module: str

    def prepare(self) -> list[str]:
        """Returns the command that runs the program."""
        if importlib.util.find_spec(self.module) is None:
            raise UnavailableError(f"{self.module} is not installed for {sys.executable}")
        return [sys.executable, str(SOURCES / self.source)]


Peer = CompiledPeer | PythonPeer


def _with_included_headers(source: Path) -> set[Path]:
    """`source` and the headers of ours that it includes, directly or not."""
    found: set[Path] = set()
    pending = [source]
    while pending:
        path = pending.pop()
        # A missing header is left for the compiler to report.
        if path not in found and path.exists():
            found.add(path)
            names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', path.read_text(), re.MULTILINE)
            pending += [path.parent / name for name in names]
    return found


def _fingerprint(options: list[str], source: Path) -> str:
    """Goes by contents, since copying a checkout elsewhere changes its paths and file times."""
    digest = hashlib.sha256("\0".join(options).replace(str(CUDA_HOME), "$CUDA_HOME").encode())
    for path in sorted(_with_included_headers(source)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _opencl_flags() -> tuple[str, ...]:
    """Prefers CUDA's OpenCL loader, because the system's may not see NVIDIA's platform."""
    toolkit = CUDA_HOME / "targets" / "x86_64-linux"
    libraries = toolkit / "lib"
    if not (libraries / "libOpenCL.so.1").exists():
        return ("-lOpenCL",)
    return (
        f"-idirafter{toolkit / 'include'}",
        f"-L{libraries}",
        "-l:libOpenCL.so.1",
        # Both loaders have one name, so the choice must hold at run time too.
        f"-Wl,--disable-new-dtags,-rpath,{libraries}",
    )


_RUST_ROUNDING = (
    "--fmad=false",
    "--prec-div=true",
    "--prec-sqrt=true",
    "--ftz=false",
    "-Xcompiler=-ffp-contract=off",
)


def _cuda_library_peer(source: str, *implementations: str) -> CompiledPeer:
    flags = (f"-arch={CUDA_ARCH}",)
    return CompiledPeer(source, implementations, "nvcc", flags, ("thrust/version.h",))


def _opencl_peer(source: str, implementation: str) -> CompiledPeer:
    flags = ("-pthread", *_opencl_flags())
    return CompiledPeer(source, (implementation,), "g++", flags, ("boost/compute/cl.hpp",))


PEERS: tuple[Peer, ...] = (
    _cuda_library_peer("thrust.cu", "Thrust", "CUB"),
    _cuda_library_peer("cub_streaming.cu", "CUB"),
    _cuda_library_peer("cub_sort.cu", "CUB"),
    _cuda_library_peer("thrust_pipelines.cu", "Thrust"),
    _cuda_library_peer("merges.cu", "CUB", "Thrust"),
    _cuda_library_peer("hash_tables.cu", "CUDA"),
    CompiledPeer("kernels.cu", ("CUDA",), "nvcc", (f"-arch={CUDA_ARCH}", *_RUST_ROUNDING)),
    _opencl_peer("boost_compute.cpp", "Boost.Compute"),
    _opencl_peer("opencl_transfers.cpp", "OpenCL"),
    PythonPeer("pytorch.py", ("PyTorch", "CUDA graph"), "torch"),
    PythonPeer(
        "pytorch_arrays.py",
        ("PyTorch", "torch.compile", "cuBLAS", "cuFFT", "cuSPARSE", "CUDA"),
        "torch",
    ),
)
