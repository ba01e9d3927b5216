"""Files as people save them give the clean file's result, or an error that names the cause."""

import csv
import gzip
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogsig_infer import CogsigError
from cogsig_infer.tables import decoding, open_table, table_writer, write_table

NAMES = ["sentence_id", "word_id", "word"]
WORDS = ["None", "NA", "null", "nan", "true", "007", "1e5", '"Hello,', "café", 'there."', '"so"']
ROWS = [["0", str(place), word] for place, word in enumerate(WORDS)]
FORMATS = ["csv", "tsv", "jsonl", "csv.gz", "tsv.gz", "jsonl.gz", "parquet", "xlsx"]


def saved(rows=ROWS, names=NAMES, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([names, *rows])
    return text.getvalue()


def cells(path, encoding=None):
    batch = open_table(path, NAMES, encoding).whole().batch
    return [list(row) for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)]


def write(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", saved()),
        ("semicolons.csv", saved(delimiter=";")),
        ("pipes.csv", saved(delimiter="|")),
        ("windows.csv", saved(lineterminator="\r\n").encode("cp1252")),
        ("old_mac.csv", saved(lineterminator="\r")),
        ("bom.csv", saved().encode("utf-8-sig")),
        ("unended.csv", saved().rstrip()),
        ("all_quoted.csv", saved(quoting=csv.QUOTE_ALL)),
        ("title.csv", "Text\nMy words, as of today\n\n" + saved()),
        ("empty_rows.csv", saved().replace("\n", "\n\n,,\n  \n")),
        ("header.csv", saved(names=["Sentence ID", " WORD_ID", "Word "])),
        ("raw.tsv", "\n".join(map("\t".join, [NAMES, *ROWS]))),
        ("escaped.tsv", saved(delimiter="\t")),
        ("all_quoted.tsv", saved(delimiter="\t", quoting=csv.QUOTE_ALL)),
        ("data_viewer.xls", saved(delimiter="\t").encode("utf-16")),
        ("joined.csv", saved(ROWS[:3]) + saved(ROWS[3:])),
        ("from_r.txt", saved(delimiter=" ", quoting=csv.QUOTE_ALL)),
        ("json.txt", "\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in ROWS)),
        ("table.txt", saved(delimiter="\t")),
        ("packed.CSV.GZ", gzip.compress(saved().encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value[:30] else "",
)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, name, content):
    assert cells(write(tmp_path, content, name)) == ROWS


def as_r_writes(mark, quote, row_names):
    """`write.table`, which quotes only strings, and gives the row names no cell in the header."""

    def string(cell):
        return '"' + cell.replace('"', '\\"') + '"' if quote else cell

    lines = [list(map(string, NAMES))]
    for number, (*ids, word) in enumerate(ROWS, 1):
        lines.append([string(str(number))] * row_names + [*ids, string(word)])
    return "".join(mark.join(line) + "\n" for line in lines)


@pytest.mark.parametrize("name", ["a.txt", "a.dat"])
@pytest.mark.parametrize("row_names", [True, False])
@pytest.mark.parametrize("quote", [True, False])
@pytest.mark.parametrize("mark", " \t")
def test_what_r_writes_is_a_table(tmp_path, name, mark, quote, row_names):
    path = write(tmp_path, as_r_writes(mark, quote, row_names), name)
    assert open_table(path, NAMES).names == [""] * row_names + NAMES
    assert cells(path) == [[str(n)] * row_names + row for n, row in enumerate(ROWS, 1)]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('"word"\n"1" "New York"\n"2" "is"\n', [["1", "New York"], ["2", "is"]]),
        ('"word","n"\n"first","a",2\n', [["first", "a", "2"]]),
        ('"who" "ms"\n"ida" 210\n"ole" NA\n', [["ida", "210"], ["ole", "NA"]]),
        ("who word_id word\r\nida 1 Go\r\nida 2 on\r\n", [["ida", "1", "Go"], ["ida", "2", "on"]]),
        ("sentence_id word\ns1 Go\n", [["s1", "Go"]]),
    ],
)
def test_small_tables_from_r(tmp_path, content, rows):
    assert cells(write(tmp_path, content, "a.txt")) == rows


def test_a_separator_at_the_end_of_each_row_shifts_no_column(tmp_path):
    with pytest.raises(CogsigError, match="line 2: this row does not have the header's 2 cells"):
        cells(write(tmp_path, "word_id\tword\n1\tGo\t\n2\ton\t\n", "a.tsv"))


@pytest.mark.parametrize("ending", FORMATS)
def test_what_is_written_reads_back_as_typed(tmp_path, ending):
    write_table(pd.DataFrame(ROWS, columns=NAMES), tmp_path / f"out.{ending}")
    assert cells(tmp_path / f"out.{ending}") == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('word,n\na,1\n"Hello,2\nb,3\n', "line 3: a quote opens here and never closes"),
        ('word,n\n"a\nb",1\n\n"Hello" there,2\n', "line 5: a quote opens here and does not close"),
        ("word,n\na,1\nHello,,2\n", "line 3: this row does not have the header's 2 cells"),
        ("1,2\n3,4\n", "no header with a column such as sentence_id"),
        ("\n\n", "is empty"),
        (b"PAR1 cut short", "not a whole Parquet file"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        ("word," + "x," * 20_000, "more than 16,384 columns"),
        ("1,The\n1,word\n1,is\n", "no header with a column such as"),
        ("word_id,word\n1,a,b\n2,c,d\n", "line 2: this row does not have the header's 2 cells"),
        ("word\ncafé\n".encode() + "it’s\n".encode("cp1252"), "line 3: this is not utf-8"),
        ('{"word": "cut \\ud83d"}', "line 1: .* half a surrogate pair"),
    ],
    ids=range(12),
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(CogsigError, match=message):
        cells(write(tmp_path, content))


def test_a_cut_gzip_file_is_refused(tmp_path):
    with pytest.raises(CogsigError, match="not a whole gzip file"):
        cells(write(tmp_path, gzip.compress(saved().encode())[:-9], "cut.csv.gz"))


def test_an_endless_row_is_refused(tmp_path):
    with pytest.raises(CogsigError, match=r"line 2: .* limit of 16 MB"):
        cells(write(tmp_path, 'word\n"' + "a" * 18_000_000))


def test_the_first_accent_and_quote_may_come_late(tmp_path):
    rows = [["0", "0", "plain"]] * 150_000 + ROWS
    for delimiter in ",\t":
        assert cells(write(tmp_path, saved(rows, delimiter=delimiter)))[-len(ROWS) :] == ROWS
    late = write(tmp_path, saved(rows).encode("cp1252"))
    with pytest.raises(CogsigError, match=r"line 150010: .*--encoding"):
        cells(late)
    assert cells(late, "cp1252")[-len(ROWS) :] == ROWS


def test_a_tsv_cell_may_hold_line_breaks_if_it_is_quoted(tmp_path):
    rows = [["0", "0", "two\nlines"], ["0", "1", "a\ttab"]]
    assert cells(write(tmp_path, saved(rows, delimiter="\t"), "texts.tsv")) == rows


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        (["212,5", ".", "3", " 1.234,5 "], [212.5, np.nan, 3, 1234.5]),
        (["1,234.5", "NA", "", "1e3", "−2", "+4"], [1234.5, np.nan, np.nan, 1000, -2, 4]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,250", "3"], "row 2: word is '1,250', where the comma may mark"),
        (["1.5", "2,5"], "row 3: word is '2,5', but other rows have a decimal point"),
        (["1", "1", "fast"], "row 4: word is 'fast', which is not a number"),
    ],
)
def test_numbers_as_people_type_them(tmp_path, typed, numbers):
    chunk = open_table(write(tmp_path, saved([["0", "0", n] for n in typed])), NAMES).whole()
    if isinstance(numbers, str):
        with pytest.raises(CogsigError, match=numbers):
            chunk.numbers("word")
    else:
        np.testing.assert_array_equal(chunk.numbers("word"), numbers)


def test_json_values_are_not_reinterpreted(tmp_path):
    rows = [
        {"word": "2021-03-04", "id": 2**70, "n": 2**60 + 1, "tags": ["a"], "mixed": "one"},
        {"word": "2022-05-06", "id": 5, "n": None, "tags": [], "mixed": 2},
    ]
    path = write(tmp_path, "\n\n".join(map(json.dumps, rows)), "t.jsonl")
    assert cells(path) == [
        ["2021-03-04", str(2**70), 2**60 + 1, ["a"], "one"],
        ["2022-05-06", "5", None, [], "2"],
    ]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("{oops", "not a JSON"),
        ("null", "not a JSON"),
        ('{"Word": "b", "n": 1}', "there is no key word"),
        ('{"word": "b", "tags": 1}', "tags is"),
    ],
)
def test_a_late_json_fault_names_its_line(tmp_path, monkeypatch, last, message):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 64)
    with pytest.raises(CogsigError, match=f"line 31: {message}"):
        cells(write(tmp_path, '{"word": "a", "tags": ["x"]}\n' * 30 + last, "t.jsonl"))


def test_a_workbook_may_have_notes_titles_and_gaps(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [[], ["A title"], [None, *NAMES], [None, 1, 1, "007"], [], [None, 1, 2, 1984]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert cells(tmp_path / "book.xlsx") == [["1", "1", "007"], ["1", "2", "1984"]]
    assert open_table(tmp_path / "book.xlsx", NAMES).whole().rows.tolist() == [4, 6]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(CogsigError, match="several sheets"):
        cells(tmp_path / "book.xlsx")


def test_a_workbooks_numbers_keep_their_digits(tmp_path):
    typed = [1.25e-12, 1234.56789012345, 7, "007", "12345678901234567891"]
    pd.DataFrame({"word": typed}).to_excel(tmp_path / "book.xlsx", index=False)
    assert cells(tmp_path / "book.xlsx") == [[str(value)] for value in typed]


def test_a_workbooks_word_is_not_taken_for_its_header(tmp_path):
    pd.DataFrame({"n": 1, "token": ["The", "word", "is"]}).to_excel(tmp_path / "book.xlsx")
    assert [row[-1] for row in cells(tmp_path / "book.xlsx")] == ["The", "word", "is"]


def test_an_empty_cell_of_a_one_column_sheet_keeps_its_row(tmp_path):
    pd.DataFrame({"word": ["a", None, "b"]}).to_excel(tmp_path / "book.xlsx", index=False)
    assert cells(tmp_path / "book.xlsx") == [["a"], [""], ["b"]]


def test_text_stays_text_in_a_workbook(tmp_path):
    words = ["=1+1", "<script>", "<r><f>1</f></r>", "http://example.org", "{=A1}"]
    write_table(pd.DataFrame({"word": words}), tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(c.value, c.data_type, c.hyperlink) for c in column] == [(w, "s", None) for w in words]


CELL = st.text(st.sampled_from('ab é"\n\r,;\t\\\x01😀'), max_size=6)


@given(st.lists(st.tuples(CELL, CELL), max_size=12), st.sampled_from(",;"), st.integers(30, 90))
def test_reading_agrees_with_the_csv_module_whatever_the_blocks(
    tmp_path_factory, pairs, mark, size
):
    rows = [["0", *pair] for pair in pairs]
    path = write(tmp_path_factory.mktemp("t"), saved(rows, delimiter=mark, lineterminator="\r\n"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", size)
        assert cells(path, "utf-8") == rows


@given(st.lists(st.tuples(CELL, st.floats(allow_nan=False, allow_infinity=False, width=32))))
def test_writing_agrees_with_the_csv_and_json_modules(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("t")
    schema = pa.schema([('a,"', pa.string()), ("x", pa.float32())])
    batch = pa.record_batch([[row[0] for row in rows], [row[1] for row in rows]], schema)
    for name in ("out.csv", "out.jsonl"):
        with table_writer(folder / name, predicted=1) as writer:
            writer.write(writer.encode(batch))
    header, *from_csv = csv.reader(io.StringIO((folder / "out.csv").read_bytes().decode(), ""))
    from_json = [
        json.loads(line).values() for line in (folder / "out.jsonl").read_bytes().splitlines()
    ]
    assert header == schema.names
    for found in (from_csv, from_json):
        expected = [(text, pytest.approx(number, rel=5.1e-6, abs=0)) for text, number in rows]
        assert [(text, float(number)) for text, number in found] == expected


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.csv", 'Go,1.50000,-0.0000250000,210.000,"a,b",2'),
        ("a.jsonl", '{"w":"Go","x":1.50000,"y":-0.0000250000,"z":210.000,"t":"a,b","n":2}'),
    ],
)
def test_added_columns_leave_the_predictions_digits_as_they_are(tmp_path, name, line):
    predicted = {"x": 1.5, "y": -2.5e-5, "z": 210}
    columns = {key: pa.array([value] * 2, pa.float32()) for key, value in predicted.items()}
    batch = pa.record_batch({"w": ["Go"] * 2, **columns, "t": ["a,b"] * 2, "n": [2] * 2})
    with table_writer(tmp_path / name, predicted=3, added=2) as writer:
        writer.write(writer.encode(batch))
    assert (tmp_path / name).read_text().splitlines()[-2:] == [line] * 2


@given(st.lists(st.integers(0, 10**8 - 1)), st.sampled_from([0, -1, 10**8, 2**62, None]))
def test_whole_numbers_are_written_as_python_writes_them(tmp_path_factory, numbers, odd):
    numbers = [*numbers, *(10**power - less for power in range(8) for less in (0, 1)), odd]
    columns = {"n": numbers, "word": ["a"] * len(numbers), "back": [7, *numbers[-2::-1]]}
    with table_writer(path := tmp_path_factory.mktemp("t") / "a.jsonl") as writer:
        writer.write(writer.encode(batch := pa.record_batch(columns)))
    expected = [json.dumps(row, separators=(",", ":")) for row in batch.to_pylist()]
    assert path.read_text().splitlines() == expected
