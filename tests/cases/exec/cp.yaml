- setup:
    files: {salt://motd: hello, salt://app/run: "#!/bin/sh"}
    shell: chmod 750 ../files/app/run

- call: cp.cache_master
  returns: !unordered [!re .*/app/run, !re .*/motd]

- shell: ln -s run ../files/app/start
  minion: {fileserver_followsymlinks: false}
  call: cp.list_master_symlinks
  returns: {app/start: run}
  then:
    - call: cp.list_master_symlinks prefix=other
      returns: {}

- call: cp.stat_file salt://app/run
  returns: "0750"

- call: cp.stat_file salt://app/run octal=False
  returns: 0100750

- call: cp.stat_file salt://missing
  returns: null

- call: [cp.recv, {/from/a: one, /from/b: two}, $DIR]
  returns: {$DIR/a: true, $DIR/b: true}
  after: {a: one, b: two}

- call: cp.recv_chunked $DIR/new/file b25l compressed=False mode=384
  returns: true
  then:
    - call: cp.recv_chunked $DIR/new/file dHdv append=True compressed=False
      returns: true
      after: {new/file: onetwo}
      prints: {stat -c %a new/file: "600"}
