- setup:
    needs: master
    before: [exec: mine.send greeting mine_function=test.echo hello]

- call: cache.mine web1
  returns: {web1: {greeting: hello}}
  then:
    - call: cache.clear_all web1
      returns: true
    - call: cache.mine web1
      returns: {web1: {}}
