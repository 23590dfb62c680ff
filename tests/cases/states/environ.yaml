- name: each job starts without it
  call: environ.setenv COLOUR value=red
  outcome: always
  changes: {COLOUR: red}

- call: environ.setenv several
  args: {value: {COLOUR: red, SHAPE: round}}
  outcome: always
  changes: {COLOUR: red, SHAPE: round}

- call: environ.setenv COLOUR value=[red]
  error: value
