"""The known corpora: where each comes from, what it holds and whom to credit."""

import hashlib
import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from cogsig_infer.errors import CogsigError
from cogsig_infer.measures import CMCL, CMCL_MEASURES, MILLISECONDS, NATURAL_UNITS

HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Corpus:
    files: dict[str, str]
    """Each file's name here, and its address below `HOST`. `corpora.sha256` has the checksums."""
    licence: str
    citation: str
    language: str = "en"
    units: dict[str, str] = field(default_factory=dict)
    """The measures that it gives as means over readers, each with its unit."""
    layout: Literal["words", "meco", "copco", "hindi", "fixations"] = "words"
    """A word table, or else which function of `inputs.known_corpora` reads it. Fixations are read
    by `inputs.fixation_corpora`, and bring their own words."""
    rescaled: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The factor and the offset that take a published measure back to its unit."""
    loss: str = "squared"
    """The loss that matches the corpus's own metric."""
    dev_from: int | None = None
    """Published work holds out the sentences from this one on."""
    one_sentence_a_screen: bool = False
    only_for_testing: bool = False
    """Whether it is an official test set, from which no model may learn."""
    related: tuple[str, ...] = ()
    """Other corpora, of other texts, that help to predict this one."""

    @property
    def file(self) -> str:
        """The name of its first file, which is mostly the only one."""
        return next(iter(self.files))


_ZUCO = "Hollenstein et al. 2018, 2020 (ZuCo 1.0, 2.0) and 2021 (CMCL shared task)"
_TORONTO = "SPOClab-ca/cmcl-shared-task/19d7af001ab3eab8aa4af02e5a4d11fa204bbedd"
_WILCOX = "wilcoxeg/xlang-processing/73a2cd845ccc69f5706953b02b3f94ff6fcdb139"
_RYCOLAB = "rycolab/context-reading-time"
_COPCO = "norahollenstein/copco-processing/c70649617c93ddffd24caa1dc123d890ee7e4d75"
_EYETTENTION = (
    "iuliia-mozhina/eyettention-v2.0/1f0a42f79870f380b0f4eda86c51326b5b8cd092"
    "/Data/zuco/task2/Matlab_files"
)
_HINDI_WORDS = {
    "hindi_full.rda": "vasishth/lingpsych/92060c6a6abe4dfe4f13a8b7ad8ea23c2ec17743"
    "/data/df_hindi_full.rda"
}
_HINDI = "Husain, Vasishth and Srinivasan 2015 (Potsdam-Allahabad Hindi corpus)"
_WORD_LISTS = "lpmi-13/machine_readable_wordlists/972b751ef6bcc9bd71d0fbc4146174fc8bdfd49c"

_MECO_LANGUAGES = ("en", "de", "el", "es", "fi", "he", "it", "ko", "nl", "ru", "tr")
_MECO_CODES = {"de": "ge", "el": "gr", "es": "sp", "nl": "du"}
_COPCO_READERS = (1, 2, 3, *range(5, 14), *range(15, 23), 42, 43, 45, 46, 53)
"""The native readers without dyslexia."""


def _natural(*measures: str) -> dict[str, str]:
    return {measure: NATURAL_UNITS[measure] for measure in measures}


def _meco(language: str) -> Corpus:
    """Means over all readers, and means over those who fixated the word."""
    theirs = f"{_MECO_CODES.get(language, language)}.csv"
    if language in ("en", "de"):
        means = {f"meco_l1_{language}.csv": f"{_WILCOX}/data/merged_data/{theirs}"}
    else:
        folder = f"{_RYCOLAB}/2190a73b1da40077493412f61968feaf58f3492f/merged_data"
        means = {f"meco/{language}.csv": f"{folder}/{theirs}"}
    folder = f"{_RYCOLAB}/b2b573e858c5cfc77b2f4babe502a70d9371d9a4/merged_data_no_zero"
    return Corpus(
        files={**means, f"meco/{language}_fixated.csv": f"{folder}/{theirs}"},
        licence="CC BY 4.0",
        citation="Siegelman et al. 2022 (MECO L1)",
        language=language,
        units=_natural("FFD", "GD", "TRT", "fixProp"),
        layout="meco",
    )


CORPORA = {
    "cmcl2021": Corpus(
        files={"cmcl2021_train.csv": f"{_TORONTO}/data/training_data/train_and_valid.csv"},
        licence="CC BY 4.0",
        citation=_ZUCO,
        units=dict.fromkeys(CMCL_MEASURES, CMCL),
        loss="mae",
        dev_from=600,
        one_sentence_a_screen=True,
        related=("provo", *(f"meco-{code}" for code in _MECO_LANGUAGES), "copco", "hindi"),
    ),
    "cmcl2021-test": Corpus(
        files={
            "cmcl2021_test.csv": "beinborn/ESSLLI2021/2bc1a0f54bd367eb6451a96115919a5cc758f4e9"
            "/code/tutorial1/data/gold_data.csv"
        },
        licence="CC BY 4.0",
        citation=_ZUCO,
        units=dict.fromkeys(CMCL_MEASURES, CMCL),
        one_sentence_a_screen=True,
        only_for_testing=True,
    ),
    "provo": Corpus(
        files={"provo_rescaled.csv": f"{_TORONTO}/data/provo.csv"},
        licence="CC BY 4.0",
        citation="Luke and Christianson 2018 (Provo), as rescaled by the TorontoCL team",
        units=_natural(*CMCL_MEASURES),
        rescaled={
            "nFix": (0.04802879, 0.2222258),
            "FFD": (36.443835, 22.89048),
            "GPT": (21.819209, 90.18915),
            "TRT": (28.215854, 45.70108),
            "fixProp": (0.0083448842, 0.1144505),
        },
    ),
    **{f"meco-{language}": _meco(language) for language in _MECO_LANGUAGES},
    "copco": Corpus(
        files={
            f"copco/P{reader:02}.csv": f"{_COPCO}/ExtractedFeatures/P{reader:02}.csv"
            for reader in _COPCO_READERS
        },
        licence="CC BY 4.0",
        citation="Hollenstein et al. 2022 (CopCo)",
        language="da",
        units=_natural("nFix", "FFD", "GD", "TRT", "fixProp"),
        layout="copco",
    ),
    "hindi": Corpus(
        files=_HINDI_WORDS,
        licence="MIT",
        citation=_HINDI,
        language="hi",
        units=_natural("GD", "GPT", "TRT", "fixProp") | {"FFD_firstpass": MILLISECONDS},
        layout="hindi",
        one_sentence_a_screen=True,
    ),
    "zuco1-fixations": Corpus(
        files={
            "fixations/zuco1_fixations.tsv": f"{_EYETTENTION}/scanpath.csv",
            "fixations/zuco1_words.tsv": f"{_EYETTENTION}/Word_Infor.csv",
        },
        licence="CC BY 4.0",
        citation="Hollenstein et al. 2018 (ZuCo 1.0)",
        layout="fixations",
    ),
    "copco-fixations": Corpus(
        files={"fixations/copco_words.csv": f"{_COPCO}/word2char_IA_mapping.csv"}
        | {
            f"fixations/copco/P{n:02}.txt": f"{_COPCO}/FixationReports/FIX_report_P{n:02}.txt"
            for n in _COPCO_READERS
        },
        licence="CC BY 4.0",
        citation="Hollenstein et al. 2022 (CopCo)",
        language="da",
        layout="fixations",
    ),
    "hindi-fixations": Corpus(
        files={
            "fixations/hindi.RData": "vasishth/HusainEtAlJEMR2015"
            "/28448d9a8e8508ffefdbb387df17a5a75877470e"
            "/PotsdamAllahabadHindiCorpus/data/H_allsubjects-fix-charinfo-scdlen.RData",
            **_HINDI_WORDS,
        },
        licence="MIT",
        citation=_HINDI,
        language="hi",
        layout="fixations",
    ),
    "meco-l2": Corpus(
        files={"meco_l2_popeye.csv": f"{_WILCOX}/data/rt_data_l2/tr.csv"},
        licence="CC BY 4.0",
        citation="Kuperman et al. 2023 (MECO L2)",
    ),
    "onestop": Corpus(
        files={
            "onestop_ia_report.csv": "lacclab/scanpath-studio"
            "/886a713ebb62345e256bc21961b31923d915df7a/scanpath_studio/sample_data/ia.csv"
        },
        licence="CC BY 4.0; texts CC BY-SA 4.0",
        citation="Berzak et al. 2025 (OneStop)",
    ),
    "zuco1-binned": Corpus(
        files={
            "zuco1_binned.tsv": "DS3Lab/zuco-nlp/11299af0c2f399ec9903c2e82564e7bbd40148fd"
            "/named-entity-recognition/data/zuco.8.tsv"
        },
        licence="CC BY 4.0",
        citation="Hollenstein et al. 2018 (ZuCo 1.0)",
    ),
    "wikitext2": Corpus(
        files={
            "wikitext2_test.txt": "Deathnetworks/rotorquant"
            "/c5be50f038e68e35740efdf4c6f5d65d61c2485b/wikitext-test.txt"
        },
        licence="CC BY-SA",
        citation="Merity et al. 2016 (WikiText-2)",
    ),
    "ud-ewt": Corpus(
        files={
            "ud_ewt_dev.conllu": "UniversalDependencies/UD_English-EWT"
            "/15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-dev.conllu"
        },
        licence="CC BY-SA 4.0",
        citation="Universal Dependencies, English Web Treebank",
    ),
    "gsl": Corpus(
        files={"gsl.json": f"{_WORD_LISTS}/General/GSL/GSL.json"},
        licence="not stated",
        citation="Bauman and Culligan (General Service List)",
    ),
    "awl": Corpus(
        files={"awl.json": f"{_WORD_LISTS}/Academic/AWL/AWL.json"},
        licence="not stated",
        citation="Coxhead (Academic Word List)",
    ),
    "dcl": Corpus(
        files={
            "dcl.csv": "leobeeson/nlp_utils/d084731a0ca89d8e1ad3416985d9c49fd52af6f8"
            "/controlled_vocabularies/linguistics/discourse_connectors_list-british_national_corpus-academic.csv"
        },
        licence="not stated",
        citation="Rezvani Kalajahi et al. 2017 (Discourse Connector List)",
    ),
}


def corpus_file(name: str) -> Path:
    """The first of `corpus_files`."""
    return _fetched(name, CORPORA[name].file)


def corpus_files(name: str) -> list[Path]:
    """A known corpus on disk: in the folder `COGSIG_DATA` names, or else in the download cache."""
    return [_fetched(name, file) for file in CORPORA[name].files]


@cache
def checksums() -> dict[str, str]:
    """Each known file's SHA-256."""
    lines = Path(__file__).with_suffix(".sha256").read_text(encoding="ascii").splitlines()
    return {file: checksum for checksum, file in map(str.split, lines)}


def _fetched(name: str, file: str) -> Path:
    import pooch

    address, checksum = f"{HOST}/{CORPORA[name].files[file]}", checksums()[file]
    folder = Path(os.environ.get("COGSIG_DATA") or pooch.os_cache("cogsig"))
    path = folder / file
    if path.is_file():
        # pooch would download over a file that differs, and it may be the user's only copy.
        if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise CogsigError(f"{path} differs from the published {name}. Move it away.")
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        pooch.Pooch(folder, "", {file: checksum}, {file: address}, retry_if_failed=2).fetch(file)
    except (OSError, ValueError) as error:
        raise CogsigError(
            f"Could not download {name} from {address} ({type(error).__name__}).\n"
            f"Save it as {file} in a folder and set COGSIG_DATA to that folder, or try "
            "the tables in examples/, such as signals-synthetic.csv, which need no network."
        ) from error
    return path
