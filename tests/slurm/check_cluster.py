"""`make test-slurm` runs this beside a real Slurm."""

from folders import Folder, tiny


def test_dvc_through_slurm_gives_the_tables_of_a_local_run(tmp_path):
    transfer = {"kind": "transfer", "source": "first", "freeze_episodes": 2}
    second = tiny(seeds=1, schedules={"moved": transfer})
    folder = Folder(tmp_path / "cluster", first=tiny(seeds=5), second=second)
    folder.run("SNAKEMAKE_PROFILE=workflow/profiles/slurm dvc repro")
    jobs = folder.run("squeue --noheader --states all --format '%T %C'").splitlines()
    # Twelve jobs for the runs and six for the tables are grouped into three submissions.
    assert sorted(int(job.split()[1]) > 1 for job in jobs) == [False, False, True]
    assert all(job.startswith("COMPLET") for job in jobs)
    assert folder.tables() == folder.from_nothing(tmp_path / "local")
