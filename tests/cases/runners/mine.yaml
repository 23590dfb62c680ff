- needs: master
  minion: {mine_enabled: false, mine_functions: {test.echo: [hello]}}
  call: mine.update web1
  returns: {web1: true}
  then:
    - call: mine.get web1 test.echo
      eventually: true
      returns: {web1: hello}
