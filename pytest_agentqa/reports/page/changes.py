"""Where a replay met something other than was recorded, before and after: a control, or a picture."""

import re
from collections.abc import Callable, Iterator, Sequence

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.receipt import Artifact, Receipt
from pytest_agentqa.core.result import Result
from pytest_agentqa.core.text import printable
from pytest_agentqa.sentences.things import thing_of
from pytest_agentqa.sentences.words import capitalised

_RECORDED_PICTURE = re.compile(r"recorded-(\d+)\.png")


def changes_in(result: Result, receipts: Sequence[Receipt], shown: Callable[[Artifact], Json]) -> Iterator[Json]:
    for receipt in receipts:
        if receipt.relocated:
            targets = receipt.step.args.get("target"), receipt.relocated
            before, after = (printable(capitalised(str(thing_of(target)))) for target in targets)
            yield {"about": f"Step {receipt.id[1:]}", "before": before, "after": after}
    taken = [receipt for receipt in receipts if receipt.screenshots]
    for artifact in result.artifacts:
        if (named := _RECORDED_PICTURE.fullmatch(artifact.name)) and int(named[1]) <= len(taken):
            receipt = taken[int(named[1]) - 1]
            pictures = {"Before": shown(artifact), "After": shown(receipt.picture_to_compare)}
            yield {"about": f"The picture of step {receipt.id[1:]}", "pictures": pictures}
