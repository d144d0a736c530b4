"""Runs the manual's commands in a copy of examples/data. Its argument is the program."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.argv.pop(1)).resolve()
FOUND_A_DIFFERENCE = 3


class Manual(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        shutil.copytree(ROOT / "examples/data", self.folder, dirs_exist_ok=True)

    def output_of(self, command):
        words = shlex.split(command)
        done = subprocess.run(
            [PROGRAM, *words], cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        status = FOUND_A_DIFFERENCE if words[0] == "diff" else 0
        self.assertEqual(done.returncode, status, (command, done.stdout))
        return done.stdout.decode()

    def test_each_job_of_the_readme_succeeds(self):
        jobs = (ROOT / "README.md").read_text().partition("## Jobs")[2].partition("\n## ")[0]
        commands = re.findall(r"\| `([^`]+)` \|$", jobs, re.MULTILINE)
        self.assertEqual(len(commands), 6)
        for command in commands:
            self.output_of(command)

    def test_each_example_of_the_page_succeeds_and_prints_what_it_shows(self):
        blocks = re.findall(r"```(\w*)\n(.*?)```", (ROOT / "docs/cli.md").read_text(), re.DOTALL)
        self.assertEqual({kind for kind, _ in blocks}, {"sh", "console"})
        for kind, text in blocks:
            if kind == "sh":
                for line in text.splitlines():
                    self.output_of(line.removeprefix("tensorwire "))
                continue
            command, _, shown = text.removeprefix("$ tensorwire ").partition("\n")
            printed = self.output_of(command)
            # The kernels depend on the CPU.
            if command != "kernels":
                self.assertEqual(printed, shown, command)


if __name__ == "__main__":
    unittest.main()
