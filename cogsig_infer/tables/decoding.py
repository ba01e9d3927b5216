"""A file in any encoding, packed or not, as blocks of UTF-8."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cogsig_infer.arrays import from_buffers
from cogsig_infer.errors import BadRow, CogsigError

BLOCK_BYTES = 1 << 20
"""Of the first block, by which a file is judged. Later ones are a little smaller, since each thread
holds several, and their output takes up to ten times as much."""
STANDARD_INPUT = "-"
PACKED_SUFFIXES = (".gz", ".zst")
BAD_BYTES = "\ufdef"
"""Stands for bytes that do not fit, if they are forgiven. Unicode keeps it for such uses."""
NOT_TEXT = "some bytes do not fit the file's encoding."
_ENCODINGS = [
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "mac-roman", "cp932", "cp949", "gb18030"),
    *(f"cp{page}" for page in range(1250, 1257)),
]
_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF8, "utf-8"),
    *((mark, "utf-32") for mark in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)),
    *((mark, "utf-16") for mark in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)),
]
_META = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<meta\s[^<>]*?(?<![\w-])charset\s*=[\s"']*([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
"""In the group, a label that is not within a comment."""
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^<>]*\sencoding\s*=\s*["']([\w:.-]+)""")
_BETWEEN_WORDS = re.compile(rb'[\s,;"]+')
_MARK = "cogsig.mark"


def text_blocks(path: str | Path, source: str, encoding: str | None) -> Iterator[str]:
    return map(bytes.decode, open_text(path, source, encoding)[0])


def open_text(
    path: str | Path, source: str, encoding: str | None, forgiving: bool = False
) -> tuple[Iterator[bytes], str]:
    """A file's text as one block of whole UTF-8 characters or more, and the file's own encoding."""
    blocks = _byte_blocks(path, source)
    first = next(blocks, b"")
    given = encoding and check_encoding(encoding)
    marked = next((name for mark, name in _BYTE_ORDER_MARKS if first.startswith(mark)), None)
    encoding = (
        marked or given or _declared_encoding(first, source) or detect_encoding(first, source)
    )
    return _as_utf8(first, blocks, source, encoding, forgiving), encoding


def has_bad_bytes(text: bytes) -> bool:
    return not text.isascii() and BAD_BYTES.encode() in text


def count_lines(text: bytes) -> int:
    """Several times as fast as `bytes.count`, and other threads can run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _as_utf8(
    block: bytes, blocks: Iterator[bytes], source: str, encoding: str, forgiving: bool
) -> Iterator[bytes]:
    """Bytes that do not fit are an error or `BAD_BYTES`, and never garbled words."""
    codecs.register_error(_MARK, lambda error: (BAD_BYTES, error.end))
    decoder = codecs.getincrementaldecoder(encoding)(_MARK if forgiving else "strict")
    is_utf8, lines = codecs.lookup(encoding).name == "utf-8", 1
    try:
        yield decoder.decode(block).removeprefix("\ufeff").encode()
        for following in chain(blocks, [b""]):
            lines, block = lines + count_lines(block), following
            if block and is_utf8 and not decoder.getstate()[0] and _is_whole_utf8(block):
                yield block
            elif text := decoder.decode(block, final=not block):
                yield text.encode()
    except UnicodeError as error:
        lines += block.count(b"\n", 0, getattr(error, "start", 0))
        raise BadRow(
            f"{source}, line {lines}: this is not {encoding} text. "
            "Fix that line, or name the whole file's encoding with --encoding, such as cp1252."
        ) from None


def _is_whole_utf8(block: bytes) -> bool:
    """Arrow checks several times as fast as Python decodes, and other threads can run meanwhile."""
    try:
        from_buffers(np.array([0, len(block)], np.int32), block).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def check_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise CogsigError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    return encoding


def _declared_encoding(sample: bytes, source: str) -> str | None:
    """The encoding that a web page names, if it is an older one than Unicode's.

    A page that was saved again as UTF-8 often keeps its old declaration, so its bytes come first.
    """
    if ".htm" not in Path(source).name.lower() and not sample.lstrip().startswith(b"<"):
        return None
    if sample.isascii():  # Accents may yet follow, or ISO-2022-JP may switch sets with an escape.
        if len(sample) < BLOCK_BYTES and b"\x1b" not in sample:
            return None
    elif _is_mostly_utf8(sample, strays_per_accent=0.01):
        return None
    import webencodings

    xml = _XML_DECLARATION.match(sample)
    for label in filter(None, [*_META.findall(sample), xml and xml[1]]):
        if found := webencodings.lookup(label.decode()):
            if found.name.startswith(("utf", "replacement", "x-user")):
                return None
            # The standard decodes GBK as its superset.
            return "gb18030" if found.name == "gbk" else str(found.codec_info.name)
    return None


def _is_mostly_utf8(sample: bytes, strays_per_accent: float) -> bool:
    text = sample.decode("utf-8", "ignore")
    accents = len(text) - len(text.encode("ascii", "ignore"))
    return accents * strays_per_accent >= len(sample) - len(text.encode())


def detect_encoding(sample: bytes, source: str) -> str:
    """By Python's name for it, such as `utf-8` or `cp1251`."""
    if b"\0" not in sample:
        # One stray byte makes UTF-8 pass for a code page, which would garble all its accents.
        if _is_mostly_utf8(sample, strays_per_accent=1):
            return "utf-8"
        # A table's numbers and separators would drown the letters that tell code pages apart.
        words = (
            word for word in _BETWEEN_WORDS.split(sample) if word.isalpha() or not word.isascii()
        )
        sample = b" ".join(words)
    import chardet

    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise CogsigError(f"{source} is not text. Unpack or convert it, or give its --encoding.")
    return codecs.lookup(found["encoding"]).name


def _byte_blocks(path: str | Path, source: str) -> Iterator[bytes]:
    with ExitStack() as stack:
        piped = path == STANDARD_INPUT
        if piped and sys.stdin is None:
            raise CogsigError("Standard input is closed. Pipe the input in, or name a file.")
        stream: Any = sys.stdin.buffer if piped else stack.enter_context(Path(path).open("rb"))
        if (packing := Path(path).suffix.lower()) == ".gz":
            stream = stack.enter_context(gzip.open(stream))
        elif packing == ".zst":
            stream = stack.enter_context(pa.CompressedInputStream(stream, "zstd"))
        try:
            size = BLOCK_BYTES
            while block := stream.read(size):
                size = BLOCK_BYTES - BLOCK_BYTES // 4
                yield block
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise CogsigError(f"{source} is not a whole gzip file: {error}.") from None
        except OSError as error:
            if packing != ".zst" or error.errno:
                raise
            raise CogsigError(
                f"{source} cannot be read as a whole zstd file: {error}. If it was packed with "
                "--long, pipe it in from zstd -dc --long=31."
            ) from None
