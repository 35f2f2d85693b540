"""The commands that talk to a server. Most run in this process; those that need a terminal or a signal do not."""

import io
import json
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pyarrow import parquet

from hypnic import Client
from hypnic.cli import main
from tests.deployments import HYPNIC, bars

MARKUP = "[red]\x1b[2J\x9b=1"


@pytest.fixture(scope="module")
def client(server):
    with Client(home=server.home) as client:
        yield client


@pytest.fixture(scope="module")
def model(client):
    return client.train(*bars(), hidden=[24], epochs=40, batch_size=20, seed=1).id


@pytest.fixture(autouse=True)
def at_work(server, monkeypatch, tmp_path):
    monkeypatch.delenv("HYPNIC_URL", raising=False)
    monkeypatch.delenv("HYPNIC_API_KEY", raising=False)
    monkeypatch.setenv("HYPNIC_HOME", str(server.home))
    monkeypatch.chdir(tmp_path)
    for name, array in zip(("rows.npy", "labels.npy"), bars(), strict=True):
        np.save(name, array)


@pytest.fixture
def hypnic(capsys):
    def run(line, status=0):
        """Standard output, or for a failure its one line of standard error."""
        ended = main.run(shlex.split(line))
        printed = capsys.readouterr()
        assert ended == status, printed.err
        if status:
            assert printed.out == ""
            return printed.err.splitlines()[-1]
        return printed.out.strip()

    return run


class Terminal:
    def __init__(self, line):
        self.screen, (self.reader, writer) = "", pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "150"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), writer)
        # Tests that a shell has put in the background ignore SIGINT, and so would the command.
        command = ["env", "--default-signal=INT", *HYPNIC, *shlex.split(line)]
        self.process = subprocess.Popen(command, env=environment, **streams)
        os.close(writer)

    def read(self, until=None):
        with suppress(OSError):  # the command has ended
            while not (until and re.search(until, self.screen)):
                if not select.select([self.reader], [], [], 60)[0]:
                    self.process.kill()
                self.screen += os.read(self.reader, 65536).decode(errors="replace")
            return self.screen
        os.close(self.reader)
        self.process.wait()
        return self.screen


def test_one_command_takes_a_file_to_a_named_model(hypnic, client):
    id = hypnic("train rows.npy --labels labels.npy --hidden 8,8 --epochs 2 --set batch-size=50 --name bars")
    job = client.jobs.get(client.models.get("bars").job)
    assert (job.model, job.kind, job.hidden, job.options.batch_size) == (id, "wake-sleep", [8, 8], 50)
    tuned = hypnic(f"finetune bars {job.dataset} --epochs 1")
    result = json.loads(hypnic(f"evaluate {tuned} rows.npy --labels labels.npy --set steps=10 --json"))["result"]
    assert (result["rows"], result["classes"]) == (400, ["across", "down"])


def test_an_evaluation_of_a_table_shows_its_scores_beside_their_baselines(hypnic):
    lines = [f"{row % 50 / 7:.2f},{'xyz'[row % 3]},{MARKUP if row % 3 else 'rare'}" for row in range(90)]
    Path("table.csv").write_text("\n".join([f"size,{MARKUP},label", *lines]))
    model = hypnic("train table.csv --hidden 4 --epochs 1")
    printed = hypnic(f"evaluate {model} table.csv --target size --set draws=40")

    assert re.search(r"^auc +[01]\.\d{3} +0\.500$", printed, re.MULTILINE)
    assert re.search(r"^rare +30 +[01]\.\d{3} \(0\.000\)", printed, re.MULTILINE)
    assert re.search(r"^efficacy: r2 of size( +-?\d+\.\d{3}){3}$", printed, re.MULTILINE)
    assert re.search(r"^\(label\)( +[01]\.\d{3}){6}$", printed, re.MULTILINE)
    assert "\x1b" not in printed


def test_an_upload_takes_options_and_says_what_it_left_out(capsys):
    Path("table.csv").write_text("a;b;c;d\n" + "0;1;1;x\n1;0;1;y\n" * 3)
    assert main.run(shlex.split("datasets upload table.csv -r drop=b -r drop=c --label-column d --json")) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["column_names"] == ["a"]
    assert re.search(r"6 rows, 2 classes.*1 binary.*\n.*'b'.*\n.*'c'", printed.err)


def test_the_outputs_name_chooses_its_format(hypnic, client, model):
    expected = client.model(model).sample(4, label="down", seed=3)
    draw = f"sample {model} -n 4 --label down --seed 3"
    for name in ("a.npy", "a.json", "a.PNG"):
        assert hypnic(f"{draw} -o {name}") == ""
    np.testing.assert_array_equal(np.load("a.npy"), expected)
    np.testing.assert_allclose(json.loads(Path("a.json").read_text())["rows"], expected)
    np.testing.assert_allclose(np.loadtxt(hypnic(draw).splitlines()[-4:], delimiter=","), expected)
    assert Image.open("a.PNG").format == "PNG"


@pytest.mark.parametrize("call", ["reconstruct", "impute", "encode", "score"])
def test_a_file_gets_the_clients_answer(hypnic, client, model, call):
    hypnic(f"{call} {model} rows.npy -o answer.npy")
    np.testing.assert_array_equal(np.load("answer.npy"), getattr(client.model(model), call)("rows.npy"))


@pytest.mark.parametrize("kind", ["jobs", "models", "aliases", "datasets", "workers", "keys", "users"])
def test_each_list_has_a_line_and_a_record_for_each_item(hypnic, client, model, kind):
    client.aliases.set("listed", model)
    records, lines = json.loads(hypnic(f"{kind} --json")), hypnic(f"{kind} list").splitlines()
    assert [record["id"] for record in records] == [item.id for item in getattr(client, kind).list()] != []
    assert all(line.split("\t")[0] in record.values() for line, record in zip(lines, records, strict=True))


def test_things_are_viewed_moved_and_deleted(hypnic, client, model):
    assert re.search(r"^options.epochs +40$", hypnic(f"jobs view {client.models.get(model).job}"), re.MULTILINE)
    assert len(hypnic(f"jobs metrics {client.models.get(model).job}").splitlines()) == 40
    hypnic(f"models download {model} saved")
    hypnic(f"models share {(copy := hypnic('models upload saved'))}")
    assert copy in hypnic("models --shared")
    for kind, id in [("models", copy), ("datasets", hypnic("datasets upload rows.npy"))]:
        assert json.loads(hypnic(f"{kind} view {id} --json"))["id"] == id
        hypnic(f"{kind} delete {id} --yes")
        assert id not in hypnic(kind)


def test_a_new_key_works_until_its_user_is_revoked(hypnic, client, monkeypatch):
    key = hypnic("keys create shell")
    hypnic("users allow shell weight=2")
    monkeypatch.setenv("HYPNIC_API_KEY", key)
    assert json.loads(hypnic("users me --json"))["weight"] == 2
    assert "admin" in hypnic("users", status=1)
    client.users.revoke_keys("shell")
    assert "revoked" in hypnic("users me", status=1)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("trian", 2, "train"),
        ("sample", 2, "hypnic sample --help"),
        ("train rows.npy --hidden 5x5", 2, "500,500,2000"),
        ("train rows.npy --set epochs", 2, "NAME=VALUE"),
        ("train rows.npy --set epocs=3", 2, "epochs"),
        ("datasets upload rows.npy --read rows=3", 2, "skip_lines"),
        ("impute MODEL rows.npy -o ./rows.npy", 2, "another file"),
        ("encode MODEL rows.npy -o codes.png", 1, "Ask for csv or tsv or parquet or xlsx or npy or json"),
        ("train rows.npy --name 'two words'", 2, "digits@production"),
        ("sample MODEL -o out.bmp", 2, ".png"),
        ("train absent.csv", 1, "absent.csv: No such file"),
        ("sample MODEL -o absent/out.csv", 1, "absent/out.csv: No such file"),
        ("sample MODEL --label sideways -o rows.npy", 1, "'across', 'down'"),
        ("jobs view job_0", 1, "job_0"),
    ],
)
def test_an_error_is_one_line_and_harms_no_file(capsys, model, tmp_path, line, status, words):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main.run(shlex.split(line.replace("MODEL", model))) == status
    (error,) = capsys.readouterr().err.splitlines()
    assert error.startswith("hypnic: ")
    assert words in error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_job_and_a_missing_server_are_failures(hypnic, monkeypatch, tmp_path):
    assert "hypnic jobs view job_" in hypnic("train rows.npy --hidden 8 --set learning_rate=1e30", status=1)
    assert "give dataset_" in hypnic("train rows.npy --epochs 0", status=1)
    monkeypatch.setenv("HYPNIC_HOME", str(tmp_path))
    assert "`hypnic up`" in hypnic("jobs", status=1)


def test_jobs_are_watched_paused_and_resumed_from_afar(hypnic, client):
    job, _ = hypnic("train rows.npy --hidden 4 --epochs 2 --detach").split()
    model = hypnic(f"jobs watch {job} --name late")
    assert model == client.aliases.get("late").model == client.jobs.get(job).model
    dataset = client.jobs.get(job).dataset
    worker = next(client.workers.list()).id
    hypnic(f"workers drain {worker}")
    held = hypnic(f"jobs submit pretrain dataset={dataset} hidden=4,4")
    assert "job_0" in hypnic(f"jobs cancel {held} job_0", status=1)
    statuses = [hypnic(f"jobs {verb} {held}").split("\t")[3] for verb in ("pause", "resume", "cancel")]
    hypnic(f"workers resume {worker}")
    assert statuses == ["paused", "queued", "cancelled"]


def test_ctrl_c_detaches_and_its_advice_works(hypnic, client):
    terminal = Terminal("train rows.npy --hidden 200,9 --epochs 100000 -s batch_size=1 -s learning_rate=0.001")
    terminal.read(until=r"epoch \d+, .* left")
    terminal.process.send_signal(signal.SIGINT)
    watch, cancel = re.findall(r": hypnic (jobs .*)\r", terminal.read())
    assert terminal.process.returncode == 130
    assert [job.status for job in client.jobs.list(2)] == ["queued", "running"]
    hypnic(cancel)
    assert "was cancelled" in hypnic(watch, status=1)


def test_ctrl_c_at_a_question_deletes_nothing(client):
    dataset = client.datasets.upload("rows.npy")
    terminal = Terminal(f"datasets delete {dataset.id}")
    assert "Delete 'rows.npy'" in terminal.read(until="y/N")
    time.sleep(0.3)  # Python misses a signal that comes between its prompt and its read
    terminal.process.send_signal(signal.SIGINT)
    terminal.read()
    assert (terminal.process.returncode, client.datasets.get(dataset).id) == (130, dataset.id)


def test_impute_reads_a_pipe_and_gives_the_table_back(hypnic, capsys, monkeypatch):
    Path("table.csv").write_text("id,a,b\n" + "".join(f"{row},{'xy'[row % 2]},{row % 2}\n" for row in range(20)))
    model = hypnic("train table.csv --hidden 2 --epochs 1")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id,b,a\n7,,y\n")))
    assert main.run(["impute", model, "-"]) == 0
    printed = capsys.readouterr()
    assert re.fullmatch(r"id,b,a\r\n7,[01],y\r\n", printed.out)
    Path("bare.csv").write_text("b;a\n1;z\n")
    assert main.run(["score", model, "bare.csv", "--answer-only", "--read", "header=true"]) == 0
    printed = capsys.readouterr()
    assert (printed.out.split()[0], "could not use: 1." in printed.err) == ("free_energy", True)


def test_a_long_call_shows_its_progress_in_a_terminal(model):
    screen = Terminal(f"sample {model} -n 25000 --seed 1 -o rows.parquet").read()
    assert re.search(r"100%.*25,000 rows", screen)
    assert parquet.read_metadata("rows.parquet").num_rows == 25_000


def test_users_text_stays_text(hypnic, client):
    client.datasets.upload(bars(4)[0], [MARKUP, "b"] * 2)
    client.keys.create("marked", label="[red]\x9b\u202e")
    assert r"[red]\x1b[2J\x9b=1" in hypnic(f"datasets view {next(client.datasets.list()).id}")
    assert hypnic("datasets --json").isascii()
    heading, newest, *_ = Terminal("keys").read().splitlines()
    assert newest[heading.index("LABEL") :] == r"[red]\x9b\u202e"


def test_help_lists_every_command_and_loads_nothing_heavy():
    check = "import sys, hypnic.cli.main as cli; cli.run([]); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", check], text=True).split())
    assert not words & {"torch", "numpy", "pydantic", "httpx2", "rich"}
    assert words >= set(main.typer.main.get_command(main.app).commands)
