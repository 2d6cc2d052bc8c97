import sys

from gate.cli.main import script

sys.exit(script())
