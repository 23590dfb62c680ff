- call: cmd.watch 'touch $DIR/ran'
  outcome: same
  after: {ran: null}

- call: cmd.watch 'echo again >>$DIR/ran'
  watch: true
  outcome: always
  after: {ran: "again\nagain\n"}

- call: cmd.mod_watch 'echo hello' sfun=wait
  outcome: always
  changes: {pid: !type int, retcode: 0, stdout: hello, stderr: ""}

- setup:
    files: {salt://greet.sh: "#!/bin/sh\necho hello $1\n"}

- call: cmd.wait_script salt://greet.sh
  outcome: same

- call: cmd.wait_script greet source=salt://greet.sh args=you
  watch: true
  outcome: always
  changes: !has {retcode: 0, stdout: hello you}
