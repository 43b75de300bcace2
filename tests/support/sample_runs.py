"""Runs on disk with every kind of finding, for the reports and the viewer to show."""

import hashlib
import time
from pathlib import Path

import pytest_agentqa
from pytest_agentqa.core.receipt import Artifact, Check, Receipt, Step
from pytest_agentqa.core.result import CriterionResult, Result, Run, Usage, overall
from pytest_agentqa.core.text import file_name
from pytest_agentqa.files import write_whole
from pytest_agentqa.reports.runs import RunRecord

PACKAGE = Path(pytest_agentqa.__file__).parent
PICTURE = (PACKAGE / "cli/green.png").read_bytes()
OUTCOMES = {"PASS": "passed", "FAIL": "failed", "NOT_VERIFIED": "xfailed", "STALE": "xfailed", "PENDING": "skipped"}


def trial(folder, item, verdict="PASS", *, words="The total is $77.00", steps=2, score=None, finished=True, **fields):
    place = f"trials/{file_name(item)}"
    digest = hashlib.sha256(PICTURE).hexdigest()
    picture = Artifact(name="failure.png", path=f"artifacts/{digest}.png", sha256=digest, media_type="image/png")
    pictures = [picture] if verdict == "FAIL" else []
    if pictures:
        write_whole(folder / place / picture.path, PICTURE)
    click = Step(name="click", args={"target": words})
    receipts = [Receipt(id=f"r{at}", step=click, kind="act", by="pilot", observed=words) for at in range(1, steps + 1)]
    receipts[-1] = receipts[-1].but(check=Check(held=not pictures), status="failed" if pictures else "done")
    write_whole(folder / place / "receipts.jsonl", "".join(receipt.model_dump_json() + "\n" for receipt in receipts))
    name, source = ("1", "trial") if score is None else ("Factuality", "dataset")
    criterion = CriterionResult(
        id=name, text=words, source=source, verdict=verdict, reason=words, quote=words, receipts=["r1"], score=score
    )
    usual = {"outcome": OUTCOMES[verdict], "mode": "live", "summary": words, "criteria": [criterion], "seconds": 1.5}
    result = Result(
        **usual | fields,
        id=item,
        verdict=verdict,
        folder=place,
        artifacts=pictures,
        rerun="pytest --agent-qa",
        last_receipt="x",
    )
    if finished:
        write_whole(folder / place / "result.json", result.model_dump_json())
    return result


def every_kind(folder, words="The total is $77.00"):
    friction = {"category": "bug", "description": words, "url": "/cart", "evidence": words, "severity": "high"}
    friction |= {"blocks_pilot": True, "ownership": "product", "receipts": ["r1"], "similar_count": 2}
    opinion = {"recommend": "no", "pilot_verdict": words, "identity_headline": "Dana, who runs a cafe"}
    opinion |= {"criteria_scores": [{"criterion": words, "score": "fail", "note": words}]}
    opinion |= {"journey": [{"task": words, "actions": 2, "receipts": ["r1", "r2"]}], "persona": words}

    def page(url, *statuses):
        visits = [{"status": status, "http_status": 500, "detail": words, "unexpected": False} for status in statuses]
        return {"url": url, "linked_from": ["/"], "visits": dict(zip(["staff", "nobody"], visits, strict=True))}

    coverage = {
        "personas": ["staff", "nobody"],
        "pages": [page("/", "reached", "reached"), page("/orders", "broken", "denied")],
        "skipped": [{"url": "/logout", "reason": words}],
        "counts": {"staff": {"reached": 1, "broken": 1}, "nobody": {"reached": 1, "denied": 1}},
    }
    ticket = {"title": words, "ready": [], "done": [{"text": words, "ticked": False}]}
    asked = CriterionResult(id="AC1", text=words, source="ticket", verdict="PASS", reason=words, quote=words)
    scored = {"dataset": "answers", "previous_scores": {"Factuality": 1}}
    usage = Usage(model_calls=3, input_tokens=4000, output_tokens=200, cost_usd=0.015)
    return [
        trial(folder, "T-7.md::AC1", words=words, criteria=[asked], details={"ticket": ticket}),
        trial(folder, "trial.toml::vague", "NOT_VERIFIED", words=words),
        trial(folder, "trial.toml::down", "NOT_VERIFIED", words=words, outcome="error"),
        trial(
            folder,
            f"trial.toml::cart {words}",
            "FAIL",
            words=words,
            steps=20,
            friction=[friction],
            details=opinion,
            usage=usage,
        ),
        trial(folder, "trial.toml::later", "PENDING", words=words),
        trial(folder, "coverage::pages", "FAIL", words=words, details={"coverage": coverage}),
        trial(folder, "answers.json::right", words=words, score=1, details=scored),
        trial(folder, "answers.json::wrong", "FAIL", words=words, score=0.4, details=scored),
    ]


def begin(folder, *planned):
    record = RunRecord.of_this_process(folder.name, len(planned)).but(planned=planned, started=time.time() - 1)
    write_whole(folder / "run.json", record.model_dump_json())
    return record


def end(folder, results):
    usage = sum((result.usage for result in results), Usage())
    run = Run(
        id=folder.name,
        started="2026-03-01T09:30:00+00:00",
        seconds=75,
        verdict=overall(results),
        usage=usage,
        trials=results,
    )
    write_whole(folder / "report.json", run.model_dump_json())
    write_whole(folder / "run.json", begin(folder).but(ended=time.time()).model_dump_json())
    return run
