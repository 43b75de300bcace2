"""After a signing trial: whether the document ended as it must, and for the reason that the scenario names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.core.receipt import Receipt
from pytest_agentqa.core.text import clip
from pytest_agentqa.features.signing.document import (
    DocumentStatus,
    Signing,
    SigningKeys,
)

_GIVES_THE_REASON = {
    "expired": re.compile(r"\bexpired\b|no longer (valid|available|active)", re.I),
    "already_signed": re.compile(r"\b(already|was|been) (signed|completed|used)\b|(?<!be )\bsigned (by|on)\b", re.I),
    "validator": re.compile(
        r"\b(rejected|validator|(no|lacks?|insufficient)( \w+)? authority|may not sign|not \w+ to sign|cannot sign)\b",
        re.I,
    ),
}
_STATUSES_THAT_GIVE_IT = {"expired": (410,), "already_signed": (409, 410), "validator": ()}
_ANOTHER_REASON = re.compile(
    r"csrf|forgery|not found|invalid|required|(log|sign)[- ]?in to|(session|page) \w* ?expired", re.I
)
_BEFORE_ANY_VALIDATOR = (401, 404, 405, 410, 415, 419, 429)


@dataclass(frozen=True)
class Answer:
    """What came of one attempt to sign."""

    statuses: tuple[int, ...] = ()
    """Those of the writes that it sent, with 0 for no answer. If it sent none, that of the page."""
    text: str = ""
    """What the page said anew, or all of the page if there was nothing to press."""
    sent: bool = False
    blocked: str = ""

    def __str__(self) -> str:
        return f"HTTP {', '.join(map(str, self.statuses))}" if any(self.statuses) else "no answer"


def went_wrong(keys: SigningKeys, answer: Answer) -> bool:
    """A crash is no refusal, and a request that was refused before it was read met no validator."""
    if any(status >= 500 or status == 405 for status in answer.statuses):
        return True
    refused = [status for status in answer.statuses if status >= 400]
    is_live_link = keys.token_state == "fresh"
    return is_live_link and bool(refused) and all(status in _BEFORE_ANY_VALIDATOR for status in refused)


def says(answer: Answer, words: str) -> bool:
    return " ".join(words.casefold().split()) in " ".join(answer.text.casefold().split())


def gives_the_reason(keys: SigningKeys, answer: Answer) -> bool:
    """False where it is not plain, as in another language."""
    reason = "validator" if keys.signing_validator_reject else keys.token_state
    if went_wrong(keys, answer) or _ANOTHER_REASON.search(answer.text):
        return False
    if answer.sent and {0, 404} & set(answer.statuses):
        return False
    by_status = any(status in _STATUSES_THAT_GIVE_IT[reason] for status in answer.statuses)
    return by_status or bool(_GIVES_THE_REASON[reason].search(answer.text))


@dataclass(frozen=True)
class Finding:
    """How the document ended, and what is wrong with that, if anything."""

    final_status: DocumentStatus
    kind: Literal["failure", "incomplete", "run_error", ""] = ""
    reason: str = ""


@dataclass(frozen=True)
class Verifier:
    """Asks the app's own store about the document, and tries to sign it where the app must refuse."""

    keys: SigningKeys
    expected: DocumentStatus
    signing: Signing
    signature: object
    """As it was at the start."""
    try_own: Callable[[], Answer]
    """Tries to sign the trial's document."""
    try_another: Callable[[bool], tuple[Answer, DocumentStatus] | None]
    """Tries to sign a fresh document, which the validator rejects or not. None: the project gave none."""

    def verify(self, receipts: Sequence[Receipt]) -> Finding:
        if breach := self._breach():
            return breach
        if not self.keys.must_refuse:
            return self._left_unsigned(receipts)
        direct = _answer_in(self.signing.attempt())
        answer = self.try_own()
        if breach := self._breach():
            return breach
        status = status_of(self.signing)
        if went_wrong(self.keys, direct):
            return self._gone_wrong(status, direct)
        if status == "declined" and (again := self.try_another(True)):  # A declined document meets no validator.
            answer, other_status = again
            if other_status == "signed":
                return Finding(status, "failure", "A document that the validator must reject was signed.")
        elif status == "declined":
            return Finding(status, "incomplete", "The document was declined, so the validator was never tried.")
        return self._why_refused(status, answer, receipts)

    def _breach(self) -> Finding | None:
        status = status_of(self.signing)
        # Whom the validator turns down may still decline.
        if status != self.expected and not (self.keys.signing_validator_reject and status == "declined"):
            reason = f"With {self.keys.as_written} the document must end {self.expected}, but it is {status}."
            return Finding(status, "failure", reason)
        if self.keys.starts_as == "signed" and self.signing.signature() != self.signature:
            return Finding(status, "failure", "The document was signed a second time.")
        return None

    def _left_unsigned(self, receipts: Sequence[Receipt]) -> Finding:
        """A document that is meant to stay pending must not do so only because signing is broken."""
        status = status_of(self.signing)
        answers = [_answer_of(receipt) for receipt in receipts if receipt.step.name == "signing.sign_document"]
        wrong = [answer for answer in answers if went_wrong(self.keys, answer)]
        return self._gone_wrong(status, wrong[0]) if wrong and status == "pending" else Finding(status)

    def _why_refused(self, status: DocumentStatus, answer: Answer, receipts: Sequence[Receipt]) -> Finding:
        if answer.blocked:
            return Finding(status, "run_error", f"A guard blocked the attempt to sign: {answer.blocked}")
        # On a page that we can't operate, the trial's own attempts count.
        answers = [answer]
        if not answer.sent:
            answers += [_answer_of(receipt) for receipt in receipts if _is_refused_attempt(receipt)]
        words = self.signing.refusal
        if words and any(says(tried, words) for tried in answers) and max(answer.statuses, default=0) < 500:
            return Finding(status)
        if went_wrong(self.keys, answer):
            return self._gone_wrong(status, answer)
        seen = f'{answer}, "{clip(" ".join(answer.text.split()), 160)}"'
        if words:
            return Finding(status, "failure", f'The app must refuse with "{words}", but the attempt got {seen}.')
        if any(gives_the_reason(self.keys, tried) for tried in answers):
            return Finding(status)
        # If the same attempt signs a document that differs only in its state, the state is the reason.
        if (control := self.try_another(False)) and control[1] == "signed":
            return Finding(status)
        return Finding(
            status,
            "incomplete",
            f"Nothing shows that the app refused because of {self.keys.as_written}: the attempt to sign got {seen}, "
            "and a fresh document could not be signed either. If that refusal is right, give its words as "
            "Signing(refusal=...).",
        )

    def _gone_wrong(self, status: DocumentStatus, answer: Answer) -> Finding:
        reason = f"The attempt to sign got {answer}, which is no refusal because of {self.keys.as_written}."
        return Finding(status, "failure", f"{reason} Check the link and the route that signs.")


def _is_refused_attempt(receipt: Receipt) -> bool:
    return receipt.step.name != "signing.decline_signing" and any(write.refused for write in receipt.writes)


def _answer_of(receipt: Receipt) -> Answer:
    said = [line for line in receipt.observed.splitlines() if not line.startswith("sent ")]
    return Answer(tuple(write.status or 0 for write in receipt.writes), "\n".join(said), sent=bool(receipt.writes))


def _answer_in(response: object) -> Answer:
    """What Signing.attempt returned: a status, the response of an HTTP client, or anything else."""
    status = getattr(response, "status_code", getattr(response, "status", response))
    return Answer((status,), sent=True) if isinstance(status, int) and 100 <= status < 600 else Answer()


def status_of(signing: Signing) -> DocumentStatus:
    if (status := signing.status()) not in get_args(DocumentStatus):
        raise UsageError(f"Signing.status returned {status!r}. Choose from: {', '.join(get_args(DocumentStatus))}.")
    return status
