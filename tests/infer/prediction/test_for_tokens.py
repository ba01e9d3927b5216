import copy
import json
import pickle
import random
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from tokenizers import Tokenizer, decoders, models, normalizers, trainers

from cogsig_infer import CogsigError

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAMES = ["google-bert/bert-base-uncased", "openai-community/gpt2", "google-t5/t5-small", CHAT]
TEXTS = [
    "The photovoltaic panels didn't work.  Nobody\nknew why.",
    "",
    "Die Fähre ist längst weg, und wir müssen auf die nächste warten.",
    "A naïve café 😀 owner",
]
SENTENCES = [
    "The keeper didn't see the well-known ferry—it had left at 3.15.",
    "Die Fähre ist längst weg, und wir müssen auf die nächste warten.",
    "今日は友達と図書館に行ってきました。",
    "我们今天下午要去图书馆看书。",
    "Паром давно ушёл, и нам придётся ждать.",
    "오늘은 친구와 도서관에 갔습니다.",
    "A naïve café 😀 owner \ufffd waved \u200b",
]
THAI = "วันนี้อากาศดีมากและเราจะไปเที่ยวทะเลด้วยกัน"
CONVERSATIONS = [
    [
        {"role": "user", "content": "user"},
        {"role": "assistant", "content": "  You are a helpful AI assistant\n"},
    ],
    [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": 'Has the "café" ferry left?\r\n\r\nTell me.'},
        {"role": "tool", "content": "departed: true"},
        {"role": "assistant", "content": ""},
        {"role": "assistant", "content": "<think>Let me see.</think>The ferry has left."},
    ],
]
TALK = [
    {"role": "user", "content": "Has the ferry left, user?"},
    {
        "role": "assistant",
        "content": "It has.\n\nSo sorry",
        "reasoning_content": "The pier is empty",
    },
    {"role": "user", "content": "Die Fähre ist längst weg, und wir müssen warten."},
    {"role": "assistant", "content": "assistant"},
]


@cache
def load(name):
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name)
    except OSError:
        pytest.skip(f"needs {name} from the Hugging Face hub")


@cache
def with_byte_fallback():
    """As Llama 2's, with tokens of several words, and no Korean but in single bytes."""
    tokenizer = Tokenizer(models.BPE(byte_fallback=True))
    marks = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(marks)
    trainer = trainers.BpeTrainer(vocab_size=160, special_tokens=["<pad>"], show_progress=False)
    tokenizer.train_from_iterator(SENTENCES[:5], trainer)
    saved = json.loads(tokenizer.to_str())
    vocabulary = saved["model"]["vocab"]
    vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    tokenizer = Tokenizer.from_str(json.dumps(saved))
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    return tokenizer


def any_tokenizer(name):
    return with_byte_fallback() if name == "fallback" else load(name)


def mixed_texts(seed):
    chance = random.Random(seed)
    texts = [chance.sample(SENTENCES, chance.randint(1, 3)) for _ in range(25)]
    return [chance.choice([" ", "\n\n"]).join(text)[chance.randrange(6) :] for text in texts]


def template(content, before=""):
    turn = "<|im_start|>{{ m.role }}\n{{ " + content + " }}<|im_end|>\n"
    return before + "{% for m in messages %}" + turn + "{% endfor %}"


def by_definition(predictor, text, offsets):
    """Each token's values, from the first of its characters that is in a word."""
    gaze = predictor.score_text(text)
    spans = zip(gaze.starts, gaze.ends, gaze.values, strict=True)
    owner = {at: values for start, end, values in spans for at in range(start, end)}
    nothing = np.full(len(predictor.measures), -1)
    rows = [next((owner[at] for at in range(*span) if at in owner), nothing) for span in offsets]
    return np.array(rows).reshape(len(offsets), len(nothing))


def total(predictor, *texts):
    return predictor.predict(list(texts))[predictor.measures].sum().to_numpy()


def read(tokenizer, batch, row):
    return "".join(tokenizer.decode(batch.input_ids[row][batch.scored[row]]).split())


def of_message(tokenizer, batch, number, row=0):
    return tokenizer.decode(batch.input_ids[row][batch.messages[row] == number]).strip()


def assert_same(batch, other):
    for name in ("input_ids", "values", "scored", "messages"):
        np.testing.assert_array_equal(getattr(batch, name), getattr(other, name), err_msg=name)


# Texts, pairs and lists of words.


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "options",
    [{}, {"truncation": True, "max_length": 6}, {"padding": "max_length", "max_length": 50}],
)
def test_texts_line_up_with_the_tokenizers_own_batch(predictor, name, side, options):
    tokenizer = copy.copy(load(name))
    tokenizer.padding_side = tokenizer.truncation_side = side
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    batch = predictor.for_tokens(TEXTS, tokenizer, fill=-1, **options)
    own = tokenizer(TEXTS, return_offsets_mapping=True, **{"padding": True, **options})
    assert batch.input_ids.tolist() == own["input_ids"]
    assert batch.attention_mask.tolist() == own["attention_mask"]
    for text, offsets, values in zip(TEXTS, own["offset_mapping"], batch.values, strict=True):
        np.testing.assert_array_equal(values, by_definition(predictor, text, offsets))
        np.testing.assert_array_equal(values, predictor.score_text(text).on_tokens(offsets, -1))
    np.testing.assert_array_equal(batch.scored, batch.values[..., 0] != -1)


@pytest.mark.parametrize("name", NAMES[:3])
def test_a_bare_tokenizer_keeps_its_own_settings(predictor, name):
    bare = Tokenizer.from_str(load(name).backend_tokenizer.to_str())
    bare.no_padding()
    bare.no_truncation()
    batch = predictor.for_tokens(TEXTS, bare, divide=True)
    for row, text in enumerate(TEXTS):
        assert (
            batch.input_ids[row][batch.attention_mask[row] == 1].tolist() == bare.encode(text).ids
        )
        np.testing.assert_allclose(batch.values[row].sum(0), total(predictor, text), rtol=1e-5)
    bare.enable_padding(direction="left", pad_id=7)
    bare.enable_truncation(8)
    batch = predictor.for_tokens(TEXTS, bare, fill=-1)
    for row, own in enumerate(bare.encode_batch(TEXTS)):
        assert batch.input_ids[row].tolist() == own.ids
        expected = by_definition(predictor, TEXTS[row], own.offsets)
        np.testing.assert_array_equal(batch.values[row], expected)


@pytest.mark.parametrize("name", NAMES[:3])
def test_lists_of_words_get_each_words_values(predictor, name):
    lists = [["The", "photovoltaic", "panels", "failed."], [], ["New York", "", "slept", "</s>"]]
    batch = predictor.for_tokens(lists, tokenizer := load(name), fill=-1)
    for row, words in ((0, lists[0]), (2, ["New York", "slept"])):
        own = tokenizer(lists[row], is_split_into_words=True)
        values = dict(zip(words, predictor.score([words]).tolist(), strict=True))
        nothing = [-1] * len(predictor.measures)
        expected = [
            nothing if w is None else values.get(lists[row][w], nothing) for w in own.word_ids()
        ]
        assert batch.input_ids[row, : len(expected)].tolist() == own["input_ids"]
        assert batch.values[row, : len(expected)].tolist() == expected


def test_lists_of_split_tokens_add_up_to_the_raw_text(predictor):
    lists = [["She", "did", "n't", "go", ",", "sadly", ".", "He", "did", "."], ["Wait", "-", "no."]]
    batch = predictor.for_tokens(lists, load(NAMES[0]), divide=True)
    for values, raw in zip(
        batch.values, ["She didn't go, sadly. He did.", "Wait - no."], strict=True
    ):
        np.testing.assert_allclose(values.sum(0), total(predictor, raw), rtol=1e-5)


@pytest.mark.parametrize("kind", [tuple, list])
def test_each_text_of_a_pair_is_scored_alone(predictor, kind):
    pairs = [kind(["who left", "The ferry did."]), kind(["Why?", "Tides"])]
    batch = predictor.for_tokens(pairs, tokenizer := load(NAMES[0]), fill=-1)
    for row, pair in enumerate(pairs):
        own = tokenizer(*pair, return_offsets_mapping=True)
        assert batch.input_ids[row, : len(own["input_ids"])].tolist() == own["input_ids"]
        for side, text in enumerate(pair):
            at = [token for token, n in enumerate(own.sequence_ids()) if n == side]
            expected = by_definition(predictor, text, [own["offset_mapping"][t] for t in at])
            np.testing.assert_array_equal(batch.values[row, at], expected)


@pytest.mark.parametrize("side", ["left", "right"])
def test_all_that_the_tokenizer_gives_comes_back(predictor, side):
    pairs = [("Who left?", "The keeper left."), ("Why", "Tides")]
    wanted = ("token_type_ids", "special_tokens_mask", "offsets_mapping")
    options = {f"return_{name}": True for name in wanted} | {"padding_side": side}
    batch = predictor.for_tokens(pairs, load(NAMES[0]), return_tensors="pt", **options)
    own = load(NAMES[0])(pairs, padding=True, return_tensors="pt", **options)
    assert set(batch.encoding) == set(own)
    assert all(torch.equal(batch.encoding[name], own[name]) for name in own)
    assert pickle.loads(pickle.dumps(batch)).token_type_ids.tolist() == own.token_type_ids.tolist()
    sides = np.where(own.special_tokens_mask, -1, own.token_type_ids)
    np.testing.assert_array_equal(batch.messages, sides)
    assert not hasattr(batch, "assistant_masks")


# Sums.


@pytest.mark.parametrize("name", [*NAMES, "fallback"])
def test_divided_values_add_up_with_any_tokenizer_and_language(predictor, name):
    texts = mixed_texts(1)
    batch = predictor.for_tokens(texts, any_tokenizer(name), divide=True)
    for text, values in zip(texts, batch.values, strict=True):
        np.testing.assert_allclose(values.sum(0), total(predictor, text), rtol=1e-5)


def test_a_token_of_several_words_adds_up_its_shares(predictor):
    gaze = predictor.score_text("The old man sailed")
    the, old, man, _ = gaze.values
    found = gaze.on_tokens([(0, 9), (9, 11), (11, 12)], fill=-1, divide=True)
    np.testing.assert_allclose(found, [the + old + man / 2, man / 2, -np.ones_like(man)], rtol=1e-6)


def test_words_that_are_truncated_are_in_no_sum(predictor):
    text, options = "The old man sailed the boat", {"truncation": True, "max_length": 5}
    batch = predictor.for_tokens([text], load(NAMES[0]), divide=True, **options)
    np.testing.assert_array_equal(batch.values[0, 1:4], predictor.score_text(text).values[:3])


# Conversations.


@pytest.mark.parametrize(
    "chat_template",
    [
        None,
        template("m.content | trim", "user: The ferry has left. "),
        template("m.content.replace('\\r\\n', '\\n').replace('\\n\\n', '\\n')"),
        template("m.content | tojson"),
    ],
)
def test_each_message_gets_what_it_would_alone(predictor, chat_template):
    tokenizer = load(CHAT)
    options = {"chat_template": chat_template, "add_generation_prompt": True}
    batch = predictor.for_tokens(CONVERSATIONS, tokenizer, divide=True, **options)
    own = tokenizer.apply_chat_template(CONVERSATIONS, padding=True, return_dict=True, **options)
    assert batch.input_ids.tolist() == own["input_ids"]
    assert batch.attention_mask.tolist() == own["attention_mask"]
    assert not batch.scored[np.isin(batch.input_ids, tokenizer.all_special_ids)].any()
    for values, chat in zip(batch.values, CONVERSATIONS, strict=True):
        expected = total(predictor, *(message["content"] for message in chat))
        np.testing.assert_allclose(values.sum(0), expected, rtol=1e-5)
    assert read(tokenizer, batch, 0) == "userYouareahelpfulAIassistant"


def test_the_last_word_is_read_as_when_alone_and_the_system_prompt_not_at_all(predictor):
    tokenizer = load(CHAT)
    chat = [{"role": "user", "content": "helpful"}, {"role": "assistant", "content": "It left."}]
    batch = predictor.for_tokens(chat, tokenizer)
    at = np.flatnonzero(batch.scored[0])
    assert tokenizer.decode(batch.input_ids[0, : at[0]]).endswith("<|im_start|>user\n")
    assert tokenizer.decode(batch.input_ids[0, at[-1] + 1 :]) == "<|im_end|>\n"
    assert batch.values[0, at[-1]].tolist() == predictor.score_text("It left.").values[-1].tolist()


def test_what_a_template_drops_moves_nothing(predictor):
    dropping = template("m.content.split('</think>')[-1] if m.role != 'system' else ''")
    batch = predictor.for_tokens(CONVERSATIONS, load(CHAT), divide=True, chat_template=dropping)
    kept = [*(message["content"] for message in CONVERSATIONS[1][1:3]), "The ferry has left."]
    np.testing.assert_allclose(batch.values[1].sum(0), total(predictor, *kept), rtol=1e-5)


@pytest.mark.parametrize("takes_parts", [False, True])
def test_parts_and_tool_calls(predictor, takes_parts):
    parts = [
        {"type": "text", "text": "Look here"},
        {"type": "image"},
        {"type": "text", "text": "Who?"},
    ]
    calls = [{"type": "function", "function": {"name": "look", "arguments": {"at": "here"}}}]
    chat = [
        {"role": "user", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": calls},
    ]
    own = (
        "{% for m in messages %}{% for p in m.content or [] %}{{ p.text or '<image>' }}\n"
        "{% endfor %}{{ (m.tool_calls or []) | tojson }}{% endfor %}"
    )
    tokenizer, chosen = load(CHAT), own if takes_parts else None
    batch = predictor.for_tokens([chat], tokenizer, divide=True, chat_template=chosen)
    assert read(tokenizer, batch, 0) == "LookhereWho?"
    assert ("<image>" in tokenizer.decode(batch.input_ids[0])) == takes_parts
    expected = total(predictor, "Look here", "Who?")
    np.testing.assert_allclose(batch.values[0].sum(0), expected, rtol=1e-5)


def test_a_long_conversation_is_truncated_with_its_values(predictor):
    chat = [[{"role": "user", "content": "The old man sailed the boat. " * 400}]]
    whole = predictor.for_tokens(chat, load(CHAT))
    cut = predictor.for_tokens(chat, load(CHAT), truncation=True, max_length=40)
    np.testing.assert_array_equal(cut.values, whole.values[:, :40])
    np.testing.assert_array_equal(whole.values[whole.scored][-7:], whole.values[whole.scored][7:14])


@pytest.mark.parametrize("options", [{}, {"truncation": True, "max_length": 14}])
def test_the_assistant_mask_is_the_tokenizers(predictor, options):
    marked = (
        "{% for m in messages %}{% if m.role == 'user' %}{{ m.content }}{% else %}"
        "{% generation %}{{ m.content }}{% endgeneration %}{% endif %}<|im_end|>{% endfor %}"
    )
    options, chats = {"chat_template": marked, **options}, [TALK, TALK[:2]]
    masking = {"return_assistant_tokens_mask": True, "return_dict": True, **options}
    batch = predictor.for_tokens(chats, load(CHAT), **masking)
    own = load(CHAT).apply_chat_template(chats, padding=True, **masking)
    assert batch.assistant_masks.tolist() == own["assistant_masks"]
    np.testing.assert_array_equal(batch.assistant_masks, np.isin(batch.messages, [1, 3]))
    assert_same(batch, predictor.for_tokens(chats, load(CHAT), **options))


def test_a_conversation_is_one_document_as_a_row_is(predictor):
    texts = [SENTENCES[1], "Ja", "Warten"]
    chats = [[{"role": "user", "content": text} for text in row] for row in (texts, texts[1:])]
    batch = predictor.for_tokens(chats, load(CHAT), divide=True)
    table = pd.DataFrame({"messages": chats})
    rows = predictor.predict(table, columns={"text": "messages[].content"}).groupby("text_id")
    np.testing.assert_allclose(batch.values.sum(1), rows[predictor.measures].sum(), rtol=1e-5)


def test_reasoning_that_is_not_shown_has_no_effect(predictor):
    chat = [{"role": "assistant", "content": "Ja"}]
    thinking = [chat[0] | {"reasoning_content": SENTENCES[1]}]
    assert_same(*(predictor.for_tokens([one], load(CHAT)) for one in (chat, thinking)))


# Ids, which must get what their texts or conversations do.


@pytest.mark.parametrize("name", [NAMES[1], CHAT, "fallback"])
@pytest.mark.parametrize("divide", [False, True])
def test_ids_get_what_their_texts_do(predictor, name, divide):
    texts = predictor.for_tokens(mixed_texts(2), tokenizer := any_tokenizer(name), divide=divide)
    ids = predictor.for_tokens(texts.input_ids, tokenizer, divide=divide)
    assert_same(ids, texts)
    np.testing.assert_array_equal(ids.attention_mask, texts.attention_mask)


@pytest.mark.parametrize("name", [NAMES[0], NAMES[2]])
def test_so_do_those_of_wordpiece_and_sentencepiece(predictor, name):
    text = 'the keeper didn\'t see a "well-known" ferry (sadly); it left at 3.15, or 1,000 did.'
    for inputs in ([text, "go"], [(text, "who left?"), ("why", "tides")]):
        texts = predictor.for_tokens(inputs, load(name), divide=True)
        assert_same(predictor.for_tokens(texts.input_ids, load(name), divide=True), texts)


@pytest.mark.parametrize("side", ["left", "right"])
def test_ids_come_in_any_container(predictor, side):
    tokenizer = copy.copy(load(CHAT))  # It pads with its end-of-text token.
    tokenizer.padding_side = side
    expected = predictor.for_tokens(TEXTS, tokenizer)
    ragged, tensors = tokenizer(TEXTS), tokenizer(TEXTS, padding=True, return_tensors="pt")
    ids, mask = tensors["input_ids"], tensors["attention_mask"]
    for given in (
        *(ragged, ragged["input_ids"], [torch.tensor(row) for row in ragged["input_ids"]]),
        *(tensors, ids, ids.numpy().astype(np.uint16), ids.tolist()),
        [np.array(row, int) for row in ragged["input_ids"]],
        [{"input_ids": row, "label": 1} for row in ragged["input_ids"]],
    ):
        assert_same(batch := predictor.for_tokens(given, tokenizer), expected)
        assert batch.attention_mask.tolist() == mask.tolist()
    masked = predictor.for_tokens(ids.masked_fill(mask == 0, 500), tokenizer, attention_mask=mask)
    np.testing.assert_array_equal(masked.values, expected.values)
    assert_same(predictor.for_tokens(ids[2], tokenizer), predictor.for_tokens(ids[2:3], tokenizer))


def test_what_comes_with_ids_is_padded_like_them_and_may_be_tensors(predictor):
    rows = [{"input_ids": [504, 505], "completion_mask": [0, 1], "id": "a"}]
    rows.append({"input_ids": [506], "completion_mask": [1], "id": "b"})
    batch = predictor.for_tokens(rows, load(CHAT), return_tensors="pt")
    assert torch.equal(batch.completion_mask, torch.tensor([[0, 1], [1, 0]]))
    assert batch.id == ["a", "b"]


def test_ids_that_the_tokenizer_would_not_have_made(predictor):
    """Each token is one byte, and some of the bytes are no UTF-8."""
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    tokenizer, letters, chance = load(NAMES[1]), bytes_to_unicode(), random.Random(3)
    for text in mixed_texts(3):
        data = bytes(byte for byte in text.encode() if chance.random() > 0.05)
        ids = tokenizer.convert_tokens_to_ids([letters[byte] for byte in data])
        ends = [len(data[: at + 1].decode(errors="replace")) for at in range(len(data))]
        expected = by_definition(predictor, tokenizer.decode(ids), [(e - 1, e) for e in ends])
        batch = predictor.for_tokens([ids], tokenizer, fill=-1)
        assert batch.input_ids.tolist() == [ids]
        np.testing.assert_array_equal(batch.values[0], expected)


@pytest.mark.parametrize("marked_by", ["position_ids", "seq_idx", "attention_mask", "eos"])
@pytest.mark.parametrize("name", [NAMES[1], CHAT])
def test_packed_sequences_are_read_as_if_each_were_a_row(predictor, name, marked_by):
    texts, tokenizer = [SENTENCES[1], "Die hard fans.", THAI, "It left."], load(name)
    rows = tokenizer([text + "<|endoftext|>" * (marked_by == "eos") for text in texts]).input_ids
    lengths = [*map(len, rows)]
    places = np.concatenate([*map(np.arange, lengths)])
    numbers = places if marked_by == "position_ids" else np.repeat([1, 2, 3, 4], lengths)
    packed = {"input_ids": [np.concatenate(rows)], "attention_mask": [np.ones_like(places)]}
    batch = predictor.for_tokens(packed | {marked_by: [numbers]}, tokenizer)
    alone = [predictor.for_tokens([row], tokenizer).values for row in rows]
    np.testing.assert_array_equal(batch.values, np.concatenate(alone, axis=1))
    assert list(batch.unread) == [0]


THOUGHT = "{{ '<think>\n' ~ m.reasoning_content ~ '\n</think>\n\n' if m.reasoning_content }}"
CALLS = (
    "{% for c in m.tool_calls or [] %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}"
)
TURNS = {
    "reasoning": "<|im_start|>{{ m.role }}\n"
    + THOUGHT
    + "{{ m.content }}"
    + CALLS
    + "<|im_end|>\n",
    "headers": "<|head|>{{ m.role }}<|/head|>\n\n{{ m.content | trim }}<|eot|>",
    "brackets": "{{ ('[INST] %s [/INST] ' if m.role == 'user' else '%s</s>') % m.content }}",
    "no tags": "### {{ m.role | title }}:\n{{ m.content }}\n\n",
}


def with_turns(kind):
    tokenizer = copy.copy(load(CHAT))
    if kind:
        today = "<|system|>Today is {{ day or '4 May 2031' }}. Be kind.<|eot|>"
        tokenizer.chat_template = today + "{% for m in messages %}" + TURNS[kind] + "{% endfor %}"
    return tokenizer


@pytest.mark.parametrize("kind", [None, *TURNS])
def test_a_chats_ids_get_what_the_chat_does(predictor, kind):
    tokenizer, conversations = with_turns(kind), [TALK, TALK[:1], TALK[2:]]
    chats = predictor.for_tokens(
        conversations, tokenizer, **({"day": "31 July 1999"} if kind else {})
    )
    ids = predictor.for_tokens(chats.input_ids, tokenizer)
    np.testing.assert_array_equal(ids.values, chats.values)
    np.testing.assert_array_equal(ids.messages, chats.messages)
    assert ("pier" in read(tokenizer, chats, 0)) == (kind == "reasoning")
    assert "kind" not in read(tokenizer, chats, 0)
    assert of_message(tokenizer, chats, 3).rstrip("</") == "assistant"


@pytest.mark.parametrize("in_tags", [False, True])
def test_ids_with_a_system_prompt_a_tool_call_and_an_empty_message(predictor, in_tags):
    tokenizer = with_turns("reasoning")
    if in_tags:
        each = (
            "{% for k, v in c.function.arguments.items() %}<key>{{ k }}: {{ v }}</key>{% endfor %}"
        )
        tokenizer.chat_template = tokenizer.chat_template.replace("{{ c.function | tojson }}", each)
    call = {"function": {"name": "timetable", "arguments": {"pier": "north"}}}
    chat = [
        *(CONVERSATIONS[1][0], TALK[0], {"role": "assistant", "content": "", "tool_calls": [call]}),
        *({"role": "tool", "content": "At noon"}, {"role": "assistant", "content": ""}, TALK[2]),
    ]
    chats = predictor.for_tokens([chat], tokenizer)
    assert_same(ids := predictor.for_tokens(chats.input_ids, tokenizer), chats)
    assert set(ids.messages[0]) == {-1, 0, 1, 3, 5}


JSON_CALLS = (
    "<|head|>system<|/head|>\n\nIt is winter.\nBe kind.\n\n<|eot|>"
    "{% for m in messages %}<|head|>{{ m.role }}<|/head|>\n\n"
    "{% if m.tool_calls %}{{ m.tool_calls[0].function | tojson }}"
    "{% elif m.role == 'tool' %}{{ m.content | tojson }}"
    "{% else %}{{ m.content }}{% endif %}<|eot|>{% endfor %}"
)
CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "times", "arguments": {}}}]}
RESULT = {"role": "tool", "content": "At noon"}


@pytest.mark.parametrize(
    "rest",
    [
        [CALL],
        [CALL, TALK[2]],
        [CALL, RESULT, CALL, RESULT, TALK[1]],
        [{"role": "assistant", "content": 'Say "good morning"'}, TALK[2]],
        [{"role": "assistant", "content": '{"name": "Alice Smith", "age": 30}'}],
    ],
)
def test_ids_where_a_call_is_bare_json_and_a_result_is_quoted(predictor, rest):
    tokenizer = copy.deepcopy(load(CHAT))
    tokenizer.add_tokens(["<|head|>", "<|/head|>", "<|eot|>"], special_tokens=True)
    tokenizer.chat_template = JSON_CALLS
    chats = predictor.for_tokens([[TALK[0], *rest]], tokenizer)
    assert_same(predictor.for_tokens(chats.input_ids, tokenizer), chats)
    cut = predictor.for_tokens(chats.input_ids[:, 3:], tokenizer)
    np.testing.assert_array_equal(cut.values, chats.values[:, 3:])


def test_a_row_that_is_cut_anywhere_reads_none_of_the_template(predictor):
    whole = predictor.for_tokens([TALK], tokenizer := load(CHAT))
    ids, scored = whole.input_ids[0], whole.scored[0]
    for part in [*(slice(at) for at in range(1, len(ids))), *(slice(at, None) for at in range(30))]:
        found = predictor.for_tokens({"input_ids": [ids[part]]}, tokenizer).scored[0]
        assert found.tolist() == scored[part].tolist(), part


# What holds for every kind of input.


@pytest.mark.parametrize("route", ["texts", "chats", "ids"])
def test_markup_is_not_read(predictor, route):
    text, tokenizer = "**See** [the map](https://example.org/a).\n\n```\nx = 1\n```", load(CHAT)
    chat = [{"role": "user", "content": text}, {"role": "assistant", "content": "```\ny = 2\n```"}]
    inputs = ["", text] if route == "texts" else [TALK, chat]
    inputs = tokenizer.apply_chat_template(inputs)["input_ids"] if route == "ids" else inputs
    batch = predictor.for_tokens(inputs, tokenizer, markup="markdown", divide=True)
    assert read(tokenizer, batch, 1) == "Seethemap)."
    np.testing.assert_allclose(batch.values[1].sum(0), total(predictor, "See the map."), rtol=1e-5)
    if route != "texts":
        assert [of_message(tokenizer, batch, n, 1) for n in (0, 1)] == [m["content"] for m in chat]


@pytest.mark.parametrize("inputs", [[""], [[]], [[{"role": "user", "content": None}]], [[2]]])
def test_inputs_without_words_score_nothing(predictor, inputs):
    batch = predictor.for_tokens(inputs, load(CHAT))
    assert len(batch.values) == 1
    assert not batch.scored.any()


def test_an_empty_batch_is_empty(predictor):
    assert predictor.for_tokens([], load(CHAT)).values.shape == (0, 0, len(predictor.measures))


@pytest.mark.parametrize("route", ["texts", "pairs", "chats", "ids"])
def test_a_row_that_cannot_be_read_is_named_and_the_rest_are_scored(predictor, route):
    texts, tokenizer = [TEXTS[0], THAI, TEXTS[2]], load(CHAT)
    inputs = {
        "texts": texts,
        "pairs": [("Hm", text) for text in texts],
        "chats": [[{"role": "user", "content": text}] for text in texts],
        "ids": tokenizer(texts)["input_ids"],
    }[route]
    batch = predictor.for_tokens(inputs, tokenizer, fill=-1)
    assert list(batch.unread) == [1]
    assert "without spaces" in batch.unread[1]
    assert (batch.values[1] == -1).all()
    assert THAI in tokenizer.decode(batch.input_ids[1])
    rest = predictor.for_tokens(inputs[::2], tokenizer)
    np.testing.assert_array_equal(batch.values[batch.scored], rest.values[rest.scored])


def test_so_is_one_with_a_foreign_id_or_with_words_that_the_template_changes(predictor):
    batch = predictor.for_tokens([[504, 60_000], [504, 504]], load(CHAT))
    assert batch.unread == {0: "the id 60000 is not in this tokenizer's vocabulary."}
    assert batch.scored.tolist() == [[False, False], [True, True]]
    censor = template("m.content.replace('So sorry', '')")
    batch = predictor.for_tokens([TALK[1:2], TALK[:1]], load(CHAT), chat_template=censor)
    assert list(batch.unread) == [0]
    assert [read(load(CHAT), batch, row) for row in (0, 1)] == ["", "Hastheferryleft,user?"]


@pytest.mark.parametrize(
    ("inputs", "name", "options", "message"),
    [
        (["a", ["b"]], CHAT, {}, "all of one kind"),
        (["a", None], CHAT, {}, "Row 1 is None"),
        ([["a", 1, "b"]], CHAT, {}, "Expected a str"),
        (CONVERSATIONS, NAMES[0], {}, "no chat template"),
        ([[{"from": "human", "value": "Hi"}]], CHAT, {}, "'role': 'user'"),
        ([CONVERSATIONS[0], []], CHAT, {}, "Conversation 1 has no message"),
        (CONVERSATIONS, CHAT, {"chat_template": template("m.content[:3]")}, "changes the messages"),
        ([[5, 6], [-100, 6]], CHAT, {}, "Row 1 holds -100, as labels do"),
        ([[5, 6.5]], CHAT, {}, "whole numbers"),
        ([[5, 6], "a"], CHAT, {}, "whole numbers"),
        (np.ones((2, 2, 2), int), CHAT, {}, "batch × tokens"),
        ([[5, 6]], CHAT, {"attention_mask": [[1]]}, "the shape of the input_ids"),
        ([[5, 6]], CHAT, {"truncation": True}, "truncation would have no effect"),
        ([[5, 6]], NAMES[0], {"tools": []}, "tools would have no effect"),
        (["a", "cut \ud83d"], CHAT, {}, "Row 1: .* half a surrogate pair"),
        (
            [CONVERSATIONS[1][1:], CONVERSATIONS[1]],
            CHAT,
            {
                "chat_template": template(
                    "raise_exception('No') if m.role == 'system' else m.content"
                )
            },
            "The chat template refuses row 1: No",
        ),
        (["a"], CHAT, {"truncaton": True}, "truncaton would have no effect"),
        (["a"], CHAT, {"add_generation_prompt": True}, "add_generation_prompt would have no"),
        (["a"], CHAT, {"text_pair": ["b"]}, "text_pair would have no effect"),
        (["a"], CHAT, {"truncation": False, "max_length": 3}, "max_length would have no effect"),
        (["a"], CHAT, {"padding": False}, "always pads"),
        (["a"], CHAT, {"return_overflowing_tokens": True}, "one row of ids for each input"),
        (["a"], CHAT, {"markup": "rtf"}, "no markup 'rtf'"),
        ([["a", "b", "c"]], CHAT, {"markup": "html"}, "markup would have no effect"),
        (CONVERSATIONS, CHAT, {"tokenize": False}, "Drop tokenize"),
        (CONVERSATIONS, CHAT, {"enable_thinking": False}, "enable_thinking would have no effect"),
        (CONVERSATIONS, CHAT, {"return_assistant_tokens_mask": True}, "no {% generation %} tag"),
    ],
)
def test_mistakes_are_named(predictor, inputs, name, options, message):
    with pytest.raises(CogsigError, match=message):
        predictor.for_tokens(inputs, load(name), **options)


def test_it_needs_neither_torch_nor_transformers(tmp_path):
    load(NAMES[0]).backend_tokenizer.save(path := str(tmp_path / "tokenizer.json"))
    program = (
        "import sys, tokenizers, cogsig_infer\n"
        f"tokenizer = tokenizers.Tokenizer.from_file({path!r})\n"
        "assert cogsig_infer.Predictor().for_tokens(['Go on.'], tokenizer).scored.sum() == 3\n"
        "assert cogsig_infer.Predictor().for_tokens([[2175, 2006]], tokenizer).scored.all()\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
