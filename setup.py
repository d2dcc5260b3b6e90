"""Compiles the Cython kernels. All metadata is in setup.cfg."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

RUNTIME = Path("runtime")
# Fused multiply-adds would round differently from one processor to the next.
FLAGS = [] if os.name == "nt" else ["-O3", "-g0", "-ffp-contract=off", "-fvisibility=hidden"]

extensions = [
    Extension(
        ".".join(source.relative_to(RUNTIME).with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[source.parent.as_posix()],
        depends=[header.as_posix() for header in source.parent.glob("*.h")],
        extra_compile_args=FLAGS,
    )
    for source in sorted(RUNTIME.rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        include_path=[str(RUNTIME)],
        compiler_directives={
            "language_level": 3,
            "binding": False,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
