import sys

from partcache._cli import main

sys.exit(main())
