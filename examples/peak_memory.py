"""Cuts the peak memory of a NumPy pipeline by freeing each array right after its last use."""

import tracemalloc

import numpy

import anabranch


def pipeline(size):
    samples = numpy.linspace(0.0, 100.0, size)
    signal = numpy.sin(samples)
    centred = signal - signal.mean()
    scaled = centred / centred.std()
    clipped = numpy.clip(scaled, -1.0, 1.0)
    squared = numpy.square(clipped)
    energy = numpy.cumsum(squared)
    loudness = numpy.log1p(energy)
    return float(loudness.mean())


def peaks(size=1_000_000):
    """The peak in bytes of each version. They all give the same result."""
    versions = {"CPython": pipeline}
    versions |= {name: anabranch.rebuild(pipeline, passes=name) for name in ["ssa", "release"]}
    found, results = {}, set()
    for name, function in versions.items():
        tracemalloc.start()
        results.add(function(size))
        _, found[name] = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert len(results) == 1
    return found


if __name__ == "__main__":
    for name, peak in peaks().items():
        print(f"{name:8} {peak / 1e6:3.0f} MB")
