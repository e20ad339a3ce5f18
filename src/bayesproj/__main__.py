"""`python -m bayesproj`."""

import sys

from bayesproj.cli import main

sys.exit(main())
