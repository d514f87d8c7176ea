import sys

from cgmh.cli.main import program

sys.exit(program())
