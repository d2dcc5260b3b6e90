"""Compiles the Cython kernels. The metadata is in setup.cfg."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

RUNTIME = Path("runtime")
# Fused multiply-adds would round differently from one processor to the next.
FLAGS = (
    []
    if os.name == "nt"
    else ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math", "-fvisibility=hidden", "-fopenmp-simd"]
)
# For `scripts/test-with sanitizer`.
IS_CHECKED = bool(os.environ.get("LBJC_CHECK_MEMORY"))
CHECKS = ["-O1", "-g", "-fsanitize=address", "-fno-omit-frame-pointer"] if IS_CHECKED else []

# Cython's own support code goes here. Otherwise each kernel has a copy, which is more than half of all the C.
SUPPORT = "lbj._cython"
OPTIONS = {"extra_compile_args": FLAGS + CHECKS, "extra_link_args": CHECKS}

extensions = [Extension(SUPPORT, [], **OPTIONS)] + [
    Extension(
        ".".join(source.relative_to(RUNTIME).with_suffix("").parts),
        [source.as_posix()],
        include_dirs=["runtime/lbj"],
        # Cython finds the headers that a kernel names, but not those that they include.
        depends=[(RUNTIME / "lbj" / "_kernels" / name).as_posix() for name in ("dispatch.h", "sums.h", "chains.h")],
        **OPTIONS,
    )
    for source in sorted(RUNTIME.rglob("*.pyx"))
]

# Cython's workers may import this file again.
if __name__ == "__main__":
    setup(
        packages=[*find_packages("runtime"), *find_packages(include=["lbjc*"]), "lbjc_templates"],
        ext_modules=cythonize(
            extensions,
            build_dir="build/cython",
            nthreads=os.cpu_count(),
            shared_utility_qualified_name=SUPPORT,
            include_path=[str(RUNTIME)],
            compiler_directives={
                "language_level": 3,
                "binding": False,
                "boundscheck": IS_CHECKED,
                "wraparound": False,
                "initializedcheck": IS_CHECKED,
                "cdivision": True,
                "auto_pickle": False,
            },
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
