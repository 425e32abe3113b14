"""A whole game against a real server with a real, if tiny, model."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dwenv.evaluation import tournament
from dwenv.replays import read_games

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    log = tmp_path / "server.log"
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            # The first start downloads the model.
            deadline = time.monotonic() + 900
            while b"Uvicorn running" not in log.read_bytes():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_real_model_plays_whole_games(url, tmp_path):
    spec = f"llm,model={MODEL},url={url},max_tokens=32,attempts=1"
    tournament([spec, "embedding"], self_play=False, deals=1, lang="en", rules="meta,rounds=2", out=tmp_path / "run")
    records = list(read_games(tmp_path / "run"))
    transcripts = [each for record in records for each in record.transcripts]
    faults = [each for record in records for each in record.faults]
    assert len(records) == 2 and all(record.outcome for record in records)
    assert {"encoder", "interceptor"} <= {each.role for each in transcripts}
    assert all(each.prompt_tokens > 100 and 0 < each.completion_tokens <= 32 for each in transcripts)
    assert all(MODEL in each.model for each in transcripts) and all(fault.rule != "error" for fault in faults)
