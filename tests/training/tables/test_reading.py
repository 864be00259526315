import gzip
import json
import re
import tracemalloc

import duckdb
import numpy as np
import pytest

from idsd.common.errors import IdsdError
from idsd.detect.verdicts import ANOMALY, PROBE
from idsd.features.attributes import ATTRIBUTES, COLUMN, CONTEXT, SERVICES
from idsd.training.tables import read_tables, stream_tables, untidy
from tests.labelled import NAMES, as_text, cells_of, labelled_table

TABLE = labelled_table(each=2)
ROWS = cells_of(TABLE)
HEADER = [*NAMES, "label"]
CSV = as_text([HEADER, *ROWS])
ENDS = ["1700000000.5", "fe80::1", "40000", "192.0.2.1", "80"]
END_NAMES = ["ts", "src_ip", "src_port", "dest_ip", "dest_port"]
ARFF = "% made up\n@relation 'x'\n" + "".join(f"@ATTRIBUTE '{name}' real\n" for name in NAMES)


def german(cell):
    return f"{int(cell):,}".replace(",", ".") if cell.isdigit() else cell.replace(".", ",")


def edited(row, name, cell):
    rows = [list(each) for each in ROWS]
    rows[row][HEADER.index(name)] = cell
    return as_text([HEADER, *rows])


@pytest.fixture
def read(tmp_path):
    def read(content, labelled=True):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tables([path], labelled=labelled)

    return read


FORMS = {
    "the Cup's": as_text([*row[:-1], row[-1] + "."] for row in ROWS),
    "NSL-KDD": as_text([*row, "21"] for row in ROWS),
    "ARFF": ARFF + "@attribute class {a,b}\n@data\n% note\n" + as_text(ROWS, ", "),
    "ARFF with an undeclared label": ARFF + "@data\n" + as_text(ROWS),
    "header": CSV,
    "gzip": gzip.compress(CSV.encode()),
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "tabs": as_text(ROWS, "\t"),
    "spaces": as_text(ROWS, " "),
    "decimal commas and thousands": as_text((map(german, row) for row in ROWS), ";"),
    "title": "Connections, week 12" + "," * 40 + "\n\n" + CSV,
    "blank rows": CSV.replace("\n", "\n\n" + "," * 41 + "\n"),
    "capitals": CSV.upper().replace("SRC_BYTES", "Src Bytes"),
    "quotes": as_text([f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]),
    "another order": as_text(row[::-1] for row in [HEADER, *ROWS]),
    "joined files": as_text([HEADER, *ROWS[:4], HEADER, *ROWS[4:]]),
    "pandas": as_text(
        [["", *map(str, range(42))], *([str(at), *row] for at, row in enumerate(ROWS))]
    ),
    "scikit-learn": re.sub(r"([a-zA-Z_]+)", r"b'\1'", as_text(ROWS)),
    "features": as_text([END_NAMES + HEADER, *(ENDS + row for row in ROWS)]),
    "features without a header": as_text(ENDS + row for row in ROWS),
    "JSON lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(read, form):
    table = read(FORMS[form])
    np.testing.assert_array_equal(table.attributes, TABLE.attributes)
    assert table.labels.tolist() == TABLE.labels.tolist()
    assert table.classes.tolist() == [0, 1, 2, 3, 4] * 2


FAULTS = [
    (edited(2, "count", "many"), r"row 4, column 23 \(count\): 'many' is not a number"),
    ("Title\n\n" + edited(0, "hot", ""), r"row 4, column 10 \(hot\): '' leaves the value out"),
    (edited(1, "service", "?"), r"row 3, column 3 \(service\)"),
    (edited(1, "flag", "XX"), r"row 3, column 4 \(flag\): 'XX' is not one of"),
    (edited(1, "duration", "-1"), "row 3, column 1 .* negative"),
    (edited(1, "duration", "1e99"), "row 3, column 1 .* too large"),
    (edited(1, "serror_rate", "50"), "row 3, column 25 .* not between 0 and 1"),
    (edited(3, "label", "nromal"), "row 5, column 42 .* not a known label"),
    (edited(3, "label", "normal,1,2"), "row 5 has 44 columns, but row 1 has 42"),
    (edited(3, "label", '"normal'), "row 5: a quote is never closed"),
    ("0,tcp,http\n" + as_text(ROWS), "row 2 has 42 columns, but row 1 has 3"),
    (CSV[:-40], "row 11, column"),
    (CSV.replace("urgent", "other"), "the header lacks urgent"),
    (as_text([*row, row[0]] for row in [HEADER, *ROWS]), "more than one column named duration"),
    (as_text(row[:-1] for row in ROWS), "has no labels"),
    (as_text([HEADER]), "no rows"),
    ("", "no rows"),
    (CSV.encode("utf-16"), "not UTF-8"),
    (gzip.compress(CSV.encode())[:-30], "cut off"),
    (ARFF + "@data\n{0 1}\n", "sparse"),
    (FORMS["JSON lines"][:-5], "row 10 is not one JSON object"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[each[1] for each in FAULTS])
def test_a_fault_is_named(read, content, message):
    with pytest.raises(IdsdError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(IdsdError, match=r"cannot read .*absent: No such file"):
        read_tables([tmp_path / "absent"], labelled=False)


def test_an_unknown_service_is_other(read):
    table = read(edited(0, "service", "quic"))
    assert SERVICES[int(table.attributes[0, COLUMN["service"]])] == "other"


@pytest.mark.parametrize(("label", "kind"), [("Probe:masscan", PROBE), ("attack", ANOMALY)])
def test_labels_beyond_the_cups(read, label, kind):
    table = read(edited(0, "label", label))
    assert (table.labels[0], table.classes[0]) == (label.lower(), kind)


def test_labels_are_not_checked_unless_wanted(read):
    assert read(edited(0, "label", "?"), labelled=False).classes is None


def test_context_attributes_are_kept_if_every_file_has_them(tmp_path):
    wide, narrow = tmp_path / "wide", tmp_path / "narrow"
    context = [attribute.name for attribute in ATTRIBUTES[len(NAMES) :]]
    wide.write_text(as_text([HEADER + context, *(row + ["1"] * len(context) for row in ROWS)]))
    narrow.write_text(CSV)
    attributes = read_tables([wide], labelled=True).attributes
    assert attributes.shape[1] == len(ATTRIBUTES)
    assert attributes[:, len(NAMES) :].all()
    assert read_tables([wide, narrow], labelled=True).attributes.shape == (20, len(NAMES))


def test_a_table_may_end_at_any_context_attribute_but_not_skip_one(read):
    def table(context):
        names = [attribute.name for attribute in context]
        return as_text([HEADER + names, *(row + ["1"] * len(names) for row in ROWS)])

    assert read(table(CONTEXT[:36])).attributes.shape[1] == len(NAMES) + 36
    with pytest.raises(IdsdError, match=f"the header lacks {CONTEXT[0].name}$"):
        read(table(CONTEXT[1:]))


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#REF!", "#NAME?"])
@pytest.mark.parametrize("row", [0, 3])
def test_a_spreadsheet_error_does_not_turn_its_row_into_a_comment(read, error, row):
    with_ends = [ENDS + each for each in ROWS]
    with_ends[row][0] = error
    assert len(read(as_text(with_ends)).attributes) == len(ROWS)
    with pytest.raises(IdsdError, match=rf"row {row + 2}, column 1 \(duration\)"):
        read(edited(row, "duration", error))


def test_corrected_has_the_cups_class_counts(public_data):
    table = read_tables([public_data / "kdd/corrected.gz"], labelled=True)
    assert np.bincount(table.classes).tolist() == [60_593, 4166, 229_853, 16_189, 228]


def test_nsl_kdd_reads_alike_as_text_and_as_arff(public_data):
    text, arff = (
        read_tables([public_data / f"kdd/KDDTest-21.{kind}.gz"], labelled=True)
        for kind in ("txt", "arff")
    )
    np.testing.assert_array_equal(text.attributes, arff.attributes)
    np.testing.assert_array_equal(text.classes > 0, arff.classes == ANOMALY)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_too_large_for_memory_is_refused_before_parsing(tmp_path, monkeypatch, pack):
    path = tmp_path / "rows"
    path.write_bytes(pack(b"0," * 1_500_000))
    monkeypatch.setattr("idsd.training.tables.reading.memory_limit_bytes", lambda: 10**7)
    with pytest.raises(IdsdError, match="rows: has over 2 MB of text"):
        read_tables([path], labelled=False)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("idsd.training.tables.formats.PIECE_CHARACTERS", 1200)


@pytest.mark.parametrize("form", FORMS)
def test_pieces_give_the_same_rows_as_the_whole(read, request, form):
    whole = read(FORMS[form])
    request.getfixturevalue("small_pieces")
    np.testing.assert_array_equal(read(FORMS[form]).attributes, whole.attributes)


def test_a_stream_gives_rows_until_a_fault_and_names_its_row(tmp_path, small_pieces):
    noted = [[*row, '"two\nlines"'] for row in ROWS]
    path = tmp_path / "table"
    path.write_text(as_text(noted * 9))
    assert sum(map(len, stream_tables([path], labelled=True))) == 90
    path.write_text(CSV * 5 + edited(3, "hot", "-1"))
    pieces = stream_tables([path], labelled=True)
    assert 0 < len(next(pieces)) < 50
    with pytest.raises(IdsdError, match=r"row 60, column 10 \(hot\): '-1' is negative"):
        list(pieces)


def test_a_line_without_end_is_refused(read, small_pieces):
    with pytest.raises(IdsdError, match="row 12 has over 1,200 characters"):
        read(CSV + "0," * 2000)


def test_every_json_row_counts_and_so_does_every_key(read):
    rows = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    lines = [json.dumps(row) + "\n" for row in rows]
    with pytest.raises(IdsdError, match="row 1 is not one JSON object"):
        read("".join(lines)[30:])
    with pytest.raises(IdsdError, match=rf"row 1, column 43 \({CONTEXT[0].name}\)"):
        read("".join(lines) + json.dumps(rows[0] | {CONTEXT[0].name: 1}))


def test_json_rows_with_keys_of_their_own_take_little_memory(read):
    row = dict(zip(HEADER, ROWS[0], strict=True))
    text = "".join(json.dumps(row | {f"own{n}": 1}) + "\n" for n in range(2000))
    tracemalloc.start()
    try:
        assert len(read(text)) == 2000
        assert tracemalloc.get_traced_memory()[1] < 20 * len(text)
    finally:
        tracemalloc.stop()


def test_parquet_gives_the_same_table(read, tmp_path):
    (tmp_path / "rows.csv").write_text(CSV)
    duckdb.read_csv(str(tmp_path / "rows.csv")).write_parquet(str(tmp_path / "rows.parquet"))
    table = read((tmp_path / "rows.parquet").read_bytes())
    np.testing.assert_array_equal(table.attributes, read(CSV).attributes)


@pytest.mark.parametrize("cell", ["0x10", "1e", "inf", "", "1 2", "-1"])
def test_a_cell_that_only_starts_like_a_number_is_refused(read, cell):
    with pytest.raises(IdsdError, match=r"row 3, column 1 \(duration\)"):
        read(edited(1, "duration", cell))


@pytest.mark.parametrize("form", ["header", "quotes", "tabs", "features", "JSON lines"])
def test_what_programs_write_needs_no_slow_reader(read, monkeypatch, form):
    monkeypatch.delattr(untidy, "read_untidy")
    assert len(read(FORMS[form])) == len(ROWS)
