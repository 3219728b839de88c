"""Measures the machine's peak rate of fused multiply-adds. `python benchmarks/peak.py` prints it."""

import ctypes
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import llvmlite.binding as llvm
import numpy as np

TURNS = 4_000_000


def cores():
    return len(os.sched_getaffinity(0))


def vector_unit():
    """Bytes in the host's widest vector, and independent sums to keep: enough to hide latency, few enough to fit."""
    features = llvm.get_host_cpu_features()
    if features.get("avx512f"):
        return 64, 24
    if features.get("avx"):
        return 32, 12
    return (16, 24) if llvm.get_process_triple().startswith(("aarch64", "arm64")) else (16, 12)


def _source(dtype, lanes, sums):
    """`for _ in range(TURNS): each sum += a * b`, where memory holds the sums and then a and b."""
    vector = f"<{lanes} x {'float' if dtype.itemsize == 4 else 'double'}>"
    fma = f"@llvm.fmuladd.v{lanes}f{8 * dtype.itemsize}"
    lines = [f"declare {vector} {fma}({vector}, {vector}, {vector})", "define void @burn(ptr %memory) {", "entry:"]
    for i in range(sums + 2):
        lines += [f"%p{i} = getelementptr {vector}, ptr %memory, i64 {i}", f"%x{i} = load {vector}, ptr %p{i}, align 4"]
    lines += ["br label %loop", "loop:", "%turn = phi i64 [0, %entry], [%next, %loop]"]
    lines += [f"%s{i} = phi {vector} [%x{i}, %entry], [%t{i}, %loop]" for i in range(sums)]
    factors = f"{vector} %x{sums}, {vector} %x{sums + 1}"
    lines += [f"%t{i} = call {vector} {fma}({factors}, {vector} %s{i})" for i in range(sums)]
    lines += ["%next = add i64 %turn, 1", f"%more = icmp ult i64 %next, {TURNS}"]
    lines += ["br i1 %more, label %loop, label %done", "done:"]
    lines += [f"store {vector} %t{i}, ptr %p{i}, align 4" for i in range(sums)]
    return "\n".join([*lines, "ret void", "}"])


@cache
def gflops(dtype="float32", threads=None):
    """The best of ten tries, on every core unless `threads` is given."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    dtype, threads, (width, sums) = np.dtype(dtype), threads or cores(), vector_unit()
    lanes = width // dtype.itemsize
    host = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**host, jit=True)
    with llvm.create_mcjit_compiler(llvm.parse_assembly(_source(dtype, lanes, sums)), machine) as engine:
        engine.finalize_object()
        burn = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("burn"))
        seconds = []
        with ThreadPoolExecutor(threads) as pool:
            for _ in range(10):
                memory = np.ones((threads, sums + 2, lanes), dtype)
                start = time.perf_counter()
                list(pool.map(burn, [part.ctypes.data for part in memory]))
                seconds.append(time.perf_counter() - start)
                assert (memory[:, :sums] == 1 + TURNS).all(), "some of the multiply-adds did not happen"
    return 2 * threads * TURNS * sums * lanes / min(seconds) / 1e9


def describe():
    rates = f"{gflops():.0f} GFLOP/s in float32 and {gflops('float64'):.0f} in float64"
    return f"{llvm.get_host_cpu_name()}, {cores()} cores, {8 * vector_unit()[0]}-bit vectors: FMA peak {rates}"


if __name__ == "__main__":
    print(describe())
