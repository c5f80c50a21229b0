"""CPython's own regression tests as a judge of the front ends, the passes and the emitter."""
