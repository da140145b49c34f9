"""Fail if the protos or gateway/openapi.json break a version that main has had.

Any of those versions may still be running somewhere, so the working tree is compared with each of
them, back to the last commit that changed proto/accepted-breaks.txt. That needs no base branch
from CI, and a break cannot hide behind a later commit.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.contracts import openapi_breaks

ACCEPTED, OPENAPI = "proto/accepted-breaks.txt", "gateway/openapi.json"
BUF = Path(sys.executable).with_name("buf")
BUF_FOUND_BREAKS = 100


class Repository:
    def __init__(self, root):
        self.root = root

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.root, text=True).strip()

    def versions(self, pattern):
        """The commits to compare with, oldest first."""
        if self.git("status", "--porcelain", ACCEPTED):
            return []
        since = self.git("log", "-1", "--format=%H", "--", ACCEPTED)
        mains = self.git(
            "for-each-ref", "--format=%(refname)", "refs/heads/main", "refs/remotes/origin/main"
        )
        # A branch's own commits were never released, so they may be taken back.
        tip = self.git("merge-base", "HEAD", *mains.split() or ["HEAD"])
        later = self.git(
            "rev-list", "--first-parent", "--reverse", f"{since}..{tip}", "--", pattern
        )
        return [since, *later.split()]

    def proto_breaks(self, commit):
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder, "before.tar")
            self.git("archive", "--output", archive, commit, "buf.yaml", "*.proto")
            command = [BUF, "breaking", "--against", archive]
            done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        if done.returncode not in (0, BUF_FOUND_BREAKS):
            sys.exit(f"buf failed: {done.stderr}")
        return done.stdout.splitlines()

    def openapi_breaks(self, commit):
        old = json.loads(self.git("show", f"{commit}:{OPENAPI}"))
        new = json.loads((self.root / OPENAPI).read_bytes())
        return [f"{OPENAPI}: {each}" for each in openapi_breaks.breaks(old, new)]

    def breaks(self):
        """Each break, with the first version that it breaks."""
        found = {}
        for pattern, compare in ("*.proto", self.proto_breaks), (OPENAPI, self.openapi_breaks):
            for commit in self.versions(pattern):
                found = dict.fromkeys(compare(commit), commit) | found
        return [f"{cause} (against {commit:.7})" for cause, commit in sorted(found.items())]


def main(root):
    repository = Repository(root)
    if repository.git("rev-parse", "--is-shallow-repository") == "true":
        print("Warning: older versions are missing from this clone. Run `git fetch --unshallow`.")
    if found := repository.breaks():
        advice = (
            f"Add a field or a version instead. If no caller can be hurt, say why in {ACCEPTED}."
        )
        sys.exit("\n".join([*found, "", advice]))
    protos, apis = (len(repository.versions(each)) for each in ("*.proto", OPENAPI))
    print(f"Nothing breaks. Versions compared: {protos} of the protos, {apis} of the JSON API.")


if __name__ == "__main__":
    main(Path.cwd())
