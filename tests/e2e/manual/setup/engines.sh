# The files that `make install` has for engines in C.
install -D -m 644 "$PROJECT/include/brine/engine.h" /usr/local/include/brine/engine.h
install -D -m 644 -t /usr/local/share/doc/brine/examples/engines "$PROJECT/examples/engines/tally.c"
install -D -m 644 <(sed 's|@INCLUDEDIR@|/usr/local/include|' "$PROJECT/etc/brine-engine.pc") \
    /usr/local/share/pkgconfig/brine-engine.pc
start_fleet
