- needs: master
  before: [test.arg hello --jid=20310101000000000000]
  master: {runner_returns: true}
  call: jobs.print_job 20310101000000000000
  returns:
    "20310101000000000000": !has
      StartTime: 2031, Jan 01 00:00:00.000000
      Function: runner.test.arg
      Result: !each [!has return]
