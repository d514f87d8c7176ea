import sys

from cgmh.cli.main import main

sys.exit(main())
