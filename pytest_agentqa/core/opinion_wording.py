"""Which of a deep trial's criteria claim nothing about the product: the persona's opinions, and orders to the pilot.

Only the wording decides, never a model. A criterion that is wrongly taken for an opinion would go unproven, so any
doubt leaves it an ordinary one.
"""

import re

_MORE_THAN_ONE_CLAUSE = re.compile(
    r"[;:,(–—]| - |[.!?] \S"
    r"|\b(?:and|but|because|since|if|unless|once|when|after|provided|given|while|that|which|must|should)\b"
)
_ATTITUDE = "(?:recommend|trust|adopt|buy|pay for|use|choose|switch to|keep using|keep watching)"
_PRODUCT = r"(?:it|this|(?:this|the) (?:app|application|tool|product|service|site))"
# With no subject, "Would recommend related products" and "Would run the export" may be about the product.
_OPINION = re.compile(
    r"(?:(?:i|we) )?would (?:not )?(?:"
    rf"{_ATTITUDE} {_PRODUCT}(?: again| daily| every day| to (?:a |my |our )?(?:colleague|friend|team|peer)s?)?$"
    r"|pilot |keep watching "
    r"|(?:run|start|begin|trust|consolidate) .*\b(?:day|week|month) (?:\S+ )?pilot\b"
    r"|.*\bwith minor fixes$"
    r")"
)
_INSTRUCTION = re.compile(
    r"(?:(?:record|note|report) (?:any |all )?friction|(?:call |use )?record_friction)"
    r"(?: (?:for|if|when|whenever|where|wherever|about|as|you)\b(?:(?! and | then )[^;:,.!?])*)?"
    r"|(?:if [^,;.]+, )?(?:note what the page (?:says|tells you) and )?(?:call )?submit_verdict"
    r"|decide: (?:could|would) you [^;.!?]+"
)


def is_opinion(criterion: str) -> bool:
    text = " ".join(criterion.casefold().replace("`", "").split()).rstrip(".!?")
    if _INSTRUCTION.fullmatch(text):
        return True
    return bool(_OPINION.match(text)) and not _MORE_THAN_ONE_CLAUSE.search(text)
