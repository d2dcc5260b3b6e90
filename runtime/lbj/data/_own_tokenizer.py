"""lbjc's own tokenizer. A token is a sign, or a word, or words with the signs that join them, as in a web address."""

from lbj.data._words import LETTER, VISIBLE, compiled, skeleton

_IN_URL = rf"[{LETTER}/=#%&+~@$\-]"
_APOSTROPHE = r"['\u2019]"
# The articles, pronouns and conjunctions that French, Italian and Catalan shorten before a vowel.
_ELIDED = "[cdjlmnst]|(?:jus|lors|puis|quoi|quel)?qu|(?:a|co|da|de|ne|que|su)ll|un|quest"
_CONTRACTIONS = "t|m|d|re|ve|ll|all|am|em|mon|hui"
_POSSESSIVE = rf"{_APOSTROPHE}[sS](?!{LETTER})"
# Turkish puts an apostrophe between a name or a number and its ending.
_ENDING = (
    rf"(?={_APOSTROPHE})(?<=\d|(?<!{LETTER})\p{{Lu}}{LETTER}{{1,40}}){_APOSTROPHE}"
    rf"(?!(?:{_CONTRACTIONS})(?!{LETTER}))[\p{{Ll}}&&\p{{Latin}}]{LETTER}*+"
)
# The first that matches is taken. Each repetition is bounded or never gives back, so that time stays linear.
_TOKENS = (
    # The commonest token need not wait for all the other patterns to fail.
    r"[A-Za-z]++(?= )",
    # A URL, without the punctuation after it.
    rf"(?:(?i:https?://|ftp://|www\.)(?={LETTER})"
    rf"|(?:{LETTER}++[.-]){{1,5}}+(?<=\.)(?=(?:com|org|net|edu|gov)(?!{LETTER})))"
    rf"(?:[.,:;!?*]*+{_IN_URL}|\([{_IN_URL}.,]{{0,100}}+\))++",
    # An e-mail address, and then a mention or a hashtag.
    rf"{LETTER}[{LETTER}{_APOSTROPHE}.+\-]{{0,63}}+@{LETTER}++(?:[.-]{LETTER}++)++",
    rf"(?<!{LETTER})[@#]{LETTER}++",
    # U.S. and p.m.
    rf"(?:[\p{{Lu}}\p{{Ll}}]\.){{2,8}}+(?!{LETTER})",
    # A name starts after the l' of l'Italie, and ends before the 's of London's and the 'da of Bursa'da.
    rf"(?i:{_ELIDED}){_APOSTROPHE}(?={LETTER})(?![b-df-gj-np-tv-xzB-DF-GJ-NP-TV-XZ])",
    rf"(?<={LETTER}|\.){_POSSESSIVE}",
    _ENDING,
    # A word or a number, such as don't, AT&T, 1,000.50 and 7:30.
    rf"{LETTER}++(?:(?:(?!{_POSSESSIVE}|{_ENDING}){_APOSTROPHE}|(?<=\d)[.,:/\u066b\u066c](?=\d)"
    rf"|(?<=\p{{Lu}})&(?=\p{{Lu}})){LETTER}++)*+",
    # An emoticon, and then a sign that HTML escaped.
    rf"(?<!\S)[:;=]-?[()DPp](?!{LETTER})",
    r"&(?:amp|lt|gt|quot);",
    r"\.++|[!?]++|-++",
    VISIBLE,
)
_TOKEN = "|".join(_TOKENS)


def own_offsets(text: str) -> list[tuple[int, int]]:
    """Where each token starts and ends."""
    if text.isascii():
        return [match.span() for match in compiled(_TOKEN).finditer(text)]
    bases, starts = skeleton(text)
    return [(starts[match.start()], starts[match.end()]) for match in compiled(_TOKEN).finditer(bases)]
