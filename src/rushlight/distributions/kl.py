"""The Kullback-Leibler divergence between two distributions, in closed form."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import product
from typing import Any

from ..tensors import Tensor, where
from ..tensors.operation import operation
from .bernoulli import Bernoulli, bernoulli_log_prob
from .categorical import Categorical
from .distribution import Distribution
from .independent import Independent
from .multivariate_normal import MultivariateNormal
from .normal import Normal
from .uniform import Uniform

Rule = Callable[[Any, Any], Tensor]
_RULES: dict[tuple[type, type], Rule] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Rule], Rule]:
    """A decorator that makes a function the divergence between two types of distribution and their subclasses."""

    def register(rule: Rule) -> Rule:
        _RULES[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean, under p, of log p(x) - log q(x)."""
    for types in product(type(p).__mro__, type(q).__mro__):
        if types in _RULES:
            return _RULES[types](p, q)
    raise NotImplementedError(f"no formula for KL({type(p).__name__} || {type(q).__name__}); add one with register_kl")


@operation
def _kl_of_normals(loc: Tensor, scale: Tensor, other_loc: Tensor, other_scale: Tensor) -> Tensor:
    ratio = (scale / other_scale).square()
    return 0.5 * (ratio + ((loc - other_loc) / other_scale).square() - 1 - ratio.log())


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    return _kl_of_normals(p.loc, p.scale, q.loc, q.scale)


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    return 0.5 * q._whitened(p._factor).square().sum((-2, -1)) - q.log_prob(p.loc) - p.entropy()


@register_kl(Uniform, Uniform)
def _uniforms(p: Uniform, q: Uniform) -> Tensor:
    return where((q.low <= p.low) & (p.high <= q.high), q.entropy() - p.entropy(), math.inf)


@register_kl(Uniform, Normal)
def _uniform_and_normal(p: Uniform, q: Normal) -> Tensor:
    return p.variance / (2 * q.variance) - q.log_prob(p.mean) - p.entropy()


@register_kl(Bernoulli, Bernoulli)
def _bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    impossible = ((q.probs == 0) & (p.probs != 0)) | ((q.probs == 1) & (p.probs != 1))
    return where(impossible, math.inf, bernoulli_log_prob(p.probs, p.logits) - bernoulli_log_prob(p.probs, q.logits))


@register_kl(Categorical, Categorical)
def _categoricals(p: Categorical, q: Categorical) -> Tensor:
    never, impossible = p.probs == 0, q.probs == 0
    terms = p.probs * where(never | impossible, 0, p.logits - q.logits)  # masked first, to keep NaN out of gradients
    return where(impossible & ~never, math.inf, terms).sum(-1)


@register_kl(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError(f"no formula for KL({p} || {q}), which join different numbers of dimensions")
    return p._summed(kl_divergence(p.base_dist, q.base_dist))
