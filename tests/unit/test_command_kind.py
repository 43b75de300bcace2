"""Which command lines run the product."""

from types import SimpleNamespace

import pytest

from pytest_agentqa.tools.shell.command_kind import Classifier


@pytest.mark.parametrize(
    ("counts", "lines"),
    [
        (
            True,
            r"""
            tool --version
            ./test-data/tool x
            cd x && FLAG=1 timeout 5 tool | jq .a
            echo a | uv run tool
            for each in a b; do tool $each; done
            x=$(tool); echo $x
            python -m tool
            python -W error cli.py
            python -c "import os, tool; tool.main()"
            node -e "require('./lib').go()"
            npm run cli
            npm start
            cargo run -- test
            ruff check .
            """,
        ),
        (
            False,
            r"""
            echo ok
            echo tool
            echo ok # ; tool
            echo ok > tool
            /bin/echo ok && true
            env A=1 nice -n 5 pytest -q
            python -m pytest
            python3.11 -u -m unittest
            uv run --with tool pytest
            bash -lc 'cd x; mypy .'
            python tests/test_a.py
            ./run_tests.sh
            python manage.py test
            python -c "import json; print('ok')"
            node -e "console.log(1)"
            node --test
            echo "print(1)" > a.py && python a.py
            npm test
            npm run test:unit
            npx jest
            make
            cargo build --release
            go vet ./...
            git log
            cat a | grep b
            no-such-program
            """,
        ),
    ],
)
def test_only_the_product_counts(counts, lines):
    programs = {"tool", "./test-data/tool", "npm", "cargo", "go", "make", "uv", "ruff", "python"}
    files = SimpleNamespace(has_program=programs.__contains__, has_script="cli.py".__eq__, own_code=lambda name: None)
    classifier = Classifier(["ruff"], files, "")
    wrong = [
        line for line in lines.strip().split("\n") if bool(classifier.classify(["sh", "-c", line]).objection) == counts
    ]
    assert wrong == []
