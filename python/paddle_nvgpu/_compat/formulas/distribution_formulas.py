"""Keeps `paddle.distribution` right in the tails, at the edges of the support, and for large
parameters.

Logarithms of factorials cancel in float32, so formulas that have them run in float64.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import distribution

from paddle_nvgpu._compat.formulas._tools import (
    FLOATS,
    Original,
    are_tensors,
    filled,
    formula,
    is_ours,
    records_gradient,
    with_gradient_of,
)
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)

# Paddle's formulas for these are right, but cancel or overflow in float32.
IN_FLOAT64 = (
    *("Cauchy.log_prob", "Dirichlet.entropy", "Gamma.entropy", "Gamma.kl_divergence"),
    *("Laplace.icdf", "Normal.probs", "StudentT.entropy", "StudentT.log_prob"),
    *(f"ContinuousBernoulli.{name}" for name in ("cdf", "entropy", "icdf", "mean", "variance")),
)


def _method(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return formula(fix, *(f"paddle.distribution.{name}" for name in names))


def _wide(*values: Any) -> list[Any]:
    return [
        each.astype("float64") if are_tensors(each) else paddle.to_tensor(each, "float64")
        for each in values
    ]


def _result_type(parameter: Any, value: Any) -> Any:
    is_wide = are_tensors(value) and value.dtype == paddle.float64
    return value.dtype if is_wide else parameter.dtype


def _times_log(factor: Any, x: Any) -> Any:
    """It is 0 where both are."""
    is_void = (factor == 0) & (x == 0)
    return factor * (x + is_void.astype(x.dtype)).log()


def _times_log_complement(factor: Any, p: Any) -> Any:
    is_void = (factor == 0) & (p == 1)
    return factor * (is_void.astype(p.dtype) - p).log1p()


def _mean_of(terms: Any, log_shares: Any, axis: int) -> Any:
    """What cannot happen adds nothing, even if its term is infinite."""
    terms = terms + paddle.zeros_like(log_shares)
    is_impossible = (log_shares == -math.inf).expand_as(terms)
    return (log_shares.exp() * filled(terms, is_impossible, 0)).sum(axis)


def _widened(value: Any) -> Any:
    if not isinstance(value, distribution.Distribution):
        return value.astype("float64") if are_tensors(value) and value.dtype in FLOATS else value
    wide = copy.copy(value)
    vars(wide).update({name: _widened(each) for name, each in vars(value).items()}, dtype="float64")
    return wide


def _narrow_parameter(self: Any) -> Any:
    tensors = [each for each in vars(self).values() if is_ours(each)]
    return tensors[0] if tensors and all(each.dtype == paddle.float32 for each in tensors) else None


@fix.rebuilds(*(f"paddle.distribution.{name}" for name in IN_FLOAT64))
def _in_float64(original: Any) -> Any:
    if isinstance(original, property):
        return property(_in_float64(original.fget), doc=original.__doc__)

    def compute(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _narrow_parameter(self) is None:
            return original(self, *args, **kwargs)
        options = {name: _widened(each) for name, each in kwargs.items()}
        return original(_widened(self), *map(_widened, args), **options).astype("float32")

    return compute


@fix.around("paddle.distribution.kl_divergence")
def _kl_divergence(original: Original, p: Any, q: Any) -> Any:
    """These two families have no method for it."""
    if type(p) in (distribution.Beta, distribution.Dirichlet) and _narrow_parameter(p) is not None:
        return original(_widened(p), _widened(q)).astype("float32")
    return original(p, q)


def _log_poisson(rate: Any, count: Any) -> Any:
    rate, count = _wide(rate, count)
    log_share = _times_log(count, rate) - rate - (count + 1).lgamma()
    return filled(log_share, (count < 0).expand_as(log_share), -math.inf)


@_method("Poisson.log_prob")
def _poisson_log_prob(self: Any, value: Any) -> Any:
    return _log_poisson(self.rate, value).astype(self.rate.dtype)


@_method("Poisson.entropy")
def _poisson_entropy(self: Any) -> Any:
    counts = self._enumerate_bounded_support(self.rate).reshape([-1] + [1] * self.rate.ndim)
    log_shares = _log_poisson(self.rate, counts)
    return _mean_of(-log_shares, log_shares, 0).astype(self.rate.dtype)


@_method("Poisson.kl_divergence")
def _poisson_kl(self: Any, other: Any) -> Any:
    if self.batch_shape != other.batch_shape:
        return NotImplemented
    p, q = _wide(self.rate, other.rate)
    return (_times_log(p, p) - _times_log(p, q) + q - p).astype(self.rate.dtype)


def _log_binomial(trials: Any, p: Any, count: Any) -> Any:
    trials, p, count = _wide(trials, p, count)
    rest = trials - count
    is_outside = (count < 0) | (rest < 0)
    count, rest = filled(count.expand_as(rest), is_outside, 0), filled(rest, is_outside, 0)
    ways = (trials + 1).lgamma() - (count + 1).lgamma() - (rest + 1).lgamma()
    log_share = ways + _times_log(count, p) + _times_log_complement(rest, p)
    return filled(log_share, is_outside.expand_as(log_share), -math.inf)


@_method("Binomial.log_prob")
def _binomial_log_prob(self: Any, value: Any) -> Any:
    return _log_binomial(self.total_count, self.probs, value).astype(self.probs.dtype)


@_method("Binomial.entropy")
def _binomial_entropy(self: Any) -> Any:
    log_shares = _log_binomial(self.total_count, self.probs, self._enumerate_support())
    return _mean_of(-log_shares, log_shares, 0).astype(self.probs.dtype)


@_method("Binomial.kl_divergence")
def _binomial_kl(self: Any, other: Any) -> Any:
    counts = self._enumerate_support()
    p, q = (_log_binomial(each.total_count, each.probs, counts) for each in (self, other))
    return _mean_of(p - q, p, 0).astype(self.probs.dtype)


@_method("Multinomial.log_prob")
def _multinomial_log_prob(self: Any, value: Any) -> Any:
    p, counts = _wide(self.probs, value)
    p = p / p.sum(-1, keepdim=True)
    terms = _times_log(counts, p) - (counts + 1).lgamma()
    return ((counts.sum(-1) + 1).lgamma() + terms.sum(-1)).astype(_result_type(self.probs, value))


@_method("Multinomial.entropy")
def _multinomial_entropy(self: Any) -> Any:
    trials, p = _wide(float(self.total_count), self.probs)
    p = p / p.sum(-1, keepdim=True)
    counts = paddle.arange(self.total_count + 1, dtype="float64").reshape([-1] + [1] * p.ndim)
    factorials = _mean_of((counts + 1).lgamma(), _log_binomial(trials, p, counts), 0)
    entropy = (factorials - trials * _times_log(p, p)).sum(-1) - (trials + 1).lgamma()
    return entropy.astype(self.probs.dtype)


@_method("Categorical.entropy")
def _categorical_entropy(self: Any) -> Any:
    log_shares = F.log_softmax(self.logits)
    return _mean_of(-log_shares, log_shares, -1)


@_method("Categorical.kl_divergence")
def _categorical_kl(self: Any, other: Any) -> Any:
    p, q = F.log_softmax(self.logits), F.log_softmax(other.logits)
    return _mean_of(p - q, p, -1).unsqueeze(-1)


@_method("Geometric.log_pmf")
def _geometric_log_pmf(self: Any, k: Any) -> Any:
    if not (isinstance(k, int) or are_tensors(k)):
        return NotImplemented
    p, failures = _wide(self.probs, k)
    return (_times_log_complement(failures, p) + p.log()).astype(_result_type(self.probs, k))


@_method("Geometric.pmf")
def _geometric_pmf(self: Any, k: Any) -> Any:
    return self.log_pmf(k).exp() if isinstance(k, int) or are_tensors(k) else NotImplemented


@_method("Geometric.cdf")
def _geometric_cdf(self: Any, k: Any) -> Any:
    if not (isinstance(k, int) or are_tensors(k)):
        return NotImplemented
    p, failures = _wide(self.probs, k)
    below = -_times_log_complement(F.relu(failures + 1), p).expm1()
    return below.astype(_result_type(self.probs, k))


@_method("Geometric.entropy")
def _geometric_entropy(self: Any) -> Any:
    p = self.probs
    return -_times_log_complement(1 - p, p) / p - p.log()


@_method("Geometric.kl_divergence")
def _geometric_kl(self: Any, other: Any) -> Any:
    """Paddle gives that of a single trial."""
    if not isinstance(other, distribution.Geometric):
        return NotImplemented
    p, q = self.probs, other.probs
    return (p / q).log() + (_times_log_complement(1 - p, p) - _times_log_complement(1 - p, q)) / p


@_method("Gamma.log_prob")
def _gamma_log_prob(self: Any, value: Any) -> Any:
    a, rate, x = _wide(self.concentration, self.rate, value)
    log_density = a * rate.log() + _times_log(a - 1, x) - rate * x - a.lgamma()
    return log_density.astype(_result_type(self.rate, value))


@_method("Gamma.rsample")
def _gamma_rsample(self: Any, shape: Any = ()) -> Any:
    """Paddle's has no gradient for the concentration. A sample moves so as to keep its quantile."""
    if not records_gradient(self.concentration):
        return NotImplemented
    concentration = self.concentration.expand(self._extend_shape(shape))
    sample = paddle.standard_gamma(concentration.detach())
    a, x = _wide(concentration.detach(), sample)
    step = 1e-4 * paddle.minimum(a, a.sqrt())
    above, below = (paddle._C_ops.gammaincc(a + each, x) for each in (step, -step))
    slope = (above - below) / (2 * step) * (x + a.lgamma() - _times_log(a - 1, x)).exp()
    slope = filled(slope, ~slope.isfinite(), 0).astype(sample.dtype)
    return with_gradient_of(concentration * slope, sample) / self.rate


def _log_dirichlet(a: Any, x: Any) -> Any:
    return (_times_log(a - 1, x) - a.lgamma()).sum(-1) + a.sum(-1).lgamma()


@_method("Dirichlet.log_prob")
def _dirichlet_log_prob(self: Any, value: Any) -> Any:
    log_density = _log_dirichlet(*_wide(self.concentration, value))
    return log_density.astype(_result_type(self.concentration, value))


@_method("Beta.log_prob")
def _beta_log_prob(self: Any, value: Any) -> Any:
    a, x = _wide(self._dirichlet.concentration, value)
    return _log_dirichlet(a, paddle.stack([x, 1 - x], -1)).astype(_result_type(self.alpha, value))


def _variance(of: Callable[[Any], Any]) -> Callable[[Any], property]:
    def rebuild(original: Any) -> property:
        def variance(self: Any) -> Any:
            return of(self) if any(map(is_ours, vars(self).values())) else original.fget(self)

        return property(variance, doc=original.__doc__)

    return rebuild


# Paddle detaches these two.
@fix.rebuilds("paddle.distribution.Geometric.variance")
@_variance
def _geometric_variance(self: Any) -> Any:
    return (1 - self.probs) / self.probs / self.probs


@fix.rebuilds("paddle.distribution.StudentT.variance")
@_variance
def _student_variance(self: Any) -> Any:
    df = filled(self.df, self.df <= 2, 3)
    variance = filled(self.scale.square() * df / (df - 2), self.df <= 2, math.inf)
    return filled(variance, self.df <= 1, math.nan)


@_method("Gumbel.log_prob")
def _gumbel_log_prob(self: Any, value: Any) -> Any:
    scale = self.scale.astype(self.loc.dtype)
    below = (self.loc - value.astype(self.loc.dtype)) / scale
    return below - below.exp() - scale.log()


@_method("Exponential.cdf")
def _exponential_cdf(self: Any, value: Any) -> Any:
    return -(-F.relu(self.rate * value)).expm1()


@_method("Laplace.cdf")
def _laplace_cdf(self: Any, value: Any) -> Any:
    loc, scale, value = self._validate_value(value)
    z = (value - loc) / scale
    tail = paddle.where(z < 0, z, -z).exp() / 2
    return paddle.where(z < 0, tail, 1 - tail)


@_method("Cauchy.cdf")
def _cauchy_cdf(self: Any, value: Any) -> Any:
    if not are_tensors(value):
        return NotImplemented
    gap = self.loc - value.astype(self.loc.dtype)
    return paddle.atan2(self.scale.expand_as(gap), gap) / math.pi


@_method("Normal.log_prob")
def _normal_log_prob(self: Any, value: Any) -> Any:
    """The square of the scale may be out of range."""
    if self.loc.dtype not in FLOATS:
        return NotImplemented
    z = (self._check_values_dtype_in_probs(self.loc, value) - self.loc) / self.scale
    return z * z * -0.5 - (self.scale.log() + math.log(2 * math.pi) / 2)


@_method("Normal.kl_divergence")
def _normal_kl(self: Any, other: Any) -> Any:
    if (
        self.loc.dtype not in FLOATS
        or type(other) is not type(self)
        or other.loc.dtype not in FLOATS
    ):
        return NotImplemented
    ratio, gap = self.scale / other.scale, (self.loc - other.loc) / other.scale
    return (ratio * ratio + gap * gap - 1) / 2 - ratio.log()


@_method("Uniform.probs")
def _uniform_probs(self: Any, value: Any) -> Any:
    """The lower end belongs to the support, and can be drawn."""
    value = self._check_values_dtype_in_probs(self.low, value)
    return ((self.low <= value) & (value < self.high)).astype(value.dtype) / (self.high - self.low)


@_method("Uniform.log_prob")
def _uniform_log_prob(self: Any, value: Any) -> Any:
    value = self._check_values_dtype_in_probs(self.low, value)
    is_inside = (self.low <= value) & (value < self.high)
    return is_inside.astype(value.dtype).log() - (self.high - self.low).log()


@_method("SoftmaxTransform._forward")
def _softmax_forward(self: Any, x: Any) -> Any:
    """Paddle shifts every row by the largest number of the first."""
    return F.softmax(x)


@fix.probe
def _is_needed() -> bool:
    return float(distribution.Poisson(paddle.zeros([])).prob(paddle.ones([]))) > 0
