"""Started by Brine, with a socket to it as descriptor 3."""

import resource

from brinehost.main import main

# It holds the pillar. At 1, unlike at 0, the kernel does not hand a dump to a program either.
_, most = resource.getrlimit(resource.RLIMIT_CORE)
resource.setrlimit(resource.RLIMIT_CORE, (1 if most else 0, most))
main()
