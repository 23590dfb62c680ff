- setup:
    files: {health: all is well}

- call: http.wait_for_successful_query $URL/health match=well status=200 wait_for=30
  outcome: checked

- call: http.wait_for_successful_query $URL/health match=ill wait_for=0
  error: ill
