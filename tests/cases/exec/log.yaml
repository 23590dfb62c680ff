- call: log.debug 'a detail' --log-file-level=debug
  returns: true
  after: {../log: !re '.*\[DEBUG *\][^\n]* a detail\n.*'}

- call: log.debug 'a detail' --log-file-level=info
  returns: true
  after: {../log: !lacks a detail}

- call: log.exception 'it broke' --log-file-level=error
  returns: true
  after: {../log: !re '.*\[ERROR *\][^\n]* it broke\n.*'}

- call: log.critical 'it burns' --log-file-level=critical
  returns: true
  after: {../log: !re '.*\[CRITICAL\][^\n]* it burns\n.*'}
