"""Every row is read, counted as left out, or the cause of a refusal."""

import csv
import io
import json
import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pandas as pd
import pytest

from cogsig_infer import CogsigError, predict_files
from cogsig_infer.notes import Notes
from cogsig_infer.tables import PlainText, decoding, open_table, open_table_or_text, write_table

NAMES = ["word", "text", "sentence_id", "id", "item", "trial", "page", "speaker", "TRT", "FFD"]


def opened(tmp_path, name, content, notes=None):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return open_table_or_text(tmp_path / name, NAMES, notes=notes)


def columns(table, only=None):
    return table.whole(only).batch.to_pydict()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "prose",
    [
        "Act one. The door opens slowly.\n\nSpeaker\tText\nIda\tWho is there?\nOle\tOnly me.\n",
        "The form was short.\n\nIt had these fields:\nid,text\n",
        "Each page, item, trial\nand so on, was read twice\n",
        "Turn the page, item by item.\nThen stop, and rest.\n",
        "Roses are red\nviolets are blue\nthe last line is long\nitem,page\nx,y\n",
        "| id | text |\n|---|---|\n| 1 | Go. |\n",
        "page\nafter page\n",
        "Read each page and item\nthen put the book down\nand go off to bed\n",
        "Turn the page\nto number 1\nor number 2\n",
        "Each page item\n1 buy the milk\n2 get some eggs\n",
        '"Yes" "No"\n"Why" "Well"\n',
        "The form was short.\n\nid,text\n" + "1,Yes\n2,No\n" * 20,
        "表很短。\n\nid,text\n" + "1,Yes\n2,No\n" * 20,
        "We wrote down each word, as in the rows that follow.\nitem,page,word\n1,1,Go\n2,1,on\n",
        "Act I\nAct II\nAct III\n",
        "1\tThe dog barks.\n2\tThe cat sleeps.\n3\tNobody wakes.\n",
        "Dear Ida, 1\nDear Ole, 2\nDear Eva, 3\n",
        '{"a": 1} is how an object is written.\n',
        '{"a": 1}\nThat was an object.\nThis is not.\n',
    ],
)
def test_prose_stays_whole(tmp_path, prose):
    text = opened(tmp_path, "a.txt", prose)
    assert isinstance(text, PlainText)
    assert "".join(text.blocks) == prose


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("header", [["a", "b", "c"], ["sentence_id", "b", "word"]])
@pytest.mark.parametrize("mark", ",;\t")
@pytest.mark.parametrize("titles", [[], ["Pilot"], ["Pilot{0}{0}", "Room{0}4{0}"]])
def test_a_header_is_found_by_names_or_by_shape(tmp_path, name, header, mark, titles):
    rows = [["1", str(n), word] for n, word in enumerate(["The", "word", "item", "is", "page"])]
    lines, notes = [*(t.format(mark) for t in titles), *map(mark.join, [header, *rows])], Notes()
    table = opened(tmp_path, name, "\n".join(lines), notes)
    assert columns(table) == dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    assert sum(omission.count for omission in notes.left_out) == len(titles)


def test_an_export_may_open_with_a_sentence(tmp_path):
    content, notes = "Times are in ms.\nitem\tword\tTRT\n" + "1\tGo\t200\n" * 5, Notes()
    assert columns(opened(tmp_path, "a.txt", content, notes))["TRT"] == ["200"] * 5
    assert notes.lines[0].startswith("Left out 1 line above the header")


@pytest.mark.parametrize("title", ["Text", "Trial,4", '"Pilot', "We ran this in May, twice."])
def test_a_title_is_no_header(tmp_path, title):
    table = opened(tmp_path, "a.csv", title + "\nn,stars,text\n1,5,Go.\n2,4,Stop.\n")
    assert columns(table)["text"] == ["Go.", "Stop."]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
def test_a_single_column_keeps_its_commas(tmp_path, name):
    texts = ["Well, no.", "Yes; go, now.", "a, text, b", "c\td"]
    assert columns(opened(tmp_path, name, "\n".join(["text", *texts]))) == {"text": texts}


@pytest.mark.parametrize("only", [None, ["text"]])
@pytest.mark.parametrize("again", ["n,text", "N, Text", '\ufeff"n","text"', "id,text"])
def test_a_repeated_header_is_counted(tmp_path, again, only):
    notes = Notes()
    table = opened(tmp_path, "a.csv", f"n,text\n1,text\n2,Go.\n{again}\n3,Stop.\n", notes)
    assert columns(table, only)["text"] == ["text", "Go.", "Stop."]
    assert notes.lines == [f"Left out 1 row that repeated the header ({table.source}, row 4)."]


@pytest.mark.parametrize(
    ("header", "row", "again"),
    [
        ("genre,text", "poem,It rained.", "kind,text"),
        ("text,by", "It rained.,ida", "Text,Author"),
        ("id,text", "ab,It rained.", "key,text"),
        ("item,word,pos", "1,It,PRP", "item,word,tag"),
    ],
)
def test_a_header_may_come_again_with_a_new_name(tmp_path, header, row, again):
    notes = Notes()
    table = opened(tmp_path, "a.csv", "\n".join([header, row, again, row, again, row]), notes)
    assert table.whole().rows.tolist() == [2, 4, 6]
    assert notes.lines[0].startswith("Left out 2 rows that repeated the header")


@pytest.mark.parametrize("label", ["poem", "p7", ""])
def test_the_text_text_stays_beside_a_label_or_an_id(tmp_path, label):
    table = opened(tmp_path, "a.csv", f"genre,text\npoem,It rained.\n{label},text\nsong,We sang.")
    assert columns(table)["text"] == ["It rained.", "text", "We sang."]


def test_words_that_are_names_stay(tmp_path):
    table = opened(tmp_path, "a.csv", "word,kind\na,b\nword,word\nword,item\npage,kind\n")
    assert columns(table)["word"] == ["a", "word", "word", "page"]
    assert columns(opened(tmp_path, "b.csv", "word\na\nword\n"))["word"] == ["a", "word"]
    assert columns(opened(tmp_path, "c.csv", "text\nA b.\ntext\nC d."))["text"] == ["A b.", "C d."]


@pytest.mark.parametrize("again", ["TRT,word", "word,FFD", "form,TRT"])
def test_another_header_is_refused(tmp_path, again):
    with pytest.raises(CogsigError, match="row 4: another header"):
        columns(opened(tmp_path, "a.csv", f"word,TRT\na,1\nb,2\n{again}\n3,3\n"))


@pytest.mark.parametrize(
    "content",
    [
        'id,text\nr7,"It began\nr8,It went on\nr9,At 5 foot 3"\nr10,The end\n',
        'id,text,note\n1,A,"\n2,B,"\n3,C,x\n',
        'text,mood\n"So good,happy\nSo bad,sad\nA 7",sad\nFine,happy\n',
    ],
)
def test_quotes_that_swallow_rows_are_refused(tmp_path, content):
    with pytest.raises(CogsigError, match="row 2: a quote opens here and closes on line"):
        columns(opened(tmp_path, "a.csv", content), ["text"])


@pytest.mark.parametrize(
    "ids",
    [
        [str(uuid.UUID(int=random.Random(n).getrandbits(128))) for n in range(5)],
        ["kQx_7Lw", "Zr4-pTa", "mm0Rb2c", "o9HHe1s", "Yv3dKu8"],
        ["ida", "ole", "eva", "nils", "tove"],
        ["posts/tide.html", "posts/fog.html", "news/ice.html", "news/gale.html", "posts/sun.html"],
        [f"2031-0{n}-12 0{n}:30" for n in range(1, 6)],
    ],
)
@pytest.mark.parametrize("form", ["{0},{1}", "{1},{0}"])
def test_swallowed_rows_are_known_by_ids_of_any_kind(tmp_path, ids, form):
    texts = ["text", "Calm.", '"It began', "It went on", 'A plank of 9"', "Over."]
    content = "\n".join(map(form.format, ["id", *ids], texts))
    with pytest.raises(CogsigError, match="row 3: a quote opens here and closes on line 5"):
        columns(opened(tmp_path, "a.csv", content))


@pytest.mark.parametrize("titles", [["1984", "The long way home"], ["灯台", "夕方"]])
@pytest.mark.parametrize("text", ["It cost\n1,200 crowns", "灯台\n階段,明かり"])
def test_the_start_of_a_line_is_no_title(tmp_path, titles, text):
    rows = [["title", "text"], [titles[0], text], [titles[1], "Go."]]
    csv.writer(saved := io.StringIO()).writerows(rows)
    assert columns(opened(tmp_path, "a.csv", saved.getvalue()))["text"] == [text, "Go."]


@pytest.mark.parametrize("text", ["Dear Ida,\nhello", "Two\n3, or 4", "Buy\nmilk,eggs", "a\n\nb"])
def test_a_text_may_have_lines_and_commas(tmp_path, text):
    csv.writer(saved := io.StringIO()).writerows([["id", "text"], [1, text], [2, "Go."]])
    assert columns(opened(tmp_path, "a.csv", saved.getvalue()))["text"] == [text, "Go."]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy u řeky"),
        ("cp1251", "Гёте писал стихи и романы всю свою долгую жизнь"),
        ("cp1252", "Le garçon a déjà mangé sa crème brûlée à l’école"),
        ("cp1253", "Ο φύλακας ανέβηκε τις σκάλες του φάρου το βράδυ"),
        ("cp1254", "Bekçi akşamüstü ışığı yakmak için yukarı çıktı"),
        ("cp1255", "השומר עלה במדרגות המגדלור בשעת ערב"),
        ("cp1256", "صعد الحارس درج المنارة في المساء"),
        ("cp932", "灯台守は 夕方に 階段を 上って 明かりを つけました"),
        ("cp949", "등대지기는 저녁에 계단을 올라가 불을 켰습니다"),
        ("gb18030", "每天 傍晚 他们 没有 时间 吃饭 ， 因为 这个 工作 很 重要"),
        ("mac-roman", "She said that the café was “closed” – how naïve"),
        ("utf-16", "灯台 café"),
    ],
)
def test_old_code_pages_are_read_and_named(tmp_path, encoding, text):
    rows = "".join(f"{n},{word}\n" for n, word in enumerate(text.split()))
    table = opened(tmp_path, "a.csv", f"id,word\n{rows}".encode(encoding))
    assert (table.encoding, columns(table)["word"]) == (encoding, text.split())
    plain = opened(tmp_path, "a.txt", text.encode(encoding))
    assert (plain.encoding, "".join(plain.blocks)) == (encoding, text)


@pytest.mark.parametrize("late", [1.5, "x9"])
@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_json_column_widens_down_the_file(tmp_path, monkeypatch, predictor, late, ending):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 200)
    values = [*range(30), late, 7]
    lines = [json.dumps(dict(sentence_id=s, word="a", n=n)) for s, n in enumerate(values)]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    predict_files(tmp_path / "a.jsonl", out := tmp_path / f"out.{ending}", predictor)
    found = getattr(pd, f"read_{ending}")(out).n.tolist()
    assert found == list(map(type(late), values))
    assert len(list(tmp_path.iterdir())) == 2


def read_back(path):
    if path.suffix == ".jsonl":
        return pd.DataFrame(map(json.loads, path.read_text().splitlines()))
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": pd.read_excel}
    return readers[path.suffix](path)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("level", ["word", "region", "sentence", "text"])
@pytest.mark.parametrize("key", ["text", "word"])
def test_an_id_widens_at_every_level(tmp_path, monkeypatch, predictor, key, level, ending):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 300)
    ids = [*range(30), "last", 31]
    regions = "/" if (key, level) == ("text", "region") else None
    rows = [{"text_id": n, key: "/Go." if regions else "Go.", "region": 1, "n": n} for n in ids]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = tmp_path / f"out.{ending}"
    predict_files(path, out, predictor, level=level, regions=regions, keep=["n"])
    assert list(map(str, read_back(out).text_id)) == list(map(str, ids))


def test_late_json_keys_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 64)
    rows, notes = [{"text": "Go."}] * 20, Notes()
    rows = [*rows, {"text": "Go.", "a": 1}, *rows, {"text": None, "b": 1}]
    table = opened(tmp_path, "a.jsonl", "\n".join(map(json.dumps, rows)), notes)
    assert columns(table) == {"text": [row["text"] for row in rows]}
    assert [omission.where[-10:] for omission in notes.left_out] == ["line 21: a", "line 42: b"]


@pytest.mark.parametrize("line", [9, 25, 40])
def test_a_word_table_loses_no_late_key(tmp_path, monkeypatch, predictor, line):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 200)
    rows = [{"sentence_id": n, "word": "Go."} for n in range(40)]
    rows[line - 1]["mood"] = "calm"
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = tmp_path / "out.csv"
    with pytest.raises(CogsigError, match=f"line {line}: mood is a key .* line 1 too, as null"):
        predict_files(path, out, predictor)
    assert predict_files(path, out, predictor, level="sentence") == 40  # It has no such columns.
    rows[0]["mood"] = None
    path.write_text("\n".join(map(json.dumps, rows)))
    predict_files(path, out, predictor)
    assert pd.read_csv(out).mood.dropna().to_dict() == {line - 1: "calm"}


def test_a_workbook_accounts_for_its_sheets_and_rows(tmp_path):
    data = [["Pilot"], ["id", "item", "text"], [1, 1, "Go."], ["ID", "Item", "Text"], [2, 1, "No."]]
    path, notes = workbook(tmp_path / "a.xlsx", ages=[["id", "age"], [1, 30]], data=data), Notes()
    with ThreadPoolExecutor() as pool:
        table = pool.submit(open_table, path, NAMES, None, notes).result()
    assert columns(table)["text"] == ["Go.", "No."]
    assert [omission.what for omission in notes.left_out] == ["sheet", "line", "row"]
    with pytest.raises(CogsigError, match=r"several sheets \(data, new\)"):
        open_table(workbook(path, data=data, new=[["n", "text"], [1, "Yes."]]), NAMES)


def test_cells_with_errors_are_counted(tmp_path):
    rows = [[], ["id", "text"], [1, "Go."], [2, "#REF!"], ["#N/A", "No."], [4, "#DIV/0!"]]
    path, notes = workbook(tmp_path / "a.xlsx", sums=[["#NUM!"]], data=rows), Notes()
    assert columns(open_table(path, NAMES, notes=notes))["text"] == ["Go.", "", "No.", ""]
    assert f"Left out 3 cells with an error such as #NAME? ({path}, first in row 4)." in notes.lines


@pytest.mark.parametrize("cell", ["XFD1048576", "ZZ200000"])
def test_a_far_cell_is_refused(tmp_path, cell):
    book = openpyxl.Workbook(write_only=False)
    book.active["A1"], book.active["A2"], book.active[cell] = "text", "Go.", "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(CogsigError, match="stray cell far from its table"):
        open_table(tmp_path / "a.xlsx", NAMES)


def test_too_many_columns_for_a_sheet_are_refused(tmp_path):
    with pytest.raises(CogsigError, match="A sheet holds 16,384 columns"):
        write_table(pd.DataFrame(columns=range(16_385), dtype=float), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_no_shuffle_of_known_names_makes_prose_a_table(tmp_path):
    draw = random.Random(0)
    words = [*NAMES, "the", "a", "of", "was", "read", "12"]
    for _ in range(200):
        lines = [
            ", ".join(" ".join(draw.choices(words, k=draw.randint(1, 4))) for _ in range(3))
            + " at last."
            for _ in range(draw.randint(1, 6))
        ]
        assert isinstance(opened(tmp_path, "a.txt", "\n".join(lines)), PlainText), lines
