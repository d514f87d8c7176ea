"""A NumPyro model as a target for our kernels."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.infer import init_to_uniform
from numpyro.infer.util import constrain_fn, initialize_model, potential_energy

from cgmh.errors import InputError, check_count
from cgmh.mcmc.host import in_jax
from cgmh.mcmc.kernel import Problem
from cgmh.mcmc.schedule import resolve_seed

Sites = dict[str, Any]


class Posterior(eqx.Module):
    """A model with its data. Points are unconstrained; `given` adds keyword arguments for each."""

    model: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def log_density(self, points: Sites, given: Sites | None = None) -> Array:
        return in_jax(Posterior._log_density, self, points, given)

    def _log_density(self, points: Sites, given: Sites | None) -> Array:
        def one(point: Sites, given: Sites) -> Array:
            return -potential_energy(self.model, self.args, self.kwargs | given, point)

        return jax.vmap(one)(points, given or {})

    def constrain(self, points: Sites, given: Sites | None = None) -> Sites:
        def one(point: Sites, given: Sites) -> Sites:
            kwargs = self.kwargs | given
            return constrain_fn(self.model, self.args, kwargs, point, return_deterministic=True)

        return jax.vmap(one)(points, given or {})

    def starts(self, keys: Array, given: Sites | None = None) -> Sites:
        """A point of positive density for each key, as NumPyro's own kernels choose it."""
        kwargs = self.kwargs | (given or {})
        self._check_sites(keys[0], kwargs)
        return initialize_model(
            keys, self.model, model_args=self.args, model_kwargs=kwargs, validate_grad=False
        ).param_info.z

    def _check_sites(self, key: Array, kwargs: Sites) -> None:
        model = handlers.substitute(handlers.seed(self.model, key), substitute_fn=init_to_uniform)
        sites = handlers.trace(model).get_trace(*self.args, **kwargs).values()
        latent = [site for site in sites if site["type"] == "sample" and not site["is_observed"]]
        if not latent:
            raise InputError("the model has nothing to sample; leave a site unobserved")
        if discrete := [site["name"] for site in latent if site["fn"].support.is_discrete]:
            raise InputError(
                f"the latent site {discrete[0]!r} is discrete; sum it out, or observe it"
            )


class NumPyroModel(Problem):
    """The posterior of `model(*args, **kwargs)`, for `run_chains`.

    A position is a dict of the latent sites, which must be continuous. Each is mapped to the real
    numbers, with the Jacobian in the density, so that a random walk can take any step.

    Args:
        model: a NumPyro model function.
        *args: its arguments, such as the data.
        **kwargs: its keyword arguments.
    """

    def __init__(self, model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        if not callable(model):
            raise InputError(f"a NumPyro model is a function, not {model!r}")
        self._posterior = Posterior(model, args, kwargs)
        super().__init__(eqx.Partial(Posterior.log_density, self._posterior))

    def init(self, chains: int = 4, seed: int | None = None) -> Sites:
        """Choose a random start for each chain, as NumPyro's own kernels do.

        Args:
            chains: how many starts.
            seed: repeats them. By default a new one is drawn.

        Returns:
            A position for `run_chains`: each latent site, unconstrained, with a row for each chain.

        Raises:
            InputError: the model has a discrete latent site, or no latent site.
        """
        check_count("chains", chains)
        return self._starts(jax.random.split(jax.random.key(np.uint32(resolve_seed(seed))), chains))

    def constrain(self, positions: Sites) -> Sites:
        """Map draws back to the model's own values.

        Args:
            positions: a trace's `positions`, with the axes (chain, draw, ...).

        Returns:
            Each latent and deterministic site by name, with the same two leading axes.
        """
        shape = jax.tree.leaves(positions)[0].shape[:2]
        values = self._values(jax.tree.map(lambda a: jax.lax.collapse(a, 0, 2), positions))
        return jax.tree.map(lambda a: np.reshape(np.asarray(a), shape + a.shape[1:]), values)

    def _starts(self, keys: Array) -> Sites:
        return self._posterior.starts(keys)

    def _values(self, position: Sites) -> Sites:
        """`constrain` for arrays with a single leading axis."""
        return self._posterior.constrain(position)
