"""Whole trials on every provider's strict stand-in, and through a real llama.cpp: `tox -e providers`."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import gguf
import httpx
import numpy
import pytest
from support.flights import fly_and_heal
from support.provider_mocks import TOOLS
from support.provider_mocks import provider_fixture as provider_fixture
from support.provider_rules import RULES

WIDTH = 32


@pytest.mark.parametrize("model", RULES)
def test_a_flight_and_a_heal_need_no_fallback(project, app, provider, model):
    provider.rules = RULES[model]
    fly_and_heal(project, app, provider, model)
    assert (provider.refusals, len(provider.seen)) == ([], 6)
    assert "/9j/" in str(provider.seen[1].body)


def write_model(path):
    """A model with no knowledge, whose tokens are bytes. What is under test is the server around it."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(32768)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_add_space_prefix(False)
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256, kinds.NORMAL])
    matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    shapes = {f"blk.0.{name}": (WIDTH, WIDTH) for name in matrices} | {"token_embd": (len(tokens), WIDTH)}
    shapes |= dict.fromkeys(["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"], (WIDTH,))
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", numpy.zeros(shape, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def llama(tmp_path, provider):
    """Asks llama-server for one token, and yields its refusal, if any."""
    if not (program := shutil.which("llama-server")):
        pytest.fail("Put llama-server on PATH. conda-forge has it in llama.cpp.")
    write_model(tmp_path / "blank.gguf")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    provider.ports.add(port)
    template = Path(__file__).with_name("alternating.jinja")
    command = [program, "--model", tmp_path / "blank.gguf", "--jinja", "--chat-template-file", template, "--offline"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--parallel", "1"]
    with (
        (tmp_path / "llama.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env={"PATH": os.environ["PATH"]}) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):

        def refusals(path, body):
            answer = client.post("/v1/chat/completions", json=body | {"max_tokens": 1})
            if answer.is_error:
                yield answer.json()["error"]["message"]

        try:
            while True:
                assert server.poll() is None, Path(log.name).read_text()
                with suppress(httpx.TransportError):
                    if client.get("/health").is_success:
                        break
                time.sleep(0.2)
            yield refusals
        finally:
            server.kill()


def test_llama_cpp_takes_each_request_with_a_template_that_insists_on_alternation(project, app, provider, llama):
    twice = {"messages": [{"role": "user", "content": "Task"}, {"role": "user", "content": "View"}], "tools": TOOLS}
    assert "must alternate" in next(llama("", twice))

    provider.rules = [llama]
    fly_and_heal(project, app, provider, "openai/blank")
    # This model has no vision, so each role's request with the screenshot is sent again with a note in its place.
    assert [refusal.partition(" - ")[0] for refusal in provider.refusals] == ["image input is not supported"] * 2
    assert len(provider.seen) == 8
