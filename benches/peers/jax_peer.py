"""The six workloads in JAX, each in the form that measured fastest. `cargo bench -- peers` runs this.

Each payoff takes the inputs `m` and one path's draws `z`. Paths run in batches under vmap, and a scan
adds up the batches, which bounds what the reverse pass stores. Batch sizes were tuned per workload.
"""

import os
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512")

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import common
from common import ACCRUAL, FIRST_KNOT, HAZARD_TENORS, KNOT_SPACING, SPOTS, TIMES, ZERO_TENORS

jax.config.update("jax_enable_x64", True)

State = tuple[Any, ...]
Fields = dict[str, Array]

# The reverse pass redoes a step instead of storing its intermediates. Used where it measured faster.
recompute = partial(jax.checkpoint, prevent_cse=False)


def asian(m: SimpleNamespace, z: Array) -> Array:
    dt = m.maturity / len(z)
    _, walk = lax.scan(lambda w, z: (w + z, w + z), 0.0, z)  # a running sum, outside the reverse pass
    logs = (m.rate - 0.5 * m.vol**2) * dt * np.arange(1, len(z) + 1) + m.vol * jnp.sqrt(dt) * walk
    return jnp.exp(-m.rate * m.maturity) * jnp.maximum(m.spot * jnp.exp(logs).mean() - m.strike, 0.0)


def heston(m: SimpleNamespace, z: Array) -> Array:
    z = z.reshape(-1, 2)
    dt = 1.0 / len(z)
    z_var = m.rho * z[:, 0] + jnp.sqrt(1.0 - m.rho**2) * z[:, 1]

    @recompute
    def step(state: State, shocks: State) -> tuple[State, None]:
        log_s, v = state
        v_plus = jnp.where(v > 0.0, v, 0.0)  # `where`, unlike `maximum`, discards the infinite slope of sqrt
        stdev = jnp.sqrt(v_plus) * np.sqrt(dt)
        log_s += (m.rate - 0.5 * v_plus) * dt + stdev * shocks[0]
        v += m.kappa * (m.theta - v_plus) * dt + m.xi * stdev * shocks[1]
        return (log_s, v), None

    (log_s, _), _ = lax.scan(step, (jnp.log(m.spot), m.v0), (z[:, 0], z_var))
    return jnp.exp(-m.rate) * jnp.maximum(jnp.exp(log_s) - m.strike, 0.0)


def lmm(m: SimpleNamespace, z: Array) -> Array:
    def step(state: State, dw: Array) -> tuple[State, None]:
        rates, numeraire = state
        numeraire *= 1.0 + ACCRUAL * rates[0]
        rates = rates[1:]
        n, accrued = len(rates), ACCRUAL * rates
        bond_vol = np.tri(n) @ (m.vols[:n] * accrued / (1.0 + accrued))  # faster here than cumsum
        rates *= jnp.exp(m.vols[:n] * ((bond_vol - 0.5 * m.vols[:n]) * ACCRUAL + dw))
        return (jnp.append(rates, 0.0), numeraire), None

    rates, numeraire = m.forwards, 1.0
    for dws in np.sqrt(ACCRUAL) * z.reshape(4, -1):  # a scan needs a fixed shape: drop the padding in stages
        (rates, numeraire), _ = lax.scan(step, (rates, numeraire), dws)
        rates = rates[: -len(dws)]
    bonds = jnp.cumprod(1.0 / (1.0 + ACCRUAL * rates))
    annuities = ACCRUAL * jnp.cumsum(bonds)
    ends, strikes = np.array([4, 8, 20, 28, 40]) - 1, np.array([[0.045], [0.05], [0.055]])
    return 100.0 * jnp.maximum(1.0 - bonds[ends] - strikes * annuities[ends], 0.0).sum() / numeraire


def cva(m: SimpleNamespace, z: Array) -> Array:
    a, dt, k = m.mean_reversion, ACCRUAL, np.arange(len(z) + 1)
    t = k * dt
    discount = jnp.exp(-jnp.interp(t, ZERO_TENORS, m.zero_rates) * t)
    survival = jnp.exp(-jnp.interp(t, HAZARD_TENORS, m.hazard_rates) * t)
    loading = (1.0 - jnp.exp(-a * t)) / a
    y = m.vol**2 * (1.0 - jnp.exp(-2.0 * a * t)) / (2.0 * a)

    # The swaps net to one cash flow per date, plus the notional of those still alive.
    j = np.arange(len(m.fixed_rates))
    notional, end = (100.0 + 10.0 * j) * np.where(j % 3 == 2, -1, 1), 2 * (j + 1)
    flows = (k[:, None] == end) @ notional + dt * (k[:, None] <= end) @ (notional * m.fixed_rates)
    outstanding = (k[:, None] < end) @ notional
    lag = np.maximum(k - k[:, None], 0)  # [exposure date, payment date]
    b = loading[lag]
    weights = (lag > 0) * flows * discount / discount[:, None] * jnp.exp(-0.5 * b * b * y[:, None])

    def step(state: State, date: State) -> tuple[State, None]:
        x, integral, loss = state
        shock, b, weights, outstanding, default_weight = date
        integral += x * dt
        x = x * jnp.exp(-a * dt) + shock
        value = outstanding - (weights * jnp.exp(-b * x)).sum()
        return (x, integral, loss + default_weight * jnp.exp(-integral) * jnp.where(value > 0.0, value, 0.0)), None

    shocks = y[:-1] * loading[1] + jnp.sqrt(y[1]) * z
    dates = (shocks, b[1:], weights[1:], outstanding[1:], -discount[1:] * jnp.diff(survival))
    (_, _, loss), _ = lax.scan(step, (0.0, 0.0, 0.0), dates)
    return (1.0 - m.recovery) * loss


def locate(x: Array, knots: int) -> tuple[Array, Array]:
    x = jnp.clip(x, 0.0, knots - 1.0)
    cell = jnp.minimum(x.astype(jnp.int32), knots - 2)
    return cell, x - cell


def localvol(m: SimpleNamespace, z: Array) -> Array:
    dt = 3.0 / len(z)
    grid = m.vols
    j, u = locate(12.0 * np.arange(len(z)) * dt - 1.0, TIMES)
    smiles = grid[j] + u[:, None] * (grid[j + 1] - grid[j])  # one per step, shared by all paths

    @recompute
    def step(state: State, now: State) -> tuple[State, None]:
        (s, alive), (smile, z) = state, now
        i, w = locate((s - FIRST_KNOT) / KNOT_SPACING, SPOTS)
        below, above = (smile.at[n].get(mode="promise_in_bounds") for n in (i, i + 1))
        vol = below + w * (above - below)
        s *= jnp.exp((m.rate - 0.5 * vol**2) * dt + vol * np.sqrt(dt) * z)
        return (s, alive * jnp.clip((m.barrier + m.smoothing - s) / (2.0 * m.smoothing), 0.0, 1.0)), None

    (s, alive), _ = lax.scan(step, (m.spot, 1.0), (smiles, z))
    return jnp.exp(-m.rate * 3.0) * alive * jnp.maximum(s - m.strike, 0.0)


def autocall(m: SimpleNamespace, z: Array) -> Array:
    dt, z = 1.0 / 12.0, z.reshape(-1, 3, 3)  # [quarter, month, asset]
    r01, r02, r12 = m.correlations
    factor = jnp.linalg.cholesky(jnp.array([[1.0, r01, r02], [r01, 1.0, r12], [r02, r12, 1.0]]))
    drift, diffusion = (m.rate - m.dividends - 0.5 * m.vols**2) * dt, m.vols[:, None] * np.sqrt(dt) * factor
    discounts = jnp.exp(-m.rate * 0.25 * np.arange(1, len(z) + 1))

    def quarter(state: State, now: State) -> tuple[State, None]:
        (logs, value, owed, live, knocked_in, _), (z, discount) = state, now
        for month in z:
            logs = [logs[a] + drift[a] + sum(diffusion[a, b] * month[b] for b in range(a + 1)) for a in range(3)]
            worst = jnp.exp(jnp.minimum(jnp.minimum(logs[0], logs[1]), logs[2]))
            knocked_in |= worst < m.knock_in_barrier
        owed += m.coupon
        pays, calls = live & (worst >= m.coupon_barrier), live & (worst >= m.call_barrier)
        value += discount * (jnp.where(pays, owed, 0.0) + jnp.where(calls, 100.0, 0.0))
        return (logs, value, jnp.where(pays, 0.0, owed), live & ~calls, knocked_in, worst), None

    start = (list(jnp.log(m.spots / m.initial_fixings)), 0.0, 0.0, True, False, 1.0)
    (_, value, _, live, knocked_in, worst), _ = lax.scan(quarter, start, (z, discounts))
    redemption = 100.0 * jnp.where(knocked_in, jnp.minimum(worst, 1.0), 1.0)
    return value + jnp.where(live, discounts[-1] * redemption, 0.0)


# Each payoff, with its paths per batch.
PAYOFFS: dict[str, tuple[Callable[[SimpleNamespace, Array], Array], int]] = {
    "asian": (asian, 256),
    "heston": (heston, 512),
    "lmm": (lmm, 64),
    "cva": (cva, 64),
    "localvol": (localvol, 1024),
    "autocall": (autocall, 256),
}


def main(name: str, paths: int) -> None:
    (payoff, batch), per_path = PAYOFFS[name], common.DRAWS_PER_PATH[name]

    def batch_total(m: Fields, z: Array) -> Array:
        return jax.vmap(lambda z: payoff(SimpleNamespace(**m), z), in_axes=1)(z).sum()

    def mean(m: Fields, batches: Array) -> Any:
        def add(total: State, z: Array) -> tuple[State, None]:
            return jax.tree.map(jnp.add, total, jax.value_and_grad(batch_total)(m, z)), None

        total, _ = lax.scan(add, (0.0, jax.tree.map(jnp.zeros_like, m)), batches)
        return jax.tree.map(lambda x: x / paths, total)

    inputs = {field: jnp.array(value, float) for field, value in common.INPUTS[name].items()}
    batches = jnp.array(common.supplied_draws(paths, per_path).reshape(-1, batch, per_path).transpose(0, 2, 1))
    compiled: list[Any] = []
    seconds = common.seconds_of(lambda: compiled.append(jax.jit(mean).lower(inputs, batches).compile()))

    def run() -> Any:
        return jax.block_until_ready(compiled[0](inputs, batches))

    about = {"version": jax.__version__, "compile_seconds": seconds}
    common.serve(common.as_json(name, *run()) | about, run, paths)


if __name__ == "__main__":
    main(*common.arguments())
