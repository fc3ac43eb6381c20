import sys

from eventgate_ops.cli import main

sys.exit(main())
