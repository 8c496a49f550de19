"""What the Python peers share: the workloads' inputs, the supplied draws, and the link to the benchmark."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

ACCRUAL = 0.25
ZERO_TENORS = np.array([0.25, 0.5, *range(1, 11)])
HAZARD_TENORS = np.array([1.0, 3.0, 5.0, 7.0, 10.0])
FIRST_KNOT, KNOT_SPACING, SPOTS, TIMES = 52.5, 5.0, 30, 36


def localvol_grid() -> NDArray[np.float64]:
    x = (FIRST_KNOT + KNOT_SPACING * np.arange(SPOTS)) / 100.0 - 1.0
    return np.asarray(0.15 - 0.1 * x + 0.12 * x * x + 0.0005 * np.arange(TIMES)[:, None])


DRAWS_PER_PATH = dict(asian=252, heston=200, lmm=40, cva=40, localvol=156, autocall=108)

INPUTS: dict[str, dict[str, ArrayLike]] = {
    "asian": dict(spot=100.0, strike=100.0, vol=0.2, rate=0.03, maturity=1.0),
    "heston": dict(spot=100.0, strike=100.0, rate=0.03, v0=0.04, kappa=1.5, theta=0.05, xi=0.5, rho=-0.7),
    "lmm": dict(forwards=0.045 + 0.0001 * np.arange(80), vols=0.22 - 0.001 * np.arange(79)),
    "cva": dict(
        zero_rates=0.025 + 0.001 * ZERO_TENORS,
        hazard_rates=0.015 + 0.001 * HAZARD_TENORS,
        fixed_rates=0.026 + 0.0005 * np.arange(20),
        mean_reversion=0.05,
        vol=0.01,
        recovery=0.4,
    ),
    "localvol": dict(spot=100.0, strike=110.0, barrier=150.0, smoothing=1.0, rate=0.02, vols=localvol_grid()),
    "autocall": dict(
        spots=[98.0, 51.0, 194.0],
        initial_fixings=[100.0, 50.0, 200.0],
        vols=[0.2, 0.25, 0.3],
        dividends=[0.01, 0.02, 0.015],
        correlations=[0.6, 0.5, 0.4],
        rate=0.03,
        coupon=2.5,
        call_barrier=1.0,
        coupon_barrier=0.8,
        knock_in_barrier=0.6,
    ),
}


def supplied_draws(paths: int, per_path: int) -> NDArray[np.float64]:
    """SplitMix64 with seed 2026 through the normal quantile (NormalDist uses AS 241), a row per path."""
    u64 = np.uint64
    x = u64(2026) + np.arange(1, paths * per_path + 1, dtype=u64) * u64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> u64(27))) * u64(0x94D049BB133111EB)
    u = (((x ^ (x >> u64(31))) >> u64(11)).astype(float) + 0.5) * 2.0**-53
    return np.fromiter(map(NormalDist().inv_cdf, u), float).reshape(paths, per_path)


def arguments() -> tuple[str, int]:
    """The workload's name and the number of paths."""
    match sys.argv[1:]:
        case [name, paths] if name in INPUTS and paths.isdigit():
            return name, int(paths)
    sys.exit(f"usage: {sys.argv[0]} {'|'.join(INPUTS)} PATHS   (`cargo bench -- peers` runs this)")


def seconds_of(call: Callable[[], object]) -> float:
    """The lower of elapsed and processor time, as the benchmark measures its own contenders."""
    cpu_start, start = time.process_time(), time.perf_counter()
    call()
    return min(time.perf_counter() - start, time.process_time() - cpu_start)


def as_json(name: str, value: Any, gradient: Mapping[str, Any]) -> dict[str, object]:
    """An answer with a number for each scalar input, and a flat list for each other one."""
    flat = {field: np.ravel(greek).tolist() for field, greek in gradient.items()}
    shaped = {field: greek if np.ndim(INPUTS[name][field]) else greek[0] for field, greek in flat.items()}
    return {"value": float(value), "gradient": shaped}


def serve(first_line: Mapping[str, object], run: Callable[[], object], paths: int) -> None:
    """Prints the first line, then times one run for each line of input."""
    print(json.dumps(first_line, allow_nan=False), flush=True)
    for _ in sys.stdin:
        print(seconds_of(run) / paths, flush=True)
