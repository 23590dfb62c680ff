- setup:
    needs: machine
    files:
      /etc/aliases: "# Mail\npostmaster: root\nteam: ann, bob\n"
    fakes: {newaliases: }

- call: aliases.list_aliases
  returns: {postmaster: root, team: "ann, bob"}

- call: aliases.has_target postmaster root
  returns: true

- call: aliases.has_target postmaster ann
  returns: false

- call: aliases.set_target abuse ann
  returns: true
  after: {/etc/aliases: "# Mail\npostmaster: root\nteam: ann, bob\nabuse: ann\n"}
  ran: [newaliases]

- call: aliases.rm_alias team
  returns: true
  after: {/etc/aliases: "# Mail\npostmaster: root\n"}
  ran: [newaliases]

- call: aliases.rm_alias unknown
  returns: true
  ran: []
