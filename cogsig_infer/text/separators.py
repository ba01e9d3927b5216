"""Texts in which a separator marks regions, such as `The horse/ raced past/ the barn.`"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from cogsig_infer.arrays import Strings, from_list, joined, to_arrow, to_flags, to_numpy
from cogsig_infer.text.splitting import SplitText
from cogsig_infer.words import offsets_of
from cogsig_kernels.jit import Ints

_TAKES_NO_SPACE_BEFORE = r"^(\s|[.,;:!?…\p{Pe}。、，！？]+(\s|$|\pP|[^\x00-\x7f])|[\"'”’]+(\s|$))"
_TAKES_NO_SPACE_AFTER = r"(^|\s|\p{Ps})$"


def split_regions(
    texts: Strings, separator: str, split: Callable[[Strings], SplitText]
) -> SplitText:
    """`split` the texts without the separator, which may stand beside a space or in its place.

    Offsets are into the texts as given. A word belongs to the region in which it starts.
    """
    lists = pc.split_pattern(texts, separator)
    regions, firsts = lists.flatten(), offsets_of(to_numpy(pc.list_value_length(lists)))
    spaced = ~to_flags(pc.match_substring_regex(regions, _TAKES_NO_SPACE_AFTER))
    spaced[:-1] &= ~to_flags(pc.match_substring_regex(regions, _TAKES_NO_SPACE_BEFORE))[1:]
    spaced[firsts[1:] - 1] = False
    nothing, spaces = from_list([""])[0], from_list(["", " "]).take(to_arrow(spaced * 1))
    read = pc.binary_join_element_wise(regions, spaces, nothing)
    found = split(joined(read, firsts, ""))

    lengths, own_first = to_numpy(pc.utf8_length(regions)), firsts[found.text_of_word]
    as_read, as_given = offsets_of(lengths + spaced), offsets_of(lengths + len(separator))

    def locate(characters: Ints) -> tuple[Ints, Ints]:
        """Each character's region, and its offset in the given text."""
        at = as_read[own_first] + characters
        region = np.searchsorted(as_read, at, "right") - 1
        return region - own_first, at - as_read[region] + as_given[region] - as_given[own_first]

    numbers, starts = locate(found.starts)
    return replace(found, starts=starts, ends=locate(found.ends - 1)[1] + 1, regions=numbers)
