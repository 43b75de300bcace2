"""Where a replay met something other than was recorded, before and after: a control, or a picture."""

import re
from collections.abc import Callable, Iterator, Sequence

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Artifact, Receipt
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import printable
from pytest_agentqa.sentences.things import thing_of
from pytest_agentqa.sentences.words import capitalised

_COMPARED = re.compile(r"(before|after|difference)-(\d+)\.png")


def changes_in(result: Result, receipts: Sequence[Receipt], shown: Callable[[Artifact], Json]) -> Iterator[Json]:
    for receipt in receipts:
        if receipt.relocated:
            targets = receipt.step.args.get("target"), receipt.relocated
            before, after = (printable(capitalised(str(thing_of(target)))) for target in targets)
            yield {"about": f"Step {receipt.id[1:]}", "before": before, "after": after}
    in_steps = {artifact for receipt in receipts for artifact in receipt.artifacts}
    compared: dict[str, Json] = {}
    for artifact in result.artifacts:
        if artifact not in in_steps and (named := _COMPARED.fullmatch(artifact.name)):
            compared.setdefault(named[2], {})[named[1].capitalize()] = shown(artifact)
    yield from ({"about": f"Picture {number}", "pictures": pictures} for number, pictures in compared.items())
