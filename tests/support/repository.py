"""A git repository for gitfs and git_pillar to read."""

import subprocess

from lab import put


class Repository:
    def __init__(self, directory):
        self.directory, self.url = directory, f"file://{directory}"
        directory.mkdir()
        self.git("init")

    def git(self, *args):
        command = ["git", "-C", self.directory, "-c", "user.name=t", "-c", "user.email=t@example.com", *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, branch, files):
        self.git("checkout", "-B", branch)
        for name, content in files.items():
            put(self.directory / name, content)
        self.git("add", "--all")
        self.git("commit", "-m", "change")
        return self.git("rev-parse", "HEAD")
