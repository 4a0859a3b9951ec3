"""Dot products of bytes: each form that this CPU can run, against NumPy's integers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from jitsne._neighbors.codes import CODE_SUMS, byte_words
from jitsne._runtime.simd import LANES, item, load, zeros
from jitsne._runtime.simd import bytes as forms

from ..support import run_script, seeds


def compiled(form):
    add, finish = forms.byte_products(form)

    @njit
    def dots(tile, query, out):
        total, end = zeros((0,)), len(query) - 4
        for at in range(end):
            total = add(total, load(tile, at * LANES, (0,)), query[at])
        for lane in range(LANES):
            out[lane] = item(finish(total, query[end + CODE_SUMS]), lane)

    return dots


FORMS = {
    "portable": compiled(forms._add_portably),
    "best": compiled(forms._best_form()),
}
if ("avx512bw" if LANES == 16 else "avx2") in forms.FEATURES:
    FORMS["pmaddubsw"] = compiled(forms._add_pmaddubsw)


@pytest.mark.parametrize("name", FORMS)
@given(seed=seeds, width=st.sampled_from([1, 3, 4, 50, 769, 5000, 32_768]))
def test_every_form_gives_the_exact_integers(name, seed, width):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(rng.choice([1, 30]), (LANES, width)).astype(np.float32)
    # Equal and opposite rows have the largest products, and constant ones round alike.
    points[1], points[2], points[3] = points[0], -points[0], 1
    rows, queries = (byte_words(points, is_query) for is_query in (False, True))
    codes, out = queries[:, :-4].copy().view(np.int8).astype(int), np.empty(LANES)
    for query, wanted in zip(queries, codes @ codes.T, strict=True):
        FORMS[name](rows.T.copy(), query, out)
        np.testing.assert_array_equal(out, wanted)


@pytest.mark.skipif("sse2" not in forms.FEATURES, reason="It compiles for x86.")
@pytest.mark.parametrize(
    ("features", "instruction"),
    [
        ("+avx512f,+avx512bw,+avx512vl,+avx512vnni", r"vpdpbusd.*zmm"),
        ("+avx512f,+avx512bw", r"vpmaddubsw.*zmm"),
        ("+avx2,+avxvnni", r"vpdpbusd.*ymm"),
    ],
)
def test_the_forms_of_other_cpus_compile_to_their_instructions(features, instruction):
    script = f"""
        import re
        from tests.runtime.test_bytes import FORMS
        FORMS["best"].compile("void(f4[:, ::1], f4[::1], f8[::1])")
        print(bool(re.search("{instruction}", *FORMS["best"].inspect_asm().values())))
    """
    cpu = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": f"+64bit,{features}"}
    assert run_script(script, **cpu).strip() == "True"
