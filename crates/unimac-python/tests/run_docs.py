"""Runs the examples of the Markdown pages that are named as arguments.

A page's `sh` blocks form one shell session, which begins in the current folder. A block under
`<!-- file: NAME -->` is saved in a scratch folder, and the session moves there. The `python`
blocks form one program, which runs last, in the scratch folder, which also stands in for $HOME.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run(page, scratch):
    session, program = [], []
    for file, language, code in BLOCK.findall(page.read_text()):
        if file:
            (scratch / file).write_text(code)
            session.append(f"cd {shlex.quote(str(scratch))}")
        else:
            {"sh": session, "python": program}[language].append(code)
    assert session or program, f"{page} has no examples"

    script = "\n".join(session).replace("$HOME", str(scratch))
    subprocess.run(["sh", "-euc", script], check=True)
    (scratch / "main.py").write_text("\n".join(program))
    subprocess.run([sys.executable, "main.py"], cwd=scratch, check=True)


if __name__ == "__main__":
    for page in sys.argv[1:]:
        print(f"examples of {page}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            run(Path(page), Path(scratch))
