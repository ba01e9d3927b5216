"""Output, notes and errors are the same for any threads and blocks, and by the short way too."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cogsig_infer import CogsigError, Predictor, predict_files
from cogsig_infer.tables import decoding

THAI = "เรือข้ามฟากออกจากท่าแต่เช้าตรู่และยังไม่กลับมาจนถึงตอนนี้"
GERMAN = "Die Fähre ist heute leider nicht gekommen, und wir warten noch immer auf sie."
SENTENCE = "The keeper climbed the lighthouse stairs at dusk, as she had for years."
WAYS = [(1, 1 << 20), (1, 6000), (2, 6000), (8, 6000), (8, 25_000)]
"""Threads, and the bytes of a block."""


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_lines(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(name).write_text("\n".join(lines) + "\n", "utf-8")


def text_table():
    rows = [{"id": n, "text": f"{SENTENCE} Ferry {n} left."} for n in range(600)]
    rows[70]["text"], rows[75], rows[150]["text"] = THAI, '{"text": "Cu', GERMAN
    rows[200]["text"] = "<!doctype html><p>It came.</p><pre><code>x = 1</code></pre>"
    rows[330], rows[333]["text"], rows[590]["id"] = {"id": 330}, THAI, "late"
    write_lines("in.jsonl", rows)
    return "in.jsonl"


def word_table():
    rows = [
        f"{number // 300},{number},{place},{json.dumps(word)}"
        for number in range(1300)
        for place, word in enumerate(SENTENCE.split())
    ]
    header = "text_id,sentence_id,word_id,word"
    rows[11_000], rows[12_000], rows[12_100] = rows[11_000] + ",a", header, "3,930,10,"
    rows[11_900] = rows[11_900].rpartition(",")[0] + ",<s>"
    write_lines("in.csv", [header, *rows, *rows[-26:]])
    return "in.csv"


def outcome(monkeypatch, source, threads, block, **options):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    notes, predictor = [], Predictor(threads=threads)
    words = predict_files(source, "out.csv", predictor, on_note=notes.append, **options)
    return words, notes, Path("out.csv").read_bytes(), Path("bad.csv").read_text()


@pytest.mark.parametrize("level", ["word", "sentence", "text"])
@pytest.mark.parametrize(
    ("make", "lines"), [(text_table, [71, 76, 331, 334]), (word_table, [11_002, 12_102])]
)
def test_any_threads_and_blocks_give_the_same(monkeypatch, make, lines, level):
    source = make()
    first, *others = (
        outcome(monkeypatch, source, *way, level=level, rejects="bad.csv") for way in WAYS
    )
    assert pd.read_csv("bad.csv").line.tolist() == lines
    assert len(first[1]) >= 3
    for other in others:
        assert other == first


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_the_error_is_of_the_earlier_block_though_a_later_one_fails_in_an_earlier_step(
    monkeypatch, threads
):
    rows = [{"text": SENTENCE}] * 100
    write_lines("in.jsonl", [*rows, {"text": THAI}, *rows[:40], '{"text": "Cu', *rows])
    with pytest.raises(CogsigError, match="row 101: this is in a script without spaces"):
        outcome(monkeypatch, "in.jsonl", threads, 3000)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("block", [200, 1 << 20])
def test_a_column_may_widen_within_one_of_several_inputs(
    monkeypatch, predictor, ending, order, block
):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    ids = {"a": [*range(30), "last"], "b": [40, 41]}
    for name, own in ids.items():
        write_lines(f"{name}.jsonl", [{"id": n, "text": "Go."} for n in own])
    predict_files([f"{name}.jsonl" for name in order], f"out.{ending}", predictor)
    found = getattr(pd, f"read_{ending}")(f"out.{ending}")
    expected = [[f"{name}.jsonl", str(n)] for name in order for n in ids[name]]
    assert found[["source", "text_id"]].to_numpy().tolist() == expected


def test_inputs_whose_lists_do_not_fit_together_are_refused(predictor):
    write_lines("a.jsonl", [{"text": "Go.", "tags": [1]}])
    write_lines("b.jsonl", [{"text": "Go.", "tags": {"a": 1}}])
    with pytest.raises(CogsigError, match=r"b\.jsonl has other columns, or lists of other types"):
        predict_files(["a.jsonl", "b.jsonl"], "out.parquet", predictor, keep=["tags"])


def write_shards():
    for number in range(12):
        rows = [{"text": f"Ferry {number} left."}, {"text": GERMAN if number % 2 else THAI}]
        write_lines(f"in/{number:02}.jsonl", rows * (200 if number == 5 else 1))


def test_a_folders_files_run_side_by_side_and_give_the_same():
    write_shards()

    def run(threads):
        notes, callers = [], set()
        words = predict_files(
            "in",
            f"out{threads}/",
            Predictor(threads=threads),
            rejects="bad.csv",
            on_note=notes.append,
            progress=lambda *_: callers.add(threading.current_thread()),
        )
        outputs = {path.name: path.read_bytes() for path in Path(f"out{threads}").glob("*.jsonl")}
        return callers, (words, notes, outputs, Path("bad.csv").read_text())

    (_, alone), (callers, together) = run(1), run(3)
    assert (together, len(together[2])) == (alone, 12)
    assert threading.current_thread() in callers  # For the large file.
    assert len(callers) > 1


@pytest.mark.parametrize("threads", [1, 3])
def test_the_first_bad_file_of_a_folder_stops_the_others(threads):
    write_shards()
    before = threading.active_count()
    with pytest.raises(CogsigError, match=r"00\.jsonl, row 2"):
        predict_files("in", "out/", Predictor(threads=threads))
    assert (list(Path("out").rglob("*.partial")), threading.active_count()) == ([], before)


@pytest.mark.parametrize(
    "text",
    [
        f"{SENTENCE} Go!\n\nNo.",
        "",
        GERMAN,
        "灯台守は夕方に階段を上って明かりをつけました。",
        "x1 $$ 77 zzqx ## 9.9 @@",
        "<!doctype html><p>It <b>came</b>.</p><pre><code>x = 1</code></pre>",
        "It **came** <|im_end|> back.",
    ],
)
@pytest.mark.parametrize("settings", [{}, {"model": "cmcl", "measures": "TRT"}, {"language": "fr"}])
def test_a_short_text_gives_what_a_list_of_it_gives(text, settings):
    predictor = Predictor(**settings)
    alone, listed = predictor.predict(text), predictor.predict([text])
    assert_frame_equal(alone, listed, check_exact=True)
    assert alone.attrs == listed.attrs
    alone.columns.name, alone.loc[:, "TRT"], alone.loc[:, "start"] = "changed", 0, 0
    assert_frame_equal(predictor.predict(text), listed, check_exact=True)


def test_a_word_table_with_typed_numbers_needs_no_pandas():
    write_lines("in.csv", ["sentence_id,word_id,word", "0,0,Some", '0,1,"1,250.5"', "0,2,left."])
    code = (
        "import sys, cogsig_infer as c; c.predict_files('in.csv'); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("\nFalse\n")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_widening_never_changes_a_long_id(predictor, order):
    write_lines("a.jsonl", [{"id": 2**53 + 1, "text": "Go."}])
    write_lines("b.jsonl", [{"id": 0.5, "text": "Go."}])
    with pytest.raises(CogsigError, match="No one type holds all values of text_id exactly"):
        predict_files([f"{name}.jsonl" for name in order], "out.parquet", predictor)
    assert not Path("out.parquet").exists()
