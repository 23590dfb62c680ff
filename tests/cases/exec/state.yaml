- setup:
    files:
      salt://top.sls: "base: {'*': [app]}"
      salt://base.sls: "first: test.nop"
      salt://app.sls: |
        include: [base]
        motd:
          file.managed:
            - name: $DIR/motd
            - contents: hello

- call: state.sls app
  returns:
    test_|-first_|-first_|-nop: !has {result: true, __run_num__: 0, __sls__: base}
    file_|-motd_|-$DIR/motd_|-managed: !has {result: true, __run_num__: 1}
  after: {motd: "hello\n"}

- call: state.sls unknown
  error: unknown

- call: state.test app
  returns: !has {file_|-motd_|-$DIR/motd_|-managed: !has {result: null}}
  after: {motd: null}

- call: state.show_highstate
  returns:
    first: {test: [nop, {order: 10000}], __sls__: base, __env__: base, __sls_included_from__: [app]}
    motd: {file: [{name: $DIR/motd}, {contents: hello}, managed, {order: 10001}], __sls__: app, __env__: base}

- call: state.show_lowstate
  returns:
    - !has {state: test, fun: nop, __id__: first, name: first}
    - !has {state: file, fun: managed, __id__: motd, name: $DIR/motd, contents: hello}

- call: state.show_states
  returns: [base, app]

- call: state.sls_exists app
  returns: true

- call: state.sls_exists unknown
  returns: false
  retcode: 1

- call: state.running
  returns: []

- call: state.soft_kill 20310101000000000000 motd
  returns: null
  prints: {tr -cd a-z <../cache/state_pause/20310101000000000000: motdkill}
