- setup:
    before: [data.update colour red, data.update size 3]

- call: data.load
  returns: {colour: red, size: 3}

- call: [data.dump, {shape: round}]
  returns: true
  then:
    - call: data.load
      returns: {shape: round}

- call: data.get colour
  returns: red

- call: data.get shape default=flat
  returns: flat

- call: data.get [size,colour]
  returns: [3, red]

- call: data.has_key size
  returns: true

- call: data.pop size
  returns: 3
  then:
    - call: data.has_key size
      returns: false

- call: data.values
  returns: [red, 3]
