"""What needs an extra: `tox -e evals`."""

import json

from support.dataset_helpers import ECHO, as_named, dataset, says


def test_a_real_embedding_model(project):
    project.write("app.py", ECHO)
    project.configure(embedding_model="sentence-transformers/all-MiniLM-L6-v2")
    loose, policy = {"name": "EmbeddingSimilarity", "threshold": 0.75}, "You can return a lamp within 30 days."
    entries = {
        "passed paraphrase": says("Lamps may be sent back for up to thirty days.", loose, policy),
        "failed unrelated": says("Delivery takes three working days.", loose, policy),
        "failed negation, by default": says(
            "Your refund was not approved.", "EmbeddingSimilarity", "Your refund was approved."
        ),
        "error past the window": says("lamp " * 400 + "no", loose, "lamp " * 400 + "yes"),
    }
    dataset(project, entries)
    found = as_named(project.run(seconds=600))
    assert found["failed negation, by default"]["criteria"][0]["score"] > 0.75


def test_a_trace_holds_the_apps_model_calls(project, model):
    model.evaluator = ["Three days."]
    project.write(
        "app.py",
        """
        from openai import AsyncOpenAI
        async def run(args):
            async with AsyncOpenAI() as client:
                reply = await client.chat.completions.create(model="writer", messages=[{"role": "user", "content": args["q"]}])
            return reply.choices[0].message.content
        """,
    )
    project.write("args.json", '{"q": "How long?"}')
    environment = model.environment | {"OPENAI_BASE_URL": model.url}
    done = project.agentqa("trace", "--runnable", "app.py:run", "--input", "args.json", env=environment)
    assert "1 wrap and 1 model call" in done.stdout and not done.stderr, done.stderr
    call = json.loads((project.root / "trace.jsonl").read_text().splitlines()[-1])
    assert call["input_messages"] == [{"role": "user", "content": "How long?"}]
    assert call["output_messages"] == [{"role": "assistant", "content": "Three days."}]
    assert (call["request_model"], call["output_tokens"]) == ("writer", 20)
