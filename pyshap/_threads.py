"""How many threads a call may use."""

import os
from numbers import Integral


def usable_cpus() -> int:
    """Count the CPUs that this process may use.

    Dask, Spark and joblib workers announce their share of the machine in ``OMP_NUM_THREADS``.
    """
    affinity = getattr(os, "sched_getaffinity", None)
    cpus = len(affinity(0)) if affinity else os.cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpus, int(share)) if share.isdecimal() and int(share) > 0 else cpus


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None or -1 is every usable CPU, -2 all but one, and so on."""
    if n_jobs is None:
        return usable_cpus()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for all CPUs.")
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cpus() + 1 + int(n_jobs))
