from lbjc.cli.main import run

run()
