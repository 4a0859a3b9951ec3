"""What counts as a word, in any script."""

import re

# Chinese, Japanese, Thai, Lao, Burmese and Khmer have no spaces between words.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# The vowel signs of the scripts of India are parts of words too.
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\w\u0900-\u0dff]){{2,}})")
_ASCII_WORD = re.compile(r"\w\w+")


def words_of(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    words = []
    for unspaced, word in _RUN.findall(text):
        if word:
            words.append(word)
        else:
            from icu4py.breakers import WordBreaker

            # ICU chooses its dictionary by the script, whatever the locale is.
            words += filter(_has_letter, WordBreaker(unspaced, "en"))
    return words


def _has_letter(word: str) -> bool:
    return any(map(str.isalpha, word))
