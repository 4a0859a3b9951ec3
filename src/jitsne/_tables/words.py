"""What counts as a word, in any script."""

import re

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_IDEOGRAPH = r"[\u3040-\u30ff\u3400-\u9fff]"
# The vowel signs of the scripts of India and Thailand are parts of words too.
_LETTER = rf"(?!{_IDEOGRAPH})[\w\u0900-\u0e7f]"
WORD = re.compile(rf"{_IDEOGRAPH}|(?:{_LETTER}){{2,}}")
