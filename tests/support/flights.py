"""A whole trial against a stand-in provider: three turns with an image, an evaluation, and then a heal."""

import json

from support.model import act, fly, judge
from support.notes_app import ADD, LISTED, TRIAL
from support.provider_mocks import KEYS, Say


def _texts(value):
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)]
    return [value] if isinstance(value, str) else []


def _judgment(body):
    (dossier,) = [text for text in _texts(body) if "Criteria:\n" in text]
    return Say(json.dumps(judge()({"messages": [{}, {"content": dossier}]})), thinks=True)


def fly_and_heal(project, app, provider, model):
    """Six requests, if none is refused."""
    # The task quotes the button's name, so that a replay may not take another by itself.
    project.write("trial.toml", TRIAL.replace('{{unique}}"]', "{{unique}} with 'Save'\"]", 1))
    project.configure(model=model, model_base_url=provider.url, rehearse=False, trace="off")
    turns = [act(ADD[0], "screenshot()"), act(ADD[1]), fly(LISTED)]
    provider.will(*(Say(calls=calls, thinks=True) for calls in turns), _judgment)
    project.run(env=KEYS).expect(0, passed=1)

    app.button, app.extra = "Store", "<button>Save and close</button>"
    repair = [*act("click('button \"Store\"')"), ("resume", {"at": 4})]
    provider.will(Say(calls=repair, thinks=True), _judgment)
    assert project.run(env=KEYS).expect(0, passed=1).trial["mode"] == "healed"
