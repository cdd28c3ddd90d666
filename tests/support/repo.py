"""Real repositories, made by the git command."""

import json
import os
import subprocess

GIT_ENVIRONMENT = {
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
    "GIT_CONFIG_GLOBAL": os.devnull,
}


def as_yaml(content):
    """Text as it is; an object, or a list of them, as documents."""
    if isinstance(content, str):
        return content
    return "".join(f"---\n{json.dumps(it, indent=1)}\n" for it in (content if isinstance(content, list) else [content]))


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "-qb", "main")
        self.git("config", "gc.auto", "0")  # or git may pack in the background, at any moment

    def git(self, *arguments):
        done = subprocess.run(
            ["git", "-C", self.path, *arguments], env=os.environ | GIT_ENVIRONMENT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None, message="Change"):
        """Writes the files (None removes one) and returns the commit's id."""
        for name, content in (files or {}).items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else as_yaml(content).encode())
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
