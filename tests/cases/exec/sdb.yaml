- setup:
    minion: {variables: {driver: env}}

- call: sdb.set sdb://variables/COLOUR red
  returns: red

- name: a variable that is set keeps its value
  call: sdb.set sdb://variables/PATH /nowhere
  returns: !sh echo "$PATH"
