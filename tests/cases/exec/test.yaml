- call: test.arg 1 two [3] four=4
  returns: {args: [1, two, [3]], kwargs: !has {four: 4, __pub_fun: test.arg}}

- call: test.kwarg a=1 b=[x]
  returns: !has {a: 1, b: [x], __pub_fun: test.kwarg}

- call: test.arg_type 1 1.5 text None flag=True
  returns:
    args: [<class 'int'>, <class 'float'>, <class 'str'>, <class 'NoneType'>]
    kwargs: !has {flag: <class 'bool'>}

- call: [test.outputter, {a: [1]}]
  returns: {a: [1]}

- call: test.fib 10
  returns: [55, !type float]

- call: test.fib -1
  error: num must be

- call: test.collatz 6
  returns: [[6, 3.0, 10.0, 5.0, 16.0, 8.0, 4.0, 2.0], !type float]

- call: test.rand_sleep 0
  returns: true

- call: test.assertion True
  returns: null

- call: test.assertion False
  error: Assertion

- call: test.versions_information
  returns: !has {System Versions: !has {release: !sh uname -r, machine: !sh uname -m}}

- setup:
    minion: {test.foo: bar}
    grains: {tier: gold}

- call: test.conf_test
  returns: bar

- call: test.get_opts
  returns: !has {id: web1, test.foo: bar}

- call: test.opts_pkg
  returns: !has {id: web1, grains: !has {tier: gold, kernel: Linux}}

- call: test.attr_call
  returns: !has {tier: gold, kernel: Linux}
