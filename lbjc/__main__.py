import sys

if not sys.flags.safe_path:
    # The working folder, where a user's file could pass for a module that lbjc imports.
    del sys.path[0]

from lbjc.cli.main import run

run()
