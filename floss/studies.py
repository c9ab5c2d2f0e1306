"""notebooks/helpers/ and benchmarks/, under one name that imports from any working directory."""

from floss.bundled import bundled

__path__ = [str(bundled("notebooks/helpers")), str(bundled("benchmarks"))]
