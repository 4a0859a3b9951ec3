from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jitsne._table.read.fcs import read_events

from .fcs_files import fcs_bytes, spillover, write_fcs

pytest.importorskip("flowio")

DYES = ["FITC-A", "PE-A", "APC-A"]
# It isn't symmetric, so a transposed matrix gives other values.
SPILL = np.array([[1, 0.3, 0.02], [0.05, 1, 0.2], [0, 0.1, 1]])
MATRIX = {"$SPILLOVER": spillover(DYES, SPILL)}


def signals(columns=3):
    return np.random.default_rng(0).uniform(0, 250, (40, columns))


def read(channels, keywords=None, values=None, **layout):
    values = signals(len(channels)) if values is None else values
    return read_events(write_fcs("a.fcs", values, channels, keywords, **layout))


def table(events, field="linear"):
    return np.column_stack([getattr(channel, field) for channel in events.channels])


def cofactors(events):
    return {channel.cofactor for channel in events.channels if not channel.aside}


def asides(channels, keywords=None):
    return [channel.aside for channel in read(channels, keywords).channels]


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.1"])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "u1", ">u2", "<u4"])
def test_stored_values_keep_their_type(version, dtype):
    events = read(DYES, dtype=dtype, version=version)
    assert_array_equal(table(events, "stored"), signals().astype(dtype))
    assert_array_equal(table(events), signals().astype(dtype))
    assert events.channels[0].stored.dtype == np.dtype(dtype).newbyteorder("=")
    assert (cofactors(events), events.notes) == ({150}, [f"FCS {version}"])


def test_integers_of_several_widths_keep_them_and_lose_bits_past_their_range():
    values = np.array([[1024 + 7, 70_000, 3], [5, 2, 255]])
    events = read(DYES, {"$P1R": 1024}, values, dtype=["<u2", "<u4", "u1"])
    assert_array_equal(table(events, "stored"), [[7, 70_000, 3], [5, 2, 255]])
    assert [channel.stored.dtype for channel in events.channels] == ["u2", "u4", "u1"]


@pytest.mark.parametrize(
    ("order", "expected"), [("1,2,3,4", 0x030201), ("4,3,2,1", 0x010203)]
)
def test_integers_of_three_bytes_are_read(order, expected):
    keywords = {"$PAR": 1, "$P1B": 24, "$P1R": 2**24, "$BYTEORD": order}
    events = read(DYES, keywords, [[1, 2, 3], [0, 0, 0]], dtype="u1")
    assert_array_equal(table(events, "stored"), [[expected], [0]])


@pytest.mark.parametrize("dtype", ["<f4", "u1"])
def test_an_end_offset_that_is_one_too_high_is_forgiven(dtype, recwarn):
    Path("a.fcs").write_bytes(fcs_bytes(signals(), DYES, dtype=dtype, late=1) + b"0")
    assert_array_equal(table(read_events(Path("a.fcs"))), signals().astype(dtype))
    assert not recwarn


def test_amplification_is_undone_and_gain_counts_only_where_it_is_linear():
    keywords = {"$P1E": "4,0", "$P2E": "3,0.1", "$P2G": 7, "$P3G": 8}
    keywords |= {"$P1R": 1024, "$P2R": 256}
    x, y, z = signals().astype(int).T
    expected = [10 ** (4 * x / 1024), 0.1 * 10 ** (3 * y / 256), z / 8]
    assert_allclose(table(read(DYES, keywords, dtype=">u2")).T, expected)


def test_time_has_no_gain():
    assert_array_equal(table(read(["Time"], {"$P1G": 0.01}, dtype="<f8")), signals(1))


def test_floats_past_their_logarithmic_range_are_linear_already():
    events = read(DYES, {"$P1E": "4,1", "$P1R": 64}, dtype="<f8")
    assert_array_equal(table(events), signals())


@pytest.mark.parametrize(
    "keywords",
    [
        MATRIX,
        {"SPILLOVER": spillover(DYES, SPILL)},
        {"$SPILL": spillover(DYES, SPILL)},
        {"SPILL": spillover(DYES, SPILL), "APPLY COMPENSATION": "TRUE"},
        {"$SPILLOVER": spillover(DYES[::-1], SPILL[::-1, ::-1])},
        {"$SPILLOVER": spillover([2, 3, 4], SPILL)},
        {"$SPILLOVER": spillover(["fitc_A", "PE A", "APC.A"], SPILL)},
        {"$SPILLOVER": spillover(DYES, 100 * SPILL)},
    ],
)
def test_compensation_recovers_the_dyes(keywords):
    truth = signals(4)
    seen = np.column_stack([truth[:, 0], truth[:, 1:] @ SPILL])
    events = read(["FSC-A", "FITC-A", "PE-A:CD4", "APC-A"], keywords, seen, dtype="<f8")
    assert_allclose(table(events), truth)
    assert_array_equal(table(events, "stored"), seen)
    assert events.notes[-1].startswith("compensated by")


def test_compensation_follows_the_gain():
    seen = signals() @ SPILL * [1, 4, 1]
    events = read(DYES, MATRIX | {"$P2G": 4}, seen, dtype="<f8")
    assert_allclose(table(events), signals())


def test_a_matrix_among_the_supplemental_keywords_is_found():
    extra = f"|$SPILLOVER|{MATRIX['$SPILLOVER']}|"
    events = read(DYES, None, signals() @ SPILL, dtype="<f8", extra=extra)
    assert_allclose(table(events), signals())


@pytest.mark.parametrize(
    ("channels", "keywords", "note"),
    [
        ([f"Comp-{dye}" for dye in DYES], MATRIX, "compensated already"),
        ([f"FJComp-{dye}" for dye in DYES], MATRIX, "compensated already"),
        ([f"<{dye}>" for dye in DYES], MATRIX, "compensated already"),
        (DYES, {"$COMP": "2,0,-10,-30,0"}, "as the instrument did it"),
        (DYES, {"$DFC1TO2": "13.4"}, "as the instrument did it"),
        (DYES, {"SPILL": spillover(["B1", "B2"], np.eye(2))}, "nothing to compensate"),
        (DYES, {"$SPILLOVER": spillover(DYES, [])}, "has no values"),
    ],
)
def test_values_that_need_no_compensation_stay(channels, keywords, note):
    events = read(channels, keywords, dtype="<f8")
    assert_array_equal(table(events), signals())
    assert note in events.notes[-1]


def test_a_compensated_channel_is_mapped_for_its_raw_twin_and_keeps_the_name():
    events = read(["PE-A:CD4", "Comp-PE-A:CD4"], MATRIX)
    found = [(channel.name, channel.aside) for channel in events.channels]
    assert found == [("CD4 (PE-A)", "uncompensated"), ("CD4", "")]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"SPILL": spillover(DYES, np.ones((3, 3)))}, "has no inverse"),
        ({"SPILL": spillover(DYES, SPILL * np.nan)}, "has no inverse"),
        ({"SPILL": spillover(["FITC-A", "PE-A", "V1"], SPILL)}, "names 'V1'"),
        ({"SPILL": spillover(["PE-A", "PE-A", "APC-A"], SPILL)}, "names 'PE-A'"),
        ({"SPILL": spillover(DYES, SPILL[:2])}, "no square of numbers"),
        ({"$TOT": 41}, "holds 40 events but says that it has 41"),
        ({"$TOT": 0}, "no list of events"),
        ({"$MODE": "U"}, "no list of events"),
        ({"$BYTEORD": "3,4,1,2"}, "BYTEORD 3,4,1,2"),
        ({"$DATATYPE": "A"}, "DATATYPE A"),
        ({"$DATATYPE": "I", "$P1B": 12}, "PnB 12/32"),
        ({"$BEGINDATA": "00000100"}, "two different places"),
        ({"$PAR": 4}, "lacks the keyword .P4B"),
        ({"$PAR": 0}, "no list of events"),
        ({"$P1G": "nan"}, "invalid value 'nan' for .P1G"),
        ({"$P1E": "4,1", "$P1R": 0}, "impossible logarithmic scale"),
        ({"$P1E": "400,1"}, "impossible logarithmic scale"),
        ({"$BEGINSTEXT": 9}, "lacks the keyword .ENDSTEXT"),
    ],
)
def test_a_file_that_leaves_doubt_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=rf"a\.fcs .*{cause}.*Export"):
        read(DYES, keywords)


@pytest.mark.parametrize("end", [10, 100, -50, -1])
def test_a_file_that_is_cut_short_is_refused(end):
    Path("a.fcs").write_bytes(fcs_bytes(signals(), DYES)[:end])
    with pytest.raises(ValueError, match=r"cut short.*Copy it again"):
        read_events(Path("a.fcs"))


def test_a_file_of_another_format_is_refused():
    Path("a.fcs").write_text("CD3,CD4\n1,2\n")
    with pytest.raises(ValueError, match=r"no FCS file.*true format"):
        read_events(Path("a.fcs"))


@pytest.mark.parametrize("key", ["TOT", "PAR", "BYTEORD", "P2B", "P2R"])
def test_a_missing_keyword_is_named(key):
    content = fcs_bytes(signals(), DYES)
    Path("a.fcs").write_bytes(content.replace(f"${key}".encode(), f"X{key}".encode()))
    with pytest.raises(ValueError, match=rf"a\.fcs .*lacks the keyword \${key}"):
        read_events(Path("a.fcs"))


@pytest.mark.parametrize("dtype", ["<f4", ["<u2", "<u4", "u1"]])
def test_damage_to_any_byte_of_the_keywords_is_forgiven_or_explained(dtype):
    content = fcs_bytes(signals(), DYES, MATRIX | {"$P1E": "4,1"}, dtype=dtype)
    messages = []
    for i in range(int(content[26:34])):
        for byte in (b"x", b"|", b"0", b"-"):
            Path("a.fcs").write_bytes(content[:i] + byte + content[i + 1 :])
            try:
                read_events(Path("a.fcs"))
            except ValueError as error:
                messages.append(str(error))
    assert {message.split()[0] for message in messages} == {"a.fcs"}


def test_blank_offsets_in_the_header_are_taken_from_the_keywords():
    content = fcs_bytes(signals(), DYES, dtype="<f8")
    Path("a.fcs").write_bytes(content[:26] + b" " * 16 + content[42:])
    assert_array_equal(table(read_events(Path("a.fcs"))), signals())


def two_data_sets(version, rows):
    first = fcs_bytes(signals(), DYES, {"$NEXTDATA": 2000}, version=version)
    second = fcs_bytes(2 * signals()[:rows], DYES, version="3.0")
    Path("a.fcs").write_bytes(first.ljust(2000) + second)
    return Path("a.fcs")


@pytest.mark.parametrize(("version", "rows"), [("3.0", 40), ("2.0", 30)])
def test_several_samples_in_one_file_are_refused(version, rows):
    with pytest.raises(ValueError, match="several data sets"):
        read_events(two_data_sets(version, rows))


def test_events_that_are_written_in_two_versions_are_read_once():
    events = read_events(two_data_sets("2.0", 40))
    assert_array_equal(table(events), signals().astype("f4"))


@pytest.mark.parametrize(
    ("detector", "cytometer", "cofactor"),
    [
        ("CD3", "DVSSCIENCES-CYTOF-6.7", 5),
        ("CD3", "Helios", 5),
        ("Nd142Di", None, 5),
        ("(Nd142)Di", None, 5),
        ("CD3(Cd110)Dd", None, 5),
        ("BV421-A", "LSRII", 150),
        ("CD3", None, 150),
        ("BV421-A", "Aurora", 6000),
        ("BV421-A", "ID7000", 6000),
    ],
)
def test_the_cofactor_suits_the_instrument(detector, cytometer, cofactor):
    events = read(["Time", detector], cytometer and {"$CYT": cytometer})
    assert cofactors(events) == {cofactor}
    assert ("mass cytometry" in events.notes) == (cofactor == 5)


def test_transformed_values_are_left_alone():
    values = np.column_stack([np.arcsinh(signals()), 1000 * np.arange(40)])
    ranges = {"$P1R": 7, "$P2R": 7, "$P3R": 7}
    events = read([*DYES, "Time"], MATRIX | {"$P1G": 2} | ranges, values, dtype="<f8")
    assert cofactors(events) == {None}
    assert "transformed already" in events.notes[-1]
    assert_array_equal(table(events), values)


def test_small_integers_and_logarithms_are_not_taken_as_transformed():
    small = signals() / 100
    ranges = {"$P1R": 4, "$P2R": 4, "$P3R": 4}
    assert cofactors(read(DYES, ranges, small, dtype="<u2")) == {150}
    assert None not in cofactors(read(DYES, ranges | {"$P1E": "4,1"}, small))


@pytest.mark.parametrize(("span", "largest"), [(1000, 2.5), (0, 2.5), (10, 250)])
def test_values_are_raw_unless_they_and_their_range_are_both_small(span, largest):
    ranges = {f"$P{n}R": span for n in (1, 2, 3)}
    events = read(DYES, MATRIX | ranges, signals() * largest / 250)
    assert None not in cofactors(events)
    assert events.notes[-1] == "compensated by $SPILLOVER"


def test_names_are_markers_where_there_are_any_and_never_repeat():
    channels = ["A:CD3", "B: ", "C:", "D:d", "E:CD4", "F:CD4", "G", "G"]
    names = [channel.name for channel in read(channels).channels]
    assert names == ["CD3", "B", "C", "D", "CD4 (E)", "CD4 (F)", "G", "G #8"]


@pytest.mark.parametrize(
    ("reason", "channels"),
    [
        ("time", ["Time", "TIME", "HDR-T", "P9:Time (10.24 sec.)"]),
        ("scatter", ["FSC-A", "SSC-B-H", "FS INT LIN", "VSSC-A", "FL9:Violet SSC-A"]),
        ("instrument", ["Event_length", "Cell_length", "Center", "Residual", "Width"]),
        ("instrument", ["LightLoss (Violet)-A", "UV1 (375)-T", "Row", "Column"]),
        ("label", ["Event #", "FileNum", "SampleID", "tSNE1", "UMAP_2"]),
        ("", ["SSEA-4", "TIM-3", "Timer", "CellTrace", "DNA", "FL1-H", "HLA-A"]),
    ],
)
def test_what_is_no_marker_stays_out_by_its_name(reason, channels):
    assert asides(channels) == [reason] * len(channels)


def test_a_mass_cytometers_controls_and_empty_channels_stay_out():
    controls = ["Ir191Di:191Ir_DNA1", "Ce140Di:EQ_Beads", "Pd102Di:BC1"]
    controls += ["BCKG190Di:190BCKG", "Pt195Di:195Pt_Cisplatin"]
    markers = ["Nd142Di:142Nd_CD19", "Eu151Di:CD123_EQ"]
    found = asides([*controls, *markers, "Xe131Di:131Xe"])
    assert found == [*["quality control"] * 5, "", "", "no marker"]


def test_one_channel_is_mapped_for_each_detector():
    out = "height or width"
    assert asides(["PE-H", "PE-A", "PE-W", "APC-H", "APC-W"]) == [out, "", out, "", out]
    assert asides(["FL2-H", "FL2-A"], {"$P1E": "4,0"}) == ["", out]
    assert asides(["RED-HLin", "RED-HLog"], {"$P2E": "4,1"}) == ["", "on another scale"]
    assert asides(["FL1 INT LIN", "FL1 INT LOG"]) == ["on another scale", ""]


def test_channels_without_a_marker_stay_out_only_where_most_have_one():
    assert asides(["A:CD3", "B:CD4", "C"]) == ["", "", "no marker"]
    assert asides(["A:CD3", "B:CD4", "C:C", "D"]) == [""] * 4


def test_a_named_mass_panel_outvotes_more_empty_channels():
    channels = [f"A{n}:CD{n}" for n in range(10)] + [f"B{n}" for n in range(12)]
    assert asides(channels, {"$CYT": "CyTOF"}) == [""] * 10 + ["no marker"] * 12
    assert asides(channels) == [""] * 22


def test_fcs_32_has_no_mode_and_may_mix_its_types():
    keywords = {"$P2DATATYPE": "I", "$P2R": 2**32, "$P3TYPE": "Side Scatter"}
    types = ["<f4", "<u4", "<f4"]
    content = fcs_bytes(signals(), DYES, keywords, dtype=types, version="3.2")
    Path("a.fcs").write_bytes(content.replace(b"$MODE", b"$NOTE"))
    events = read_events(Path("a.fcs"))
    for channel, values, kind in zip(events.channels, signals().T, types, strict=True):
        assert_array_equal(channel.stored, values.astype(kind))
    assert [channel.aside for channel in events.channels] == ["", "", "scatter"]


def test_an_unknown_instruments_cofactor_lies_above_its_noise():
    noise = np.random.default_rng(0).normal(0, 1500, (2000, 3))
    assert cofactors(read(DYES, values=noise)) == {3000}
    assert cofactors(read(DYES, values=noise / 50)) == {150}


def test_a_logarithmic_amplifiers_decades_stay_equally_wide():
    keywords = {
        f"$P{n}{k}": v for n in (1, 2, 3) for k, v in (("E", "4,1"), ("R", 1024))
    }
    stored = np.repeat([[128], [384], [640], [896]], 3, axis=1)
    channel = read(DYES, keywords, stored, dtype="<u2").channels[0]
    steps = np.diff(np.arcsinh(channel.linear / channel.cofactor))
    assert_allclose(steps, np.log(10), rtol=0.02)
