import subprocess

import pytest

from hypnic.cli import backups
from hypnic.errors import InvalidRequest
from hypnic.settings import Settings
from tests.deployments import HYPNIC, Api, bars, embedded, production
from tests.servers import wait_for

SETTINGS = {"HYPNIC_LEASE_SECONDS": "2", "HYPNIC_CHECKPOINT_SECONDS": "0.2"}
OPTIONS = {"epochs": 12, "batch_size": 1, "learning_rate": 0.005}


def hypnic(environment, *arguments):
    return subprocess.run([*HYPNIC, *arguments], env=environment, capture_output=True, text=True)


def test_a_backup_taken_while_a_pipeline_runs_finishes_it_on_another_server_with_the_same_bits(
    tmp_path, postgres, redis
):
    file = tmp_path / "a backup?.db"
    with embedded(tmp_path / "first", **SETTINGS) as first:
        user = first.api.new_user("someone")
        dataset = user.upload(*bars(2000))
        done = user.train("pretrain", dataset=dataset, hidden=[4], epochs=1)
        running = user.submit("pretrain", dataset=dataset, hidden=[30, 20], **OPTIONS)
        jobs = [done, running, user.submit("wake-sleep", dataset=dataset, model=running["model"], epochs=1)]
        wait_for(lambda: user.everything(f"/jobs/{running['id']}/checkpoints"))
        backups.save(Settings(home=first.home), file)  # the command would start too late
        expected = [user.outcome(job) for job in jobs]

    (cut := tmp_path / "cut").write_bytes(file.read_bytes()[:-5000])
    with pytest.raises(InvalidRequest, match="damaged"):
        backups.restore(Settings(home=tmp_path), cut)

    second = production(tmp_path / "second", postgres, redis, **SETTINGS)
    assert hypnic(second.environment, "restore", file).returncode == 0
    with second:
        assert hypnic(second.environment, "backup", tmp_path / "next").returncode == 0
        assert (tmp_path / "next").stat().st_mode & 0o077 == 0
        user = Api(second.api.base_url, user.key)
        assert [user.outcome(job) for job in jobs] == expected
        assert user.reasons(running) == ["Its worker stopped answering."]


def test_no_file_is_overwritten_and_no_other_file_is_restored(tmp_path):
    (file := tmp_path / "notes").write_text("mine")
    for command, cause in [(backups.save, "new file"), (backups.restore, "not a backup")]:
        with pytest.raises(InvalidRequest, match=cause):
            command(Settings(home=tmp_path), file)
    assert file.read_text() == "mine"
