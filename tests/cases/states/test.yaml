- call: test.fail_with_changes x
  error: Failure!
  changes: {testing: {old: Unchanged, new: Something pretended to change}}

- call: test.configurable_test_state x comment=fine
  outcome: always
  comment: fine

- call: test.configurable_test_state x changes=False
  outcome: same

- call: test.configurable_test_state x result=False comment=broken
  error: broken

- call: test.show_notification x text=hello
  outcome: same
  comment: hello

- call: test.mod_watch x result=False comment=broken
  error: broken

- setup:
    pillar: {app: {port: 80, hosts: [a], name: shop}}

- call: test.check_pillar x present=app string=app:name listing=app:hosts dictionary=app
  outcome: same

- call: test.check_pillar x listing=app:port
  error: app:port

- call: test.check_pillar x present=db
  error: db
