- minion:
    mine_functions: {test.ping: [], no.such: [], greeting: {mine_function: test.echo, text: hello}}
  call: mine.valid
  returns: {test.ping: [], greeting: {test.echo: [{text: hello}]}}
