- call: test.arg 1 two three=[3]
  returns: {args: [1, two], kwargs: {three: [3]}}

- call: test.raw_arg 1 two three=[3]
  returns: {args: [1, two], kwargs: !has {three: [3]}}

- master: {timeout: 17}
  call: test.get_opts
  returns: !has {timeout: 17, interface: 127.0.0.1}

- call: test.sleep 0
  returns: true
