- call: [slsutil.update, {a: {b: 1, list: [1]}}, {a: {c: 2, list: [2]}}]
  returns: {a: {b: 1, c: 2, list: [2]}}

- call: [slsutil.update, {a: {b: 1}}, {a: {c: 2}}, recursive_update=False]
  returns: {a: {c: 2}}

- call: [slsutil.merge_all, [{list: [1]}, {list: [2], a: 1}, {a: 2}], merge_lists=True]
  returns: {list: [1, 2], a: 2}

- call: [slsutil.deserialize, json, "'{\"a\": [1, null]}'"]
  returns: {a: [1, null]}

- call: [slsutil.deserialize, json, "'{'"]
  error: line 1

- call: slsutil.boolstr 1
  returns: "true"

- call: slsutil.boolstr [] false=never
  returns: never

- setup:
    files: {salt://app/init.sls: ""}

- call: slsutil.dir_exists app
  returns: true

- call: slsutil.dir_exists app/init.sls
  returns: false

- call: slsutil.path_exists app/init.sls
  returns: true

- call: slsutil.path_exists other
  returns: false
