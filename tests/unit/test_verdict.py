"""Seeded properties of the pure verdict rules."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_agentqa.core.case import Criterion
from pytest_agentqa.core.receipt import Check, Receipt, Step, Write
from pytest_agentqa.core.result import CriterionResult, Judgment
from pytest_agentqa.engine.verdict import Circumstances, decide, decide_criterion

seeded = settings(max_examples=300, derandomize=True, database=None, deadline=None)
CRITERION = Criterion(id="1", text="It is listed")
often = st.sampled_from([True, True, True, False])
seldom = often.map(lambda value: not value)


@st.composite
def trials(draw):
    receipts = []
    for number in range(1, draw(st.integers(1, 5)) + 1):
        facts = {
            "id": f"r{number}",
            "by": "pilot",
            "observed": 'listed Gamma, typed "Delta"',
            "own_input": ('typed "Delta"',),
        }
        if draw(often):
            check = Check(held=draw(often), held_before=draw(seldom), bare_absence=draw(seldom), own_input=draw(seldom))
            check = check.but(
                first_look=all(each.check for each in receipts) and draw(st.booleans()), only_accepted=draw(seldom)
            )
            facts |= {
                "check": check,
                "status": "done" if check.held else "failed",
                "criteria": ("1" if draw(often) else "2",),
            }
            receipts.append(Receipt(step=Step(name="check"), kind="check", **facts))
        else:
            write = Write(method="POST", path=f"/{number}", status=draw(st.sampled_from([200, 303, 500, None])))
            receipts.append(Receipt(step=Step(name="click"), kind="act", writes=(write,), **facts))
    judgment = Judgment(
        criterion="1",
        answer=draw(st.sampled_from(["supports", "supports", "supports", "contradicts", "insufficient"])),
        confidence=draw(st.sampled_from([1, 0.8, 0.9, 0.79])),
        receipt="r1" if draw(often) else "r9",
        quote="Gamma" if draw(often) else draw(st.sampled_from(["Delta", "Omega", "", " "])),
        effect=draw(st.booleans()),
        set_aside={each.id: draw(st.sampled_from(["A typo.", ""])) for each in receipts if draw(seldom)},
    )
    return receipts, judgment


@seeded
@given(trials())
def test_a_criterion_is_decided_as_designed(trial):
    receipts, judgment = trial
    verified = (judgment.receipt, judgment.quote) == ("r1", "Gamma") and judgment.confidence >= 0.8
    own = [at for at, each in enumerate(receipts) if each.criteria == ("1",)]

    def anchored(at):
        scene = sum(each.kind == "act" for each in receipts[:at])
        beside = [each for to, each in enumerate(receipts) if sum(one.kind == "act" for one in receipts[:to]) == scene]
        return any(
            each.check and each.check.held and not (each.check.bare_absence or each.check.own_input) for each in beside
        )

    sound = [at for at in own if receipts[at].ok and not receipts[at].check.own_input and anchored(at)]
    standing = [at for at in own if not receipts[at].ok and not judgment.set_aside.get(receipts[at].id)]
    checks = [receipts[at].check for at in sound]
    acted = not all(each.first_look for each in checks) or receipts[-1].kind == "act"
    changed = any(not (each.held_before or each.only_accepted or (acted and each.first_look)) for each in checks)
    broken = any(write.status in (500, None) for each in receipts[: max(sound, default=0)] for write in each.writes)
    proven = sound and not standing and (not judgment.effect or (changed and not broken))

    expected = (
        {"supports": "PASS" if proven else None, "contradicts": "FAIL"}.get(judgment.answer) if verified else None
    )
    assert decide_criterion(CRITERION, judgment, receipts, 0.8).verdict == (expected or "NOT_VERIFIED")


criteria = st.lists(
    st.builds(
        CriterionResult,
        id=st.just("1"),
        text=st.just("It works"),
        reason=st.just(""),
        source=st.sampled_from(["trial", "trial", "inferred_from_diff"]),
        advisory=seldom,
        verdict=st.sampled_from(["PASS", "PASS", "FAIL", "NOT_VERIFIED"]),
    ),
    min_size=1,
    max_size=4,
)
said = seldom.map(lambda so: "so" * so)
circumstances = st.builds(
    Circumstances,
    failure=said,
    run_error=said,
    interruption=said,
    incomplete=said,
    stale=said,
    recorded=seldom,
    healed=seldom,
    strict=seldom,
)


@seeded
@given(criteria, circumstances)
def test_only_a_whole_proof_passes(criteria, facts):
    required = [each for each in criteria if not each.advisory]
    stated = {each.verdict for each in required if each.source == "trial"}
    clear = not (facts.failure or facts.run_error or facts.incomplete or facts.stale)
    proven = stated == {"PASS"} and clear and all(each.verdict != "FAIL" for each in required)
    verdict, outcome = decide(criteria, facts)
    assert (verdict == "PASS") == proven
    assert (outcome == "passed") == (proven and not (facts.healed and facts.strict))


@seeded
@given(criteria, circumstances)
def test_the_outcome_table(criteria, facts):
    verdict, outcome = decide(criteria, facts)
    contradicted = bool(facts.failure) or any(each.verdict == "FAIL" and not each.advisory for each in criteria)
    assert (verdict == "FAIL") == (contradicted and not facts.interruption)
    if outcome == "xfailed":
        assert not (facts.strict or facts.run_error)
        assert verdict == "STALE" or not facts.recorded
    if outcome == "error":
        assert verdict == "NOT_VERIFIED" and (facts.run_error or facts.interruption)
    assert decide(criteria, replace(facts, strict=True))[0] == verdict


@seeded
@given(criteria, criteria, circumstances)
def test_advisory_criteria_change_nothing(criteria, more, facts):
    assert decide(criteria + [each.but(advisory=True) for each in more], facts) == decide(criteria, facts)


def test_a_write_that_broke_and_then_landed_is_no_run_error():
    def write(number, status):
        sent = (Write(method="POST", path="/save", status=status),)
        return Receipt(id=f"r{number}", step=Step(name="click"), kind="act", by="pilot", writes=sent)

    check = Receipt(
        id="r3",
        step=Step(name="check"),
        kind="check",
        by="pilot",
        criteria=("1",),
        observed="Gamma",
        check=Check(held=True),
    )
    judgment = Judgment(criterion="1", answer="supports", receipt="r3", quote="Gamma", effect=True)
    verdicts = [
        decide_criterion(CRITERION, judgment, [write(1, 503), write(2, then), check], 0.8).verdict
        for then in (200, 400)
    ]
    assert verdicts == ["PASS", "NOT_VERIFIED"]


def test_a_write_under_way_at_a_check_counts_by_the_answer_that_it_then_gets():
    def receipt(number, kind, status, **more):
        sent = (Write(method="PUT", path="/layout", status=status),)
        return Receipt(id=f"r{number}", step=Step(name=kind), kind=kind, by="replay", writes=sent, **more)

    def verdict(at_the_check, kind, then):
        check = receipt(1, "check", at_the_check, criteria=("1",), observed="Gamma", check=Check(held=True))
        judgment = Judgment(criterion="1", answer="supports", receipt="r1", quote="Gamma", effect=True)
        return decide_criterion(CRITERION, judgment, [check, receipt(2, kind, then)], 0.8).verdict

    assert verdict(None, "look", 204) == "PASS"
    for unproven in (
        (None, "look", 500),
        (None, "look", 409),
        (None, "look", None),
        (None, "act", 204),
        (500, "look", 204),
    ):
        assert verdict(*unproven) == "NOT_VERIFIED", unproven


def test_a_recorded_check_that_fails_needs_no_quote():
    step = Step(name="shell.check", args={"equals": "600"})
    seen = {"observed": "644", "own_input": ("644",), "check": Check(held=False), "status": "failed"}
    failed = Receipt(id="r1", step=step, kind="check", by="replay", criteria=("1",), **seen)
    judgment = Judgment(criterion="1", answer="contradicts", receipt="r1")
    assert decide_criterion(CRITERION, judgment, [failed], 0.8).verdict == "FAIL"
    assert decide_criterion(CRITERION, judgment, [failed.but(by="pilot")], 0.8).verdict == "NOT_VERIFIED"
