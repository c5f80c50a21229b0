"""How the cost grows when a generated function gets ten times as large."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from measuring import ANABRANCH, ROOT, print_table, race

sys.path.insert(0, str(ROOT / "tests" / "helpers"))
import pass_shapes
import shapes
import stress_shapes

SIZES = (1_000, 10_000)
EVERY_PASS = "cleanup,single-latch,ssa,constants,hoist-constants,out-of-ssa,release"
JOBS = {
    "`check`": ["check", "--isolated"],
    "`cleanup,ssa`": ["verify", "--passes=cleanup,ssa"],
    "Every pass": ["verify", f"--passes={EVERY_PASS}"],
}

Shape = Callable[[int], Iterable[str]]


def growth(job: Sequence[str], files: Sequence[Path]) -> str:
    small, large = race([[ANABRANCH, *job, "--threads=1", file] for file in files], rounds=3)
    return f"{large.cpu * 1000:.0f} ms, {large.cpu / small.cpu:.1f}x, {large.memory:.0f} MiB"


def row(name: str, shape: Shape, folder: Path) -> list[str]:
    files = [folder / f"{name}_{size}.py" for size in SIZES]
    for file, size in zip(files, SIZES, strict=True):
        file.write_text("".join(f"{line}\n" for line in shape(size)), encoding="utf-8")
    return [f"`{name}`", *(growth(job, files) for job in JOBS.values())]


def main() -> None:
    print(f"CPU time at N = {SIZES[1]:,}, its growth from N = {SIZES[0]:,}, and peak memory\n")
    groups: list[Mapping[str, Shape]] = [
        shapes.SHAPES,
        stress_shapes.SHAPES | stress_shapes.WITH_FINDINGS,
        pass_shapes.SHAPES,
    ]
    with tempfile.TemporaryDirectory() as folder:
        for group in groups:
            print_table(["Shape", *JOBS], [row(*shape, Path(folder)) for shape in group.items()])


if __name__ == "__main__":
    main()
