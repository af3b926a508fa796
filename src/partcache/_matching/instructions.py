"""Recognises instructions that make the user's next message a text to be worked on."""

import re
from functools import lru_cache

from partcache._matching.verbatim import FAULTS, POINTING_VERBS, TEXT_NOUNS, TEXT_VERBS

_EDGE = 2000
"""Instructions stand at the start or the end of a long prompt; its middle holds documents."""

_VERB = rf"(?:{TEXT_VERBS}|{POINTING_VERBS}|turn|detect|identify|determine|rate|check)"
_INPUT = rf"""(?:user(?:'s|s'|s)?\ (?:\w+\ )?(?:{TEXT_NOUNS}|inputs?|messages?|writing)
    |(?:everything|anything|whatever|what|text)\ (?:that\ )?
     (?:the\ user|users|i|they|you\ (?:receive|are\ given))
    |(?:following|given|provided|input|incoming|next|each|every|my|all|this)\ (?:\w+\ )?
     (?:{TEXT_NOUNS}|inputs?|messages?|reviews?|tweets?)
    |the\ (?:text|input|sentence|message)(?!\ (?:above|field|box))
    |(?:{TEXT_NOUNS})\ below)\b"""
_ORDER = r"""(?:^|[.!?:,;*-]\ |\b(?:please|you|you\ (?:will|must|should)|you'll|to|and|then|always
    |only|just|simply|now|that|who)\ )"""
_INSTRUCTION = re.compile(
    rf"""{_ORDER}(?:
        {_VERB}s?\ (?:[\w,'-]+\ ){{0,6}}?{_INPUT}
        |(?:translate|transliterate)s?
         \ (?:(?:it|this|them|everything|from\ \w+|\w+)\ )?(?:in)?to\ \w
        |(?:{TEXT_VERBS})\ the\ following\b
        |(?:correct|fix|check)(?:e?s)?\ (?:\w+\ ){{0,2}}(?:{FAULTS})\b
        |(?:{TEXT_VERBS}|correct|summari[sz]e|classify|reverse)
         (?:\ (?:it|them|this|the\ following))?
         (?:\ \w+ly|\ back)?(?::|\.?$))
    |\b(?:you\ are|you're|act\ as|be)\ (?:an?|my)\ (?:[\w-]+\ ){{0,4}}
     (?:translator|proof-?reader|copy[\ -]?editor|paraphraser|classifier|tokeni[sz]er|terminal
        |(?:python|code|sql|javascript)\ interpreter
        |(?:grammar|spell(?:ing)?)[\ -]?(?:check|correct)
        |translation\ (?:engine|assistant|tool|service|bot))""",
    re.MULTILINE | re.VERBOSE,
)


def works_on_input(instructions: str) -> bool:
    """Whether the model is told to translate, correct, count or otherwise process the input."""
    if len(instructions) > 2 * _EDGE:
        instructions = f"{instructions[:_EDGE]} … {instructions[-_EDGE:]}"
    return _instructs(instructions)


@lru_cache(maxsize=256)  # a system prompt comes with every request
def _instructs(instructions: str) -> bool:
    lines = (" ".join(line.split()) for line in instructions.lower().replace("’", "'").splitlines())
    return _INSTRUCTION.search("\n".join(lines)) is not None
