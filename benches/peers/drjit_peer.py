"""The six workloads in Dr.Jit, each in the form that measured fastest. `cargo bench -- peers` runs this.

It needs LLVM 19 or newer, which DRJIT_LIBLLVM_PATH can name.

Each payoff takes the inputs `m` and the draws `z`, and works on all paths at once. It sees a scalar input as
one copy per path, a vector as a list of those, and a grid as one flat array. A Python loop is unrolled into
the kernel, and a `symbolic_loop` is not.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import drjit as dr
import numpy as np
from drjit.llvm.ad import Bool, Float64, UInt32
from numpy.typing import NDArray

import common
from common import ACCRUAL, FIRST_KNOT, HAZARD_TENORS, KNOT_SPACING, SPOTS, TIMES, ZERO_TENORS

dr.set_thread_count(1)

PACKET = 16  # paths whose draws are interleaved, so that a vector load reads consecutive addresses
PASSES = 4  # how often a run takes each path, to spread the cost of launching kernels

State = tuple[Any, ...]
Fields = dict[str, list[Float64]]


@dataclass(frozen=True)
class Draws:
    """`z[i]` is draw `i` of every path, and `len(z)` the number of draws per path."""

    table: Float64
    first: UInt32  # where each path's first draw is in the table
    per_path: int

    def __len__(self) -> int:
        return self.per_path

    def __getitem__(self, i: int | UInt32) -> Float64:
        return dr.gather(Float64, self.table, self.first + PACKET * i)

    def full(self, value: float) -> Float64:
        """The same value on every path."""
        return dr.full(Float64, value, dr.width(self.first))


def symbolic_loop(steps: int, step: Callable[..., State], *state: Any) -> State:
    """Repeats `state = step(i, *state)` in a loop that is traced once, and returns the last state."""
    last = dr.while_loop(
        (UInt32(0), *state),
        lambda i, *state: i < steps,
        lambda i, *state: (i + 1, *step(i, *state)),
        mode="symbolic",
        max_iterations=steps,
    )
    return tuple(last[1:])


def asian(m: SimpleNamespace, z: Draws) -> Float64:
    dt = m.maturity / len(z)
    drift, diffusion = (m.rate - 0.5 * m.vol * m.vol) * dt, m.vol * dr.sqrt(dt)
    walk, total = z.full(0.0), z.full(0.0)
    for i in range(len(z)):
        walk = walk + z[i]  # a running sum, outside the reverse pass
        total = total + dr.exp(drift * (i + 1) + diffusion * walk)
    return dr.exp(-m.rate * m.maturity) * dr.maximum(m.spot * total / len(z) - m.strike, 0.0)


def heston(m: SimpleNamespace, z: Draws) -> Float64:
    steps = len(z) // 2
    dt, rho_bar = 1.0 / steps, dr.sqrt(1.0 - m.rho * m.rho)
    log_s, v = dr.log(m.spot), m.v0
    for i in range(steps):
        z_spot = z[2 * i]
        z_var = m.rho * z_spot + rho_bar * z[2 * i + 1]
        positive = v > 0.0
        v_plus = dr.select(positive, v, 0.0)
        root = dr.sqrt(dr.select(positive, v, 1.0))  # keeps clear of the infinite slope at zero
        stdev = dr.select(positive, root, 0.0) * math.sqrt(dt)
        log_s = log_s + (m.rate - 0.5 * v_plus) * dt + stdev * z_spot
        v = v + m.kappa * (m.theta - v_plus) * dt + m.xi * stdev * z_var
    return dr.exp(-m.rate) * dr.maximum(dr.exp(log_s) - m.strike, 0.0)


def lmm(m: SimpleNamespace, z: Draws) -> Float64:
    def step(i: UInt32, numeraire: Float64, rates: list[Float64], vols: list[Float64]) -> State:
        dw, bond_vol, evolved = math.sqrt(ACCRUAL) * z[i], 0.0, []
        for rate, vol in zip(rates[1:], vols):
            accrued = ACCRUAL * rate
            bond_vol = bond_vol + vol * accrued / (1.0 + accrued)
            evolved.append(rate * dr.exp(vol * ((bond_vol - 0.5 * vol) * ACCRUAL + dw)))
        padding = 0.0 * rates[-1]  # the state needs a fixed shape
        return numeraire * (1.0 + ACCRUAL * rates[0]), [*evolved, padding], vols

    numeraire, rates, _ = symbolic_loop(len(z), step, z.full(1.0), list(m.forwards), list(m.vols))
    bond, annuity, payoff = 1.0, 0.0, 0.0
    for periods, rate in enumerate(rates[: -len(z)], start=1):
        bond = bond / (1.0 + ACCRUAL * rate)
        annuity = annuity + ACCRUAL * bond
        if periods in (4, 8, 20, 28, 40):
            for strike in (0.045, 0.05, 0.055):
                payoff = payoff + dr.maximum(1.0 - bond - strike * annuity, 0.0)
    return 100.0 * payoff / numeraire


def interpolate(xs: NDArray[np.float64], ys: Sequence[Float64], x: float) -> Float64:
    """Linear, and flat beyond the ends."""
    i = min(max(bisect_right(xs, x), 1), len(xs) - 1)
    w = float(np.clip((x - xs[i - 1]) / (xs[i] - xs[i - 1]), 0.0, 1.0))
    return ys[i - 1] + w * (ys[i] - ys[i - 1])


def cva(m: SimpleNamespace, z: Draws) -> Float64:
    a, dt, dates = m.mean_reversion, ACCRUAL, len(z)
    times = [k * dt for k in range(dates + 1)]
    discount = [dr.exp(-t * interpolate(ZERO_TENORS, m.zero_rates, t)) for t in times]
    survival = [dr.exp(-t * interpolate(HAZARD_TENORS, m.hazard_rates, t)) for t in times]
    defaults = [before - after for before, after in zip(survival, survival[1:])]
    loadings = [(1.0 - dr.exp(-a * t)) / a for t in times[1:dates]]
    decay = dr.exp(-a * dt)
    variance = m.vol * m.vol * (1.0 - decay * decay) / (2.0 * a)

    # The swaps net to one discounted cash flow per date, plus the notional of those still alive.
    notional = [(100.0 + 10.0 * j) * (-1 if j % 3 == 2 else 1) for j in range(len(m.fixed_rates))]
    outstanding = [sum(notional[k // 2 :]) for k in range(1, dates + 1)]
    coupons = z.full(0.0)
    flows: list[Float64] = []
    for k in range(dates, 1, -1):
        principal = 0.0
        if k % 2 == 0:
            principal = notional[k // 2 - 1]
            coupons = coupons + dt * principal * m.fixed_rates[k // 2 - 1]
        flows.insert(0, discount[k] * (coupons + principal))

    # A symbolic `i` cannot index a list, so the lists in `ahead` move up by one place at every step.
    def step(i: UInt32, path: State, ahead: State, model: State) -> State:
        (x, y, integral, loss), (flows, discount, defaults) = path, ahead
        loadings, decay, variance, stdev = model
        integral = integral + x * dt
        x = x * decay + y * loadings[0] + stdev * z[i]
        y = y * decay * decay + variance
        alive = Float64(0.0)
        for date, amount in enumerate(outstanding):
            alive = dr.select(i == date, float(amount), alive)
        value = alive * discount[0] - sum(f * dr.exp(-b * (x + 0.5 * b * y)) for f, b in zip(flows, loadings))
        loss = loss + dr.exp(-integral) * dr.select(value > 0.0, value, 0.0) * defaults[0]
        ahead = ([*flows[1:], 0.0 * flows[0]], discount[1:] + discount[:1], defaults[1:] + defaults[:1])
        return (x, y, integral, loss), ahead, model

    start, ahead = tuple(z.full(0.0) for _ in range(4)), (flows, discount[1:], defaults)
    (*_, loss), _, _ = symbolic_loop(dates, step, start, ahead, (loadings, decay, variance, dr.sqrt(variance)))
    return (1.0 - m.recovery) * loss


def locate(x: Float64, knots: int) -> tuple[UInt32, Float64]:
    x = dr.clip(x, 0.0, knots - 1.0)
    cell = dr.minimum(UInt32(dr.detach(x)), knots - 2)
    return cell, x - Float64(cell)


def localvol(m: SimpleNamespace, z: Draws) -> Float64:
    dt, grid = 3.0 / len(z), m.vols

    def step(n: UInt32, s: Float64, alive: Float64, barrier: Float64, smoothing: Float64, rate: Float64) -> State:
        j, u = locate(12.0 * dt * Float64(n) - 1.0, TIMES)
        i, w = locate((s - FIRST_KNOT) / KNOT_SPACING, SPOTS)
        below, above = (
            (1.0 - u) * dr.gather(Float64, grid, at) + u * dr.gather(Float64, grid, at + SPOTS)
            for at in (j * SPOTS + i, j * SPOTS + i + 1)
        )
        vol = (1.0 - w) * below + w * above
        s = s * dr.exp((rate - 0.5 * vol * vol) * dt + vol * math.sqrt(dt) * z[n])
        return s, alive * dr.clip((barrier + smoothing - s) / (2.0 * smoothing), 0.0, 1.0), barrier, smoothing, rate

    s, alive, *_ = symbolic_loop(len(z), step, m.spot, z.full(1.0), m.barrier, m.smoothing, m.rate)
    return dr.exp(-m.rate * 3.0) * alive * dr.maximum(s - m.strike, 0.0)


def autocall(m: SimpleNamespace, z: Draws) -> Float64:
    dt, (r01, r02, r12) = 1.0 / 12.0, m.correlations
    l11 = dr.sqrt(1.0 - r01 * r01)  # the Cholesky factor; its first column is (1, r01, r02)
    l21 = (r12 - r01 * r02) / l11
    l22 = dr.sqrt(1.0 - r02 * r02 - l21 * l21)
    drift = [(m.rate - dividend - 0.5 * vol * vol) * dt for dividend, vol in zip(m.dividends, m.vols)]
    diffusion = [vol * math.sqrt(dt) for vol in m.vols]
    quarter_discount = dr.exp(-m.rate * 0.25)

    logs = [dr.log(spot / fixing) for spot, fixing in zip(m.spots, m.initial_fixings)]
    discount, value, owed, live, knocked_in = 1.0, Float64(0.0), Float64(0.0), Bool(True), Bool(False)
    for month in range(len(z) // 3):
        z0, z1, z2 = (z[3 * month + a] for a in range(3))
        shocks = (z0, r01 * z0 + l11 * z1, r02 * z0 + l21 * z1 + l22 * z2)
        logs = [logs[a] + drift[a] + diffusion[a] * shocks[a] for a in range(3)]
        worst = dr.exp(dr.minimum(dr.minimum(logs[0], logs[1]), logs[2]))
        knocked_in = knocked_in | (worst < m.knock_in_barrier)
        if month % 3 == 2:
            discount, owed = discount * quarter_discount, owed + m.coupon
            pays, calls = live & (worst >= m.coupon_barrier), live & (worst >= m.call_barrier)
            value = value + discount * (dr.select(pays, owed, 0.0) + dr.select(calls, Float64(100.0), 0.0))
            owed, live = dr.select(pays, 0.0, owed), live & ~calls
    redemption = 100.0 * dr.select(knocked_in, dr.minimum(worst, 1.0), 1.0)
    return value + dr.select(live, discount * redemption, 0.0)


PAYOFFS = {payoff.__name__: payoff for payoff in (asian, heston, lmm, cva, localvol, autocall)}


def prepare(name: str, paths: int) -> Callable[[], tuple[Float64, Fields]]:
    """Returns a function that sums value and gradient over `paths` paths, each taken `PASSES` times.

    Its first call traces and compiles, and later calls replay the kernels.
    """
    payoff, per_path, inputs = PAYOFFS[name], common.DRAWS_PER_PATH[name], common.INPUTS[name]
    width = paths * PASSES
    scalars, grids = ({k for k, v in inputs.items() if np.ndim(v) == ndim} for ndim in (0, 2))

    def totals(fields: Fields, table: Float64) -> tuple[Float64, Fields]:
        path = dr.arange(UInt32, width) % paths
        z = Draws(table, path // PACKET * (PACKET * per_path) + path % PACKET, per_path)
        # With a copy of an input per path, the reverse pass needs no atomic adds.
        m = {k: [dr.detach(x) if k in grids else x + z.full(0.0) for x in xs] for k, xs in fields.items()}
        dr.enable_grad(m)
        value = payoff(SimpleNamespace(**{k: xs[0] if k in scalars | grids else xs for k, xs in m.items()}), z)
        dr.backward(value)
        value, gradient = dr.detach(value), dr.grad(m)
        dr.eval(value, gradient)  # together, or each sum below would run the simulation again
        sums = dr.sum(value), {k: xs if k in grids else [dr.sum(x) for x in xs] for k, xs in gradient.items()}
        dr.eval(sums)
        return sums

    table = Float64(common.supplied_draws(paths, per_path).reshape(-1, PACKET, per_path).transpose(0, 2, 1).ravel())
    fields = {
        k: [Float64(np.ravel(v))] if k in grids else [dr.opaque(Float64, x) for x in np.ravel(v).tolist()]
        for k, v in inputs.items()
    }
    dr.eval(table, fields)
    frozen = dr.freeze(totals)

    def run() -> tuple[Float64, Fields]:
        value, gradient = frozen(fields, table)
        dr.sync_thread()
        return value, gradient

    return run


def main(name: str, paths: int) -> None:
    run, width = prepare(name, paths), paths * PASSES
    run()
    value, sums = run()  # a replay, like the calls that are timed
    gradient = {field: np.concatenate([x.numpy() for x in xs]) / width for field, xs in sums.items()}
    common.serve(common.as_json(name, value[0] / width, gradient) | {"version": dr.__version__}, run, width)


if __name__ == "__main__":
    main(*common.arguments())
