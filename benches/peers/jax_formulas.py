"""The benchmark's work with no draws, in JAX. `cargo bench -- formulas` runs this.

The answer is a list of rows, end to end. Each row is a value and then its gradient.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512")

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import ndtr

import common

jax.config.update("jax_enable_x64", True)

TREE_STEPS, NODES = 500, 300
VANILLA = np.array([100.0, 101.0, 0.2, 0.03, 1.0])
State = tuple[Array, Array]


def call(x: Array) -> Array:
    spot, strike, vol, rate, years = x
    spread = vol * jnp.sqrt(years)
    d = (jnp.log(spot / strike) + rate * years) / spread + 0.5 * spread
    return spot * ndtr(d) - strike * jnp.exp(-rate * years) * ndtr(d - spread)


def tree(x: Array) -> Array:
    """A scan needs one shape, so every level is as wide as the last."""
    spot, strike, vol, rate, years = x
    dt = years / TREE_STEPS
    up, discount = jnp.exp(vol * jnp.sqrt(dt)), jnp.exp(-rate * dt)
    chance = (1.0 / discount - 1.0 / up) / (up - 1.0 / up)

    def level(state: State, _: None) -> tuple[State, None]:
        spots, values = state[0] * up, state[1]
        held = discount * (chance * jnp.roll(values, -1) + (1.0 - chance) * values)
        return (spots, jnp.maximum(held, strike - spots)), None

    spots = spot * up ** (2.0 * jnp.arange(TREE_STEPS + 1) - TREE_STEPS)
    (_, values), _ = lax.scan(level, (spots, jnp.maximum(strike - spots, 0.0)), length=TREE_STEPS)
    return values[0]


def pde(vols: Array) -> Array:
    inside = jnp.ones(NODES).at[0].set(0.0).at[-1].set(0.0)

    def step(values: Array, time: Array) -> tuple[Array, None]:
        side = inside * vols * vols * 0.5 * (1.0 + 0.1 * time) * (NODES / 3.0) ** 2 / NODES
        return lax.linalg.tridiagonal_solve(-side, 1.0 + 2.0 * side, -side, values[:, None])[:, 0], None

    final = jnp.maximum(100.0 * jnp.exp(3.0 * jnp.arange(NODES) / NODES - 1.5) - 101.0, 0.0)
    values, _ = lax.scan(step, final, jnp.arange(NODES) / NODES)
    return values[NODES // 2]


def svi(parameters: Array, strikes: Array) -> Array:
    a, b, rho, centre, sigma = parameters
    x = strikes - centre
    return jnp.sqrt(a + b * (rho * x + jnp.sqrt(x * x + sigma * sigma)))


def svi_with_jacobian(parameters: Array, strikes: Array) -> State:
    return svi(parameters, strikes), jax.jacfwd(svi)(parameters, strikes)


def book() -> Any:
    markets = np.tile(VANILLA, (10_000, 1))
    markets[:, 1] = 70.0 + 0.006 * np.arange(10_000)
    return markets


WORK: dict[str, tuple[Callable[..., State], list[Any]]] = {
    "closed": (jax.value_and_grad(call), [VANILLA]),
    "tree": (jax.value_and_grad(tree), [VANILLA]),
    "pde": (jax.value_and_grad(pde), [0.3 + 0.1 * np.sin(np.arange(NODES))]),
    "svi": (svi_with_jacobian, [[0.02, 0.1, -0.4, 0.05, 0.2], 0.001 * np.arange(1000) - 0.5]),
    "many": (jax.vmap(jax.value_and_grad(call)), [book()]),
}


def main(name: str) -> None:
    function, inputs = WORK[name][0], [jnp.array(numbers) for numbers in WORK[name][1]]
    compiled = jax.jit(function).lower(*inputs).compile()

    def run() -> Any:
        return jax.block_until_ready(compiled(*inputs))

    values, gradients = run()
    rows = np.column_stack([np.atleast_1d(values), np.atleast_2d(gradients)])
    common.serve({"rows": rows.ravel().tolist()}, run, 1)


if __name__ == "__main__":
    main(sys.argv[1])
