"""What would ruin a map in silence is mended, or stops the command by name."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(50, 5, (60, 3)).round(2), columns=["a", "b", "c"])


def text_of(table=TABLE, **columns):
    return table.assign(**columns).to_csv(index=False)


@pytest.mark.parametrize(("one", "other"), [("", "k"), (" g", " kg"), ("", "%")])
def test_a_unit_counts_only_if_every_cell_has_it(read, one, other):
    cells = [f"{x}{other if i % 9 else one}" for i, x in enumerate(TABLE["a"])]
    with pytest.raises(ValueError, match=f"'a' has .* units, .*[0-9]{other}'"):
        read(text_of(a=cells))
    source = read(text_of(a=[f"{x}{other}" for x in TABLE["a"]]))
    np.testing.assert_allclose(source.X, zscore(TABLE))


def test_house_numbers_stop_nothing(read):
    houses = [f"{i}{' abcde'[i % 6]}" for i in range(60)]
    with pytest.warns(UserWarning, match="Left out as text.*'house'"):
        assert read(text_of(house=houses)).X.shape == (60, 3)


@pytest.mark.parametrize(
    "form",
    [
        lambda v: str([np.float32(x) for x in v]),
        lambda v: f"array({v.tolist()}, dtype=float32)",
        lambda v: f"tensor({v.tolist()}, device='cuda:0')",
        lambda v: str(tuple(v.tolist())),
        lambda v: "{" + ",".join(map(str, v)) + "}",
        str,
    ],
)
def test_vectors_are_read_however_python_printed_them(read, form):
    vectors = RNG.normal(size=(60, 20)).round(3)
    source = read(text_of(v=list(map(form, vectors))))
    np.testing.assert_allclose(source.X, vectors, atol=1e-6)


def test_vectors_that_were_cut_short_stop_the_command(read):
    content = text_of(v=list(map(str, RNG.normal(size=(60, 1536)))))
    with pytest.raises(ValueError, match=r"column 'v' were cut short by \"...\""):
        read(content)
    assert read(content, "--without v").X.shape == (60, 3)


@pytest.mark.parametrize("code", [-999, -200, -1, 9999, -99.9, 1e20])
@pytest.mark.parametrize("count", [2, 40])
def test_a_far_value_that_repeats_stops_the_command(read, code, count):
    table = TABLE.assign(b=TABLE["b"].mask(TABLE.index < count, code))
    table.astype("f4").to_parquet("t.parquet")
    for content in text_of(table), Path("t.parquet"):
        with pytest.raises(ValueError, match=f"'b' has .* {count} times.*--gaps="):
            read(content)
        filled = read(content, f"--gaps={code} --unscaled").X[0, 1]
        assert filled == pytest.approx(TABLE["b"][count:].median())
    assert read(text_of(table), "--keep-far --unscaled").X[0, 1] == code


def test_a_mistyped_value_does_not_flatten_its_column(read):
    content = text_of(b=TABLE["b"].mask(TABLE.index == 7, 5120))
    with pytest.warns(UserWarning, match="'5120.0' in row 8 of the column 'b'"):
        X = read(content).X
    assert np.delete(X[:, 1], 7).std() > 0.9
    assert np.delete(read(content, "--keep-far").X[:, 1], 7).std() < 0.01


def test_ordinary_skewed_columns_raise_no_doubt(read):
    years = np.where(RNG.random(60) < 0.7, 0, RNG.integers(1950, 2020, 60))
    content = text_of(
        renovated=years, trend=RNG.integers(-1, 2, 60), size=RNG.lognormal(size=60)
    )
    with warnings.catch_warnings(action="error"):
        assert read(content).X.shape == (60, 6)


@pytest.mark.parametrize(
    ("label", "statistic"),
    [("Total", "max"), ("Median", "median"), ("All", "sum"), ("Ø", "mean")],
)
def test_rows_that_sum_the_table_up_stop_the_command(read, label, statistic):
    table = TABLE.rename(index="tube {}".format)
    table.loc[label], table.loc["SD"] = table.agg(statistic), table.std()
    table = table.reset_index().round(2)
    table.to_parquet("t.parquet")
    for content in text_of(table), Path("t.parquet"):
        with pytest.raises(ValueError, match=f"'{label}'.*--skip-footer 2"):
            read(content)
        np.testing.assert_allclose(read(content, "--skip-footer 2").X, zscore(TABLE))
    assert len(read(text_of(table), "--skip-footer 0 --keep-far").X) == 62


def test_a_category_called_total_is_data(read):
    assert len(read(text_of(kind=["Part", "Total"] * 30)).X) == 60


@pytest.mark.parametrize(
    "form", ["({}, {}]", "[{},{})", "(555) {} {}", "[{}] See {}..."]
)
def test_bins_and_other_bracketed_text_are_no_vectors(read, form):
    cells = [form.format(i % 7, i % 7 + 1) for i in range(60)]
    source = read(text_of(TABLE[["a", "b"]], bin=cells))
    np.testing.assert_allclose(source.X, zscore(TABLE[["a", "b"]]))


@pytest.mark.parametrize("row", [0, 30])
def test_one_failed_embedding_does_not_hide_the_others(read, row):
    cells = list(map(str, RNG.normal(size=(60, 20)).round(3).tolist()))
    cells[row] = "[]"
    assert read(text_of(v=cells)).X.shape == (60, 20)
    cells[row] = "rate limit"
    with pytest.raises(ValueError, match=r"column 'v' .* 'rate limit'"):
        read(text_of(v=cells))


@pytest.mark.parametrize("code", [-2147483648, 3.4028235e38])
def test_the_flag_that_the_message_gives_makes_a_far_value_a_gap(read, code):
    content = text_of(b=TABLE["b"].mask(TABLE.index < 5, code))
    with pytest.raises(ValueError, match="--gaps=") as error:
        read(content)
    flag = next(word for word in str(error.value).split() if "--gaps" in word)
    assert "filled 5 gaps" in "".join(read(content, flag).report)


@pytest.mark.parametrize("code", [-200, -999])
def test_a_negative_code_is_found_among_large_positive_values(read, code):
    incomes = np.where(TABLE.index < 5, code, np.linspace(0, 9000, 60).round(1))
    with pytest.raises(ValueError, match=f"'income' has '{code}"):
        read(text_of(income=incomes))


def test_a_mistyped_answer_does_not_flatten_a_scale_of_five(read):
    answers = np.where(TABLE.index == 7, 55, TABLE.index % 5 + 1)
    with pytest.warns(UserWarning, match="'55' in row 8 of the column 'answer'"):
        read(text_of(answer=answers))


@pytest.mark.parametrize("longer", ["0,1", "1,2,3"])
def test_lists_of_many_kinds_change_no_other_column(read, longer):
    lists = [longer if i % 9 == 0 else f"{i},{i + 1}" for i in range(60)]
    counts = np.arange(60)[::-1] * 37 + 100
    table = pd.DataFrame({"price": [f"{n:,}" for n in counts]})
    if longer == "0,1":
        table["a"] = TABLE["a"]
    with pytest.warns(UserWarning, match="'tags' is taken for a list"):
        source = read(text_of(table, tags=lists), "--unscaled")
    np.testing.assert_array_equal(source.X[:, -1], counts)


@pytest.mark.parametrize("label", ["Overall mean", "Durchschnitt", ""])
def test_rounded_means_stop_the_command_wherever_their_label_is(read, label):
    table = TABLE.assign(d=TABLE["a"] + 0.3, e=TABLE["b"] + 0.6).rename(
        index="#{}".format
    )
    table.loc[label] = table.mean().round()
    with pytest.raises(ValueError, match=r"Row 61 .* --skip-footer 1"):
        read(text_of(table, name=table.index))


def test_a_quotation_mark_swallows_no_rows_though_one_is_uneven(read):
    content = text_of(name=[f"<{i}>" for i in range(60)])
    content = content.replace("<5>", '"x').replace("<40>", 'x"').replace("<9>", "x, y")
    with pytest.raises(ValueError, match="Row 11 has 5 cells"):
        read(content)


def test_far_values_at_both_ends_do_not_hide_each_other(read):
    centred = (TABLE["b"] - 50).round(2)
    codes = centred.mask(TABLE.index < 5, 9999).mask(TABLE.index > 50, -9999)
    with pytest.raises(ValueError, match="'b' has '-9999"):
        read(text_of(b=codes))
    with pytest.warns(UserWarning, match="would flatten"):
        X = read(text_of(b=centred.mask(TABLE.index < 2, [5800, -6100] * 30))).X
    assert X[2:, 1].std() > 0.7


def test_clipped_values_are_not_taken_for_one_that_repeats(read):
    typos = TABLE["b"].mask(TABLE.index < 4, [610, 58_000, 51_000, 62_000] * 15)
    with pytest.warns(UserWarning, match="would flatten"):
        assert read(text_of(b=typos), "--unscaled").X[:, 1].max() < 100


@pytest.mark.parametrize("suffix", "+*")
def test_a_sign_after_most_cells_is_named(read, suffix):
    cells = [f"{x}{suffix * bool(i % 9)}" for i, x in enumerate(TABLE["a"])]
    with pytest.raises(ValueError, match=rf"'a' has .*[0-9]\{suffix}'"):
        read(text_of(a=cells))
