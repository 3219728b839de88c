"""The CPU back end: a graph becomes loop nests, each nest a native kernel, and the whole a table of calls.

In order: `storing` and `lowering` (nests), `fusion`, `schedule`, `layout`, `nests` (tiles and threads), `emit`
(LLVM IR), `jit`, `table` and `plan`. docs/architecture.md explains each stage.
"""
