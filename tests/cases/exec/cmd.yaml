- call: cmd.run_stdout 'echo out; echo err >&2' python_shell=True
  returns: out

- call: cmd.run_stdout 'echo out; exit 3' python_shell=True
  returns: out
  retcode: 3

- name: it returns while the command waits
  shell: mkfifo pipe
  call: cmd.run_bg 'echo done >pipe' cwd=$DIR python_shell=True
  returns: {pid: !type int}
  prints: {cat pipe: done}

- files: {salt://exit.sh: "#!/bin/sh\nexit $1\n"}
  call: cmd.script_retcode salt://exit.sh args="'0'"
  returns: 0
  then:
    - call: cmd.script_retcode salt://exit.sh args="'7'"
      returns: 7
      retcode: 7

- call: cmd.exec_code_all sh 'echo "$1"; echo err >&2' args=[first]
  returns: {pid: !type int, retcode: 0, stdout: first, stderr: err}

- call: cmd.which sh
  returns: !sh command -v sh

- call: cmd.which no-such-program
  returns: null

- call: cmd.has_exec sh
  returns: true

- call: cmd.has_exec no-such-program
  returns: false

- needs: machine
  files: {/etc/shells: "# Login shells\n/bin/sh\n\n/bin/bash\n"}
  call: cmd.shells
  returns: [/bin/sh, /bin/bash]
