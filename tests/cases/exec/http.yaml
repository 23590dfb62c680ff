- files: {health: all is well}
  call: http.wait_for_successful_query $URL/health wait_for=30 status=True
  returns: !has {body: all is well, status: 200}

- call: http.wait_for_successful_query $URL/missing wait_for=0
  returns: !has {status: 404, error: !has "404"}
  retcode: 1
  differs: a failed `cp.recv` or `http.query`
