import sys

from gate.commands.main import script

sys.exit(script())
