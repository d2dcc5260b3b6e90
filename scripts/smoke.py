"""Checks an installed lbjc: each starter builds, predicts and is packaged. cibuildwheel runs this on each wheel."""

import subprocess
import sys
import tempfile

for template, expected in (("tickets", "security"), ("tagger", "San Jose")):
    with tempfile.TemporaryDirectory() as folder:
        for arguments in (
            ["init", ".", "--template", template],
            ["build", f"{template}.lbj"],
            ["package", f"{template}.lbj"],
        ):
            subprocess.run([sys.executable, "-m", "lbjc", *arguments], cwd=folder, check=True)
        if expected not in (answer := subprocess.check_output([sys.executable, "app.py"], cwd=folder, text=True)):
            sys.exit(f"The {template} starter should have found {expected}, but printed: {answer}")
