"""The daemon, while its repository is tended to, swapped or damaged."""

import shutil
import signal

from tests.support.objects import config_map, deployment


def test_repacking_pruning_and_swapping_in_a_copy_change_nothing(watched):
    repo, copy = watched.repo, watched.home / "copy"
    with watched.daemon(*watched.graded) as daemon:
        repo.git("gc", "-q", "--aggressive", "--prune=now")
        daemon.wait_for(1, "auditor_git_commit_info", commit=repo.commit())
        shutil.move(repo.path, copy)
        watched.assert_blind(daemon, "git")
        shutil.copytree(copy, repo.path)
        daemon.wait_for(1, "auditor_git_commit_info", commit=repo.commit())
        daemon.wait_for(1, "auditor_git_commit_info", commit=repo.commit({"app.yaml": [deployment(), config_map()]}))
        watched.assert_recovered(daemon, blind_spells=False)


def test_a_corrupt_or_shallow_repository_is_unread_until_it_is_mended(watched):
    repo = watched.repo
    with watched.daemon(*watched.graded) as daemon:
        first = repo.git("rev-parse", "HEAD")
        repo.git("checkout", "-q", "--detach")
        daemon.process.send_signal(signal.SIGSTOP)  # stopped, so that it first sees the commits when they are damaged
        parent, tip = repo.commit(), repo.commit({"app.yaml": [deployment(), config_map(colour="plum")]})
        lost = [
            repo.path / ".git/objects" / it[:2] / it[2:] for it in (repo.git("rev-parse", f"{tip}:app.yaml"), parent)
        ]
        for path in lost:
            path.rename(path.with_suffix(".away"))
        daemon.process.send_signal(signal.SIGCONT)
        for path in lost:
            daemon.wait_for(0, "auditor_source_up", source="git")
            report = watched.status()
            assert (report["events"], report["checks"][-1]["status"]) == ([], "error")
            path.with_suffix(".away").rename(path)
        watched.assert_recovered(daemon, blind_spells=False)
        assert watched.status()["baseline"]["commit"] == first
