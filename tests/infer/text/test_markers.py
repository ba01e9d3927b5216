import numpy as np
import pytest

from cogsig_infer import CogsigError
from cogsig_infer.tables import PlainText
from cogsig_infer.text.splitting import split_paragraphs

MESSAGES = ["has the ferry left", "yes, the ferry has left."]
TEMPLATES = [
    "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>\n",
    "<s>[INST] {} [/INST] {}</s>",
    "<s>[INST] <<SYS>>\n{}\n<</SYS>>{}[/INST]",
    "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n{}<|eot_id|>"
    "<|start_header_id|>assistant<|end_header_id|>\n\n{}<|eot_id|>",
    "<bos><start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\n{}<end_of_turn>",
    "<｜begin▁of▁sentence｜><｜User｜>{}<｜Assistant｜><think></think>{}<｜end▁of▁sentence｜>",
    "<|start|>user<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "[CLS] {} [SEP] {} [SEP][PAD]",
]


@pytest.mark.parametrize("template", TEMPLATES)
def test_messages_get_the_values_that_they_get_alone(predictor, template):
    text, alone = template.format(*MESSAGES), predictor.predict(MESSAGES)
    gaze = predictor.score_text(text)
    assert [text[s:e] for s, e in zip(gaze.starts, gaze.ends, strict=True)] == alone.word.tolist()
    np.testing.assert_array_equal(gaze.values, alone[predictor.measures])
    assert predictor.predict(["é", text]).TRT[1:].tolist() == alone.TRT.tolist()


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_marker_may_straddle_two_blocks(template, streaming_at_once):
    text = template.format(*MESSAGES) * 3
    parts = split_paragraphs(PlainText("a", iter(text)))
    assert [" ".join(one) for part in parts for one in part.words.sentences()] == MESSAGES * 3


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("The price was <s>ten</s> five pounds today.", ["The price was ten five pounds today."]),
        ("<s>Old</s> new prices hold.", ["Old new prices hold."]),
        ("<s>it left</s><s>we stayed</s>", ["it left", "we stayed"]),
        ("<s> it left </s> we stayed </s>", ["it left", "we stayed"]),
    ],
)
def test_struck_text_is_no_pair_of_markers(predictor, text, sentences):
    assert predictor.predict(text, level="sentence", markup="none").sentence.tolist() == sentences


def test_other_brackets_are_words(predictor):
    text = "a <unk> [MASK] [sic] x<y |> <b>"
    assert predictor.predict(text).word.tolist() == text.split()
    assert predictor.predict(["a <", "s> b"]).word.tolist() == ["a", "<", "s>", "b"]


def test_a_markers_token_gets_the_fill(predictor):
    gaze = predictor.score_text("It left.<|im_end|>")
    found = gaze.on_tokens([(0, 2), (2, 7), (7, 8), (8, 18)], fill=-1)
    assert (found[3] == -1).all()
    np.testing.assert_array_equal(found[:3], predictor.score_text("It left.").values[[0, 1, 1]])


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 0), (0, 3), (0, 3), (0, 2)], "start again at token 2"),
        ([(0, 3), (4, 7), (0, 0), (0, 3)], "start again at token 3"),
        ([(0, 3), (4, 13)], "no part of this text of 11 characters"),
        ([(-1, 3)], "no part"),
        ([(3, 1)], "no part"),
    ],
)
def test_offsets_into_something_else_are_refused(predictor, spans, message):
    with pytest.raises(CogsigError, match=message):
        predictor.score_text("The old éé.").on_tokens(spans)
