- call: module.watch touch
  args: {file.touch: [name: $DIR/ran]}
  outcome: same
  after: {ran: null}

- call: module.watch echo
  args: {test.echo: [text: hello]}
  watch: true
  outcome: always
  changes: {test.echo: hello}

- call: module.mod_watch echo
  args: {test.echo: [text: hello]}
  outcome: always
  changes: {test.echo: hello}
