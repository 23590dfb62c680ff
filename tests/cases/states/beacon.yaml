- setup:
    needs: minion
    before: [exec: "beacons.add memusage '[{percent: 99%}]'"]

# Salt reports no change, even at first.
- before: beacon.disabled memusage
  call: beacon.disabled memusage
  outcome: same
  then:
    - exec: beacons.list return_yaml=False
      returns: {memusage: [{percent: 99%}, {enabled: false}]}

- before: [beacon.disabled memusage, beacon.enabled memusage]
  call: beacon.enabled memusage
  outcome: same
  then:
    - exec: beacons.list return_yaml=False
      returns: {memusage: !lacks [{enabled: false}]}

- call: beacon.enabled load
  error: load
  differs: fails, as `beacon.enabled` does
