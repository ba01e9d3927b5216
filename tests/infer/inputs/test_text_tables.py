"""Texts in nested records get what they would alone, whatever holds them."""

import json
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cogsig_infer import CogsigError, predict_files, show
from cogsig_infer.tables import decoding

ASK, REPLY, MORE = "Is the ferry late?", "It left early. Take the next one.", "Thank you, then."
CALL = {"id": "c1", "type": "function", "function": {"name": "times", "arguments": '{"a": 1}'}}
TOOLS = [{"type": "function", "function": {"description": "Look the times of boats up."}}]
PICTURE = {"type": "image_url", "image_url": {"url": "https://example.org/a.png"}}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def turn(speaker, value):
    return {"from": speaker, "value": value}


SHAPES = {
    "OpenAI": (
        {"messages": [said("user", ASK), said("assistant", REPLY)]},
        {"messages[0].content": ASK, "messages[1].content": REPLY},
    ),
    "OpenAI with tools and parts": (
        {
            "messages": [
                said("user", [PICTURE, {"type": "text", "text": ASK}]),
                {"role": "assistant", "tool_calls": [CALL]},
                said("tool", '{"leaves": "at noon, or so"}'),
                said("assistant", None),
                said("assistant", REPLY),
            ],
            "tools": TOOLS,
        },
        {"messages[0].content[1].text": ASK, "messages[4].content": REPLY},
    ),
    "ShareGPT": (
        {
            "conversations": [
                turn("human", ASK),
                turn("observation", '[{"a": 1}]'),
                turn("gpt", "No."),
            ],
            "tools": json.dumps(TOOLS),
            "images": ["images/1.jpg"],
        },
        {"conversations[0].value": ASK, "conversations[2].value": "No."},
    ),
    "Alpaca": (
        {"instruction": ASK, "input": "", "output": REPLY, "history": [[MORE, ASK]]},
        {"instruction": ASK, "output": REPLY, "history[0][0]": MORE, "history[0][1]": ASK},
    ),
    "pairs of strings": (
        {"prompt": ASK, "chosen": REPLY, "rejected": "No.", "score": 0.5},
        {"prompt": ASK, "chosen": REPLY, "rejected": "No."},
    ),
    "pairs of messages": (
        {"chosen": [said("assistant", REPLY)], "rejected": turn("gpt", MORE)},
        {"chosen[0].content": REPLY, "rejected.value": MORE},
    ),
    "turns": ({"category": "travel", "turns": [ASK, MORE]}, {"turns[0]": ASK, "turns[1]": MORE}),
    "instances": (
        {"name": "a_b", "instruction": ASK, "instances": [{"input": "", "output": REPLY}]},
        {"instruction": ASK, "instances[0].output": REPLY},
    ),
    "odd names": (
        {"my text": ASK, "a.b": {"c": REPLY}},
        {"my text": ASK, "a.b.c": REPLY},
    ),
}


def saved(folder, form, rows):
    path = folder / f"a.{form}"
    if form == "json":
        path.write_text(json.dumps(rows, indent=2))
    elif form == "jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif form == "csv":
        cells = [
            {k: v if isinstance(v, str) else json.dumps(v) for k, v in r.items()} for r in rows
        ]
        pd.DataFrame(cells).to_csv(path, index=False)
    else:
        from datasets import Dataset

        dataset = Dataset.from_list(rows, on_mixed_types="use_json")
        if form == "parquet":
            dataset.to_parquet(path)
        else:
            dataset.save_to_disk(folder / "saved")
            [path] = folder.glob("saved/*.arrow")
    return path


def assert_as_alone(found, texts, predictor, level="word"):
    """`texts` maps each `text_id` and `field` to the text that is there."""
    alone = predictor.predict(list(texts.values()), level=level)
    places = [list(texts)[number] for number in alone.pop("text_id")]
    assert list(zip(found.text_id, found.field, strict=True)) == places
    pd.testing.assert_frame_equal(found[alone.columns], alone, check_dtype=False, rtol=1e-4)


@pytest.mark.parametrize("form", ["jsonl", "json", "parquet", "arrow", "csv"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_advice_reads_each_text_of_each_shape(cogsig, predictor, tmp_path, shape, form):
    record, texts = SHAPES[shape]
    refusal = cogsig("predict", path := saved(tmp_path, form, [record] * 2))
    assert (refusal.code, refusal.out) == (1, "")
    found = cogsig("predict", path, *shlex.split(refusal.err.splitlines()[-1])).table()
    assert_as_alone(found, {(n, f): t for n in (0, 1) for f, t in texts.items()}, predictor)


@pytest.mark.parametrize("level", ["word", "sentence", "text"])
def test_a_data_frame_at_each_level(predictor, tmp_path, level):
    chat, texts = SHAPES["OpenAI with tools and parts"]
    rows = [chat | {"chosen": MORE}, {"messages": [], "chosen": np.nan}, {"chosen": 1984}]
    columns = {"text": ["messages[].content", "chosen"]}
    found = predictor.predict(pd.DataFrame(rows), columns=columns, level=level)
    texts = {(0, field): text for field, text in texts.items()}
    assert_as_alone(found, texts | {(0, "chosen"): MORE, (2, "chosen"): "1984"}, predictor, level)
    assert "Left out 2 parts without prose" in " ".join(found.attrs["notes"])
    assert "1 text for want of the key messages[].content" in " ".join(found.attrs["notes"])

    chat, texts = SHAPES["OpenAI"]  # From Parquet, pandas makes NumPy's arrays of the lists.
    frame = pd.read_parquet(saved(tmp_path, "parquet", [chat]))
    found = predictor.predict(frame, columns={"text": "messages"}, level=level)
    assert_as_alone(found, {(0, field): text for field, text in texts.items()}, predictor, level)


def test_show_paints_every_text(predictor):
    frame = pd.DataFrame([SHAPES["pairs of messages"][0]])
    painted = show(frame, predictor, columns={"text": ["chosen[].content", "rejected.value"]})
    assert painted._repr_html_().count("then.") == show([REPLY, MORE])._repr_html_().count("then.")
    assert "assistant" not in painted._repr_html_()


@pytest.mark.parametrize("block", [40, 1 << 20])
def test_json_syntax_and_missing_values_are_no_words(cogsig, tmp_path, monkeypatch, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    parts = [{"type": "text", "text": "It came."}, PICTURE]
    cells = ["It left.", parts, np.nan, None, np.inf, True, {"a": 1}, '{"a": 1}', "[1] See", "NaN"]
    found = cogsig("predict", saved(tmp_path, "jsonl", [{"text": c} for c in cells])).table()
    assert found.word.tolist() == ["It", "left.", "It", "came.", "[1]", "See", "NaN"]
    assert found.text_id.tolist() == [0, 0, 1, 1, 8, 8, 9]


def test_several_parts_are_told_apart(cogsig, tmp_path, monkeypatch):
    rows = [{"text": MORE}] * 9 + [{"text": [{"text": ASK}, {"text": REPLY}]}]
    fields = ["text", "text[0].text", "text[1].text"]
    path = saved(tmp_path, "jsonl", rows)
    assert cogsig("predict", path).table().field.unique().tolist() == fields
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 100)
    assert "give --column text=text[]" in cogsig("predict", path).err
    assert cogsig("predict", path, "--column=text=text[]").table().field.unique().tolist() == fields


def test_paths_give_ids_and_kept_columns(cogsig, tmp_path):
    rows = [SHAPES["OpenAI"][0] | {"meta": {"key": key, "stars": 4}} for key in "ab"]
    options = ["--column=id=meta.key", "--keep=messages[].role,meta.stars", "--level=text"]
    path = saved(tmp_path, "jsonl", rows)
    found = cogsig("predict", path, "--column=text=messages[].content", *options).table()
    assert found.text_id.tolist() == list("aabb")
    assert found["messages[].role"].tolist() == ["user", "assistant"] * 2
    assert found["meta.stars"].tolist() == [4] * 4
    found = cogsig("predict", path, "--column=text=messages[-1].content").table()
    assert found.word.tolist() == REPLY.split() * 2


def test_a_pictures_placeholder_is_no_word(predictor):
    frame = pd.DataFrame({"messages": [[said("user", f"<image>{ASK}<image>")]]})
    found = predictor.predict(frame, columns={"text": "messages[].content"})
    assert (found.word.tolist(), found.start[0]) == (ASK.split(), 7)


def test_a_row_is_one_document(predictor):
    german = "Die Fähre ist heute leider nicht gekommen, und wir warten noch immer auf sie."
    frame = pd.DataFrame({"chosen": [german, REPLY], "rejected": ["Oh.", "Oh."]})
    columns = {"text": ["chosen", "rejected"]}
    found = predictor.predict(frame, columns=columns, level="text", add=["language"])
    assert found.language.tolist() == ["de", "de", "en", "en"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["text=messages[].contnet"], "row 1: there is no messages[0].contnet"),
        (["text=messages.content"], "row 1: there is no messages.content"),
        (["text=mesages[].content"], "has no column mesages"),
        (["text=meta"], "meta holds no text"),
        (["text=turns"], "--column text=turns[]"),
        (["text=turns", "text=messages"], "--column text=turns[]"),
        (["text=meta.turns"], "--column text=meta.turns[]"),
        (["text=meta" + ".a" * 70], "deeper than 64"),
        (["id=turns", "id=meta"], "Name one column for id"),
    ],
)
def test_a_path_that_leads_to_no_text_is_refused(cogsig, tmp_path, options, message):
    row = SHAPES["OpenAI"][0] | {"turns": [ASK, MORE], "meta": {"turns": [ASK, MORE]}}
    out, named = tmp_path / "out.csv", [f"--column={option}" for option in options]
    done = cogsig("predict", saved(tmp_path, "jsonl", [row]), *named, "-o", out)
    assert (done.code, out.exists()) == (1, False)
    assert message in done.err


@pytest.mark.parametrize("form", ["jsonl", "parquet", "arrow", "frame"])
def test_lists_of_tokens_get_a_row_for_each(predictor, tmp_path, form):
    lists = [["It", "did", "n't", "\n", "leave", "."], [], None, ["Go", "!"]]
    rows = [
        {"id": f"s{n}", "tokens": one, "tags": one and list(range(len(one))), "stars": n}
        for n, one in enumerate(lists)
    ]
    if form == "frame":
        found = predictor.predict(pd.DataFrame(rows), keep=["tags", "stars"])
    else:
        out = tmp_path / "out.parquet"
        predict_files(saved(tmp_path, form, rows), out, predictor, keep=["tags", "stars"])
        found = pd.read_parquet(out)
    assert found.word.tolist() == ["It", "did", "n't", "leave", ".", "Go", "!"]
    assert found.word_id.tolist() == found.tags.tolist() == [0, 1, 2, 4, 5, 0, 1]
    assert found.text_id.tolist() == found.stars.tolist() == [0] * 5 + [3] * 2
    assert found.id.tolist() == ["s0"] * 5 + ["s3"] * 2


def test_lists_of_tokens_by_any_name(cogsig, tmp_path):
    pq.write_table(pa.table({"forms": [["It", "left", "."]]}), path := tmp_path / "a.parquet")
    for options in (
        shlex.split(cogsig("predict", path).err.splitlines()[-1]),
        ["--column=text=forms"],
    ):
        assert cogsig("predict", path, *options).table().word.tolist() == ["It", "left", "."]


def test_answers_in_json_are_counted_and_deep_cells_refused(predictor):
    chat = [said("user", ASK), said("tool", ["a", "b"]), said("assistant", MORE)]
    found = predictor.predict(pd.DataFrame({"text": [chat, '["pear", "plum"]', "[]"]}))
    assert found.word.tolist() == f"{ASK} {MORE}".split()
    assert "Left out 2 parts without prose" in found.attrs["notes"][0]
    for depth in (70, 5000):
        nest = {"text": ASK}
        for _ in range(depth):
            nest = [nest]
        with pytest.raises(CogsigError, match="deeper than 64"):
            predictor.predict(pd.DataFrame({"text": [MORE, nest]}))


@pytest.mark.parametrize("container", [list, np.array])  # NumPy prints no commas.
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--column text=chat",
        "--column text=chat[].content",
        "--column text=n --keep chat[].role",
    ],
)
def test_a_chat_that_pandas_printed_is_refused(cogsig, tmp_path, container, options):
    frame = pd.DataFrame({"n": [1], "chat": [container([said("user", ASK), said("bot", "It's.")])]})
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    refusal = cogsig("predict", path, *options.split())
    assert (refusal.code, refusal.out) == (1, "")
    assert "chat holds a list or object as Python prints it" in refusal.err
    frame.to_json(path := tmp_path / "a.jsonl", orient="records", lines=True)  # As it advises.
    found = cogsig("predict", path, "--column", "text=chat").table()
    assert found.word.tolist() == [*ASK.split(), "It's."]


def test_answers_that_python_printed_are_counted(predictor):
    chat = [said("tool", str({"late": True})), said("assistant", MORE)]
    found = predictor.predict(pd.DataFrame({"text": [chat, str(["pear", "fig"]), "['Tis so]"]}))
    assert found.word.tolist() == [*MORE.split(), "['Tis", "so]"]
    assert "Left out 2 parts without prose" in found.attrs["notes"][0]


def test_a_key_in_another_case_is_named_as_missing(cogsig):
    run = cogsig("predict", "-", stdin=b'{"text": "One here."}\n{"Text": "Two here."}\n')
    assert "line 2: there is no key text" in run.err


@pytest.mark.parametrize(
    "part",
    [
        {"type": "reasoning", "value": MORE},
        {"type": "thinking", "thinking": MORE, "signature": "c2ln"},
        {"type": "thinking", "thinking": [{"type": "text", "text": MORE}]},
        {"type": "reasoning", "content": [], "summary": [{"type": "summary_text", "text": MORE}]},
    ],
)
def test_a_part_with_reasoning_is_read(predictor, part):
    sealed = {"type": "redacted_thinking", "data": "c2ln"}
    rows = pd.DataFrame(
        {"messages": [[said("assistant", [part, sealed, {"type": "text", "text": ASK}])]]}
    )
    found = predictor.predict(rows, columns={"text": "messages[].content"}, level="sentence")
    assert found.sentence.tolist() == [MORE, ASK]
    assert "Left out 1 part without prose" in found.attrs["notes"][0]


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning", "thinking"])
def test_reasoning_beside_the_content_is_read_or_counted(predictor, key):
    rows = pd.DataFrame(
        {"messages": [[said("user", ASK, **{key: None}), said("ai", ASK, **{key: MORE})]]}
    )

    def read(*paths):
        found = predictor.predict(rows, columns={"text": list(paths)}, level="sentence")
        return found.sentence.tolist(), "".join(n for n in found.attrs["notes"] if "Left" in n)

    assert read("messages") == ([ASK, MORE, ASK], "")
    assert read("messages[].content", f"messages[].{key}") == ([ASK, ASK, MORE], "")
    sentences, note = read("messages[].content")
    assert sentences == [ASK, ASK]
    assert f"1 text of reasoning, which --column text=messages[].{key} adds" in note
