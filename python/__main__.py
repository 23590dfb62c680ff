"""Started by Brine, with a socket to it as descriptor 3."""

from brinehost.main import main

main()
