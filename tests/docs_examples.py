"""Runs the fenced examples of a Markdown page. docs/development.md gives the rules."""

import itertools
import re
import subprocess
import sys

INTERPRETERS = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable], "r": ["Rscript"]}
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_page(page, folder, environment):
    blocks = []
    for language, mark, text in FENCE.findall(page.read_text()):
        mark = mark.strip()
        if mark.startswith("file="):
            (folder / mark.removeprefix("file=")).write_text(text)
        elif mark != "no-run" and language in INTERPRETERS:
            blocks.append((language, text))
    assert blocks, f"{page.name} has no examples"

    output = ""
    for language, neighbours in itertools.groupby(blocks, key=lambda block: block[0]):
        script = folder / f"example.{language}"
        script.write_text("\n".join(text for _, text in neighbours))
        command = [*INTERPRETERS[language], script]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, f"an example in {page.name} failed:\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
        output += done.stdout
    return output
