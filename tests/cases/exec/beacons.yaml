- setup:
    needs: minion
    before: ["beacons.add memusage '[{percent: 99%}]'"]

- call: beacons.list_available return_yaml=False
  returns: !has [diskusage, load, memusage]

- call: "beacons.modify memusage '[{percent: 98%}]'"
  returns: !has {result: true}
  then:
    - call: beacons.list return_yaml=False
      returns: {memusage: [{percent: 98%}]}

- call: beacons.delete memusage
  returns: !has {result: true}
  then:
    - call: beacons.list return_yaml=False
      returns: !lacks memusage

- call: beacons.disable_beacon memusage
  returns: !has {result: true}
  then:
    - call: beacons.list return_yaml=False
      returns: {memusage: [{percent: 99%}, {enabled: false}]}
    - call: beacons.enable_beacon memusage
      returns: !has {result: true}
    - call: beacons.list return_yaml=False
      returns: {memusage: !all [!has [{percent: 99%}], !lacks [{enabled: false}]]}

- call: beacons.enable_beacon load
  error: load

- call: beacons.disable
  returns: !has {result: true}
  then:
    - call: beacons.list return_yaml=False
      returns: !has {enabled: false}
    - call: beacons.enable
      returns: !has {result: true}
    - call: beacons.list return_yaml=False
      returns: !has {enabled: true}
