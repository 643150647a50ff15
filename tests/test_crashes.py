"""Whatever stops the workflow, the next call finishes it with the same results."""

import os
import resource
import signal
import time

from folders import Folder, tiny

STUDY = tiny(train={"steps": 120_000, "hidden": [16, 16], "batch_size": 16, "buffer_size": 5000})
OFTEN = {"DQNLAB_CHECKPOINT_SECONDS": "0.05"}


def test_a_full_disk_ctrl_c_and_kill_9(tmp_path):
    folder = Folder(tmp_path / "study", s=STUDY)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    output = folder.run("snakemake --cores 2", fails=True, env=OFTEN, preexec_fn=small_files)
    assert "dqnlab: train models/s/dqn-fixed/seed0" in output and "File too large" in output
    assert not folder.models()

    def checkpoints():
        return {path.stat().st_mtime_ns for path in folder.path.glob(".dqnlab/**/seed*.checkpoint")}

    for number in (signal.SIGINT, signal.SIGKILL):
        before, process = checkpoints(), folder.start("exec snakemake --cores 2", env=OFTEN)
        while checkpoints() <= before:
            assert process.poll() is None, process.communicate()[0]
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGSTOP)
        assert "a workflow is running" in folder.run("dqnlab prune --yes", fails=True)
        os.killpg(process.pid, number)
        os.killpg(process.pid, signal.SIGCONT)
        process.communicate()
        assert checkpoints()

    folder.build()
    assert not checkpoints()
    assert folder.tables() == folder.from_nothing(tmp_path / "fresh")
    for name in folder.models():
        assert (folder.path / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes()
