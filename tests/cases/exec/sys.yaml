- call: sys.list_functions 'test.ec*'
  returns: [test.echo]

- call: sys.list_functions aliases
  returns: [aliases.get_target, aliases.has_target, aliases.list_aliases, aliases.rm_alias, aliases.set_target]

- call: sys.list_functions unknown
  returns: []

- call: sys.list_state_modules 'hos*'
  returns: [host]

- call: sys.state_doc host.absent
  returns: !has {host.absent: !has host}

- call: sys.state_argspec host.only
  returns: {host.only: {args: [name, hostnames], defaults: null, varargs: null, kwargs: null}}

- call: sys.list_runners 'job*'
  returns: [jobs]

- call: sys.list_runner_functions 'jobs.look*'
  returns: [jobs.lookup_jid]

- call: sys.runner_doc jobs.lookup_jid
  returns: {jobs.lookup_jid: !has job}

- call: sys.list_returner_functions syslog
  returns: !has syslog.returner

- call: sys.returner_doc syslog.returner
  returns: {syslog.returner: !has syslog}

- call: sys.returner_argspec syslog.returner
  returns: {syslog.returner: {args: [ret], defaults: null, varargs: null, kwargs: null}}

- name: salt-call gives None, and Salt's minion True
  call: sys.reload_modules
  returns: !any [true, null]
