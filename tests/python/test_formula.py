"""Formulas against NumPy: float32 bit for bit, and each function against float64."""

import itertools
import random

import numpy as np
import pytest
from formulas import assert_same

import pixlane as px

F32 = np.float32
SPECIAL = F32([0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e-45, -1e-40, 1e-38, 3.4e38, -3.4e38, np.inf, -np.inf, np.nan])

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = {
    "({} + {})": np.add,
    "({} - {})": np.subtract,
    "({} * {})": np.multiply,
    "({} / {})": np.divide,
    "sqrt({})": np.sqrt,
    "abs({})": np.abs,
    "(-{})": np.negative,
    "floor({})": np.floor,
    "({} < {})": lambda a, b: F32(a < b),
    "({} >= {})": lambda a, b: F32(a >= b),
    "({} != {})": lambda a, b: F32(a != b),
    "({} or {})": lambda a, b: F32(np.logical_or(a, b)),
    "(not {})": lambda a: F32(a == 0),
    "if({}, {}, {})": lambda c, a, b: np.where(c != 0, a, b),
    "mix({}, {}, {})": lambda a, b, t: a + (b - a) * t,
}


def draw(generator, leaves, depth):
    """An expression, and what NumPy makes of it."""
    if depth == 0:
        return generator.choice(list(leaves.items()))
    form = generator.choice(list(EXACT)[: generator.choice([5, len(EXACT)])])
    texts, values = zip(
        *(draw(generator, leaves, generator.randrange(depth)) for _ in range(form.count("{}"))), strict=True
    )
    return form.format(*texts), EXACT[form](*values)


def bits(values):
    return np.where(np.isnan(values), F32(np.nan), values).view(np.uint32)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_formula_gives_the_bits_of_numpy(backend, dtype):
    numbers, generator = np.random.default_rng(3), random.Random(3)
    image = (numbers.uniform(0, 255, (19, 70, 3)) * (1 if dtype == np.uint8 else -97.3)).astype(dtype)
    other = numbers.permutation(np.append(numbers.normal(size=19 * 70 - 5 * len(SPECIAL)), [SPECIAL] * 5))
    other = F32(other.reshape(19, 70))
    v, (y, x) = F32(image), np.indices((19, 70, 1), F32)[:2]
    leaves = {"v": v, "g": v[..., 1:2], "other": other[..., None], "x": x, "y": y, "width": F32(70), "0.1": F32(0.1)}
    leaves |= {"v[2, -1]": np.roll(v, (1, -2), (0, 1)), "$k": F32(-1.7), "3": F32(3), "0": F32(0), "1": F32(1)}
    for _ in range(12 if backend == "cuda" else 200):
        text, expected = draw(generator, leaves, 6)
        pipeline = px.formula(f"if(1, {text}, v + other + $k)", type="f32", border="wrap")
        result = pipeline(image, inputs={"other": other}, values={"k": -1.7}, backend=backend)
        assert np.array_equal(bits(result), bits(np.broadcast_to(expected, v.shape))), text


def any_floats(generator, count):
    return generator.integers(0, 2**32, count, np.uint32).view(F32)


def assert_within(units, result, exact):
    """Zeros with their signs, infinities and NaN are exact, unless the answer only rounds to one."""
    special = (exact == 0) | ~np.isfinite(exact)
    assert_same(bits(result[special]), bits(F32(exact[special])))
    found, wanted = (np.clip(np.float64(each[~special]), -(2.0**128), 2.0**128) for each in (result, exact))
    last_place = 2.0 ** np.maximum(np.floor(np.log2(np.abs(wanted))) - 23, -149)
    assert np.max(np.abs(found - wanted) / last_place) <= units


@pytest.mark.parametrize(
    ("name", "exact", "units", "limit"),
    [
        ("sqrt", np.sqrt, 0.5, np.inf),
        ("exp", np.exp, 4, np.inf),
        ("log", np.log, 4, np.inf),
        ("sin", np.sin, 4, 1e4),
        ("cos", np.cos, 4, 1e4),
        ("floor", np.floor, 0, np.inf),
    ],
)
def test_functions_of_one_argument_are_near_float64(backend, name, exact, units, limit):
    generator = np.random.default_rng(4)
    quarter_turns = np.arange(-6000, 6000) * np.pi / 2
    parts = [SPECIAL, any_floats(generator, 400000), generator.uniform(-110, 110, 100000), quarter_turns]
    values = np.concatenate([F32(part) for part in [*parts, generator.normal(1, 1e-3, 20000)]])
    values = values[~(np.isfinite(values) & (np.abs(values) > limit))]
    assert_within(units, px.formula(f"{name}(v)")(values[None], backend=backend)[0], exact(np.float64(values)))


@pytest.mark.parametrize(
    ("name", "exact", "units"),
    [("hypot", np.hypot, 4), ("atan2", np.arctan2, 4), ("pow", np.power, 16), ("mod", np.mod, 1)],
)
def test_functions_of_two_arguments_are_near_float64(backend, name, exact, units):
    generator, count = np.random.default_rng(5), 100000
    bases = F32(np.abs(any_floats(generator, count)))
    pairs = [
        np.transpose(list(itertools.product(SPECIAL, SPECIAL))),
        (any_floats(generator, count), any_floats(generator, count)),
        (generator.normal(0, 30, count), generator.integers(-20, 20, count)),
        (bases, generator.uniform(-150, 130, count) / np.log2(bases)),
        (generator.normal(1, 1e-4, count), generator.normal(0, 1e5, count)),
    ]
    a, b = np.concatenate([F32(pair) for pair in pairs], axis=1)
    result = px.formula(f"{name}(v, other)")(a[None], inputs={"other": b[None]}, backend=backend)
    assert_within(units, result[0], exact(np.float64(a), np.float64(b)))


def test_round_ties_upward_and_min_and_max_pass_nan_on(backend):
    values = F32([[-2.5, -0.5, 0.49999997, 0.5, 1.5, 8388609, -np.inf, np.nan]])
    result = px.formula(["round(v)", "min(1, v)", "max(v, 1)"])(values, backend=backend)
    assert_same(result[0, :, 0], F32([-2, 0, 0, 1, 2, 8388609, -np.inf, np.nan]))
    assert_same(result[..., 1:], np.dstack([np.minimum(values, 1), np.maximum(values, 1)]))


def test_results_round_and_saturate_and_alpha_passes(backend):
    image = np.uint8([[[0, 1, 3, 77], [100, 200, 255, 5]]])
    assert px.formula("v * v / v * 1.5 - 1")(image, backend=backend).tolist() == [[[0, 1, 4, 77], [149, 255, 255, 5]]]


@pytest.mark.parametrize(
    ("border", "mode"),
    [("replicate", "edge"), ("reflect101", "reflect"), ("symmetric",) * 2, ("wrap",) * 2, ("constant",) * 2],
)
def test_neighbours_follow_the_border(backend, noise, border, mode):
    image = noise(9, 40)
    padded = np.pad(image, 127, mode).astype(np.int16)
    expected = padded[127:136, 128:168] - padded[:9, 77:117]
    assert_same(px.formula("v[1, 0] - v[-50, -127]", type="i16", border=border)(image, backend=backend), expected)


def test_an_error_points_into_the_string():
    with pytest.raises(px.PipelineError, match=r"write pow\(a, b\)\n  V \^ 2\n    \^$"):
        px.formula("V ^ 2")
