"""Bayesian reasoning with exact answers: theory change, e-values and checking."""

from importlib import import_module

__version__ = "0.1.0"

_PACKAGES = ("exact", "entropy", "partitions", "models", "fbst", "checking")


def __getattr__(name: str) -> object:
    if name in ("batch", "belief", "plot"):
        return import_module(f"{__name__}.{name}")
    if name not in _PACKAGES and not name.startswith("_"):
        for package in _PACKAGES:
            try:
                module = import_module(f"{__name__}.{package}")
            except ImportError:
                continue
            if name in getattr(module, "__all__", ()):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
