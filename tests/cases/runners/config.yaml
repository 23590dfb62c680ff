- setup:
    master: {nodegroups: {web: web*}}

- call: config.get nodegroups:web
  returns: web*

- call: config.get nodegroups/db default=none-set delimiter=/
  returns: none-set
