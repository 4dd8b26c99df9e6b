"""The characters with which people annotate text, and which a reader never sees as words."""

import regex

MARK = regex.compile(
    r"""(?x)
      (?i:<unk>) (*SKIP)(*FAIL)                     # the unknown word is a word
    | [|*_<>]
    | (?<!\d)/ | /(?!\d)                            # a date or a fraction is text
    | (?<=[\p{L}\p{M}\p{N}]) ; (?=[\p{L}\p{N}])     # as between the fields of rc;1;The
    """
)
