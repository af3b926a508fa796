"""The little English grammar that the rules need."""

from functools import lru_cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NEGATIONS = word_set("not no never without none neither nor non except excluding unless")
DETERMINERS = word_set("a an the my our your his her their its this that these those some any")
PREPOSITIONS = word_set(
    "about after as at before between by during for from in into of off on onto out over per since"
    " than through to under until up down via with within"
)
CONJUNCTIONS = word_set("and or vs versus")
QUESTION_WORDS = word_set("what which who whom whose when where why how")
AUXILIARIES = word_set(
    "am is are was were be been being do does did have has had can could may might must shall"
    " should will would"
)
FUNCTION_WORDS = (
    NEGATIONS | DETERMINERS | PREPOSITIONS | CONJUNCTIONS | QUESTION_WORDS | AUXILIARIES
) | word_set("i me we us you he him she it they them there here but if so then please")


def _contractions() -> dict[str, str]:
    pronouns = ["i", "you", "we", "they", "he", "she", "it", "who", "that", "there", "what"]
    endings = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would"}
    spelt = {f"{who}'{end}": f"{who} {verb}" for who in pronouns for end, verb in endings.items()}
    spelt |= {f"{who}'s": f"{who} is" for who in (*pronouns, *QUESTION_WORDS, "here")}
    spelt |= {f"{verb}n't": f"{verb} not" for verb in AUXILIARIES}
    spelt |= {"can't": "can not", "cannot": "can not", "won't": "will not", "&": "and"}
    other_words = word_set("its id ill were well wed hell shed shell whore hes hem whom them item")
    bare = {short.replace("'", ""): long for short, long in spelt.items() if len(short) > 3}
    unmistakable = {short: long for short, long in bare.items() if short not in other_words}
    return spelt | unmistakable | {"im": "i am", "u": "you", "ur": "your"}


CONTRACTIONS = _contractions()


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """A crude common form: "invoices", "invoiced" and "invoice" share one."""
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for ending in ("ing", "ed", "e"):
        if word.endswith(ending) and len(word) - len(ending) > 2:
            word = word.removesuffix(ending)
            break
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word
