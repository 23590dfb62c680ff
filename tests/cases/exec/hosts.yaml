- setup:
    minion: {hosts.file: $DIR/hosts}
    files: {hosts: "127.0.0.1 localhost\n192.0.2.1 db db.example.org\n"}

- call: hosts.list_hosts
  returns: {127.0.0.1: {aliases: [localhost]}, 192.0.2.1: {aliases: [db, db.example.org]}}

- call: hosts.get_alias 192.0.2.1
  returns: [db, db.example.org]

- call: hosts.get_alias 192.0.2.2
  returns: []

- call: hosts.has_pair 192.0.2.1 db
  returns: true

- call: hosts.has_pair 127.0.0.1 db
  returns: false

- call: hosts.set_host 192.0.2.1 cache
  returns: true
  after: {hosts: !re '127.0.0.1\s+localhost\n192.0.2.1\s+cache\n'}

- call: hosts.add_host 192.0.2.1 cache
  returns: true
  after: {hosts: !re '127.0.0.1\s+localhost\n192.0.2.1\s+db db.example.org cache\n'}

- call: hosts.rm_host 192.0.2.1 db
  returns: true
  after: {hosts: !re '127.0.0.1\s+localhost\n192.0.2.1\s+db.example.org ?\n'}
