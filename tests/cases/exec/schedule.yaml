- setup:
    needs: minion
    before: [schedule.add nightly function=test.ping hours=24 persist=False]

- call: schedule.is_enabled nightly
  returns: !has {name: nightly, function: test.ping, hours: 24, enabled: true}

- call: schedule.is_enabled unknown
  returns: {}

- before: [schedule.disable_job nightly]
  call: schedule.enable_job nightly
  returns: !has {result: true, changes: {nightly: enabled}}
  then:
    - call: schedule.is_enabled nightly
      returns: !has {enabled: true}

- call: schedule.enable_job unknown
  error: unknown

- call: schedule.disable
  returns: !has {result: true, changes: {schedule: disabled}}
  then:
    - call: schedule.is_enabled
      returns: false
    - call: schedule.enable
      returns: !has {result: true, changes: {schedule: enabled}}
    - call: schedule.is_enabled
      returns: true

- call: schedule.save
  returns: !has {result: true}
  after: {../etc/minion.d/_schedule.conf: !has [nightly, "function: test.ping"]}
