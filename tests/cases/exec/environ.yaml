- call: environ.get PATH
  returns: !sh echo "$PATH"

- call: environ.get NO_SUCH_VARIABLE default=none-set
  returns: none-set

- call: environ.has_value PATH
  returns: true

- call: environ.has_value PATH /nowhere
  returns: false

- call: environ.item [PATH,NO_SUCH_VARIABLE]
  returns: {PATH: !sh echo "$PATH", NO_SUCH_VARIABLE: ""}

- call: environ.items
  returns: !has {PATH: !sh echo "$PATH"}

- name: it lasts for the job only
  call: [environ.setenv, {COLOUR: red}]
  returns: {COLOUR: red}
  then:
    - call: environ.has_value COLOUR
      returns: false

- call: [environ.setenv, {PATH: false}, false_unsets=True]
  returns: {PATH: null}
