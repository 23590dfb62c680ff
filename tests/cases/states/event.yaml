- call: event.wait app/deployed
  outcome: same

- setup: {needs: master}

- call: event.send app/deployed
  args: {data: {version: 3}}
  outcome: always
  changes: &changes {tag: app/deployed, data: {version: 3}}
  events: &events
    app/deployed: !has {id: web1, data: !has {version: 3}}

- call: event.fire_master app/deployed
  args: {data: {version: 3}}
  outcome: always
  events: *events

- call: event.wait app/deployed
  args: {data: {version: 3}}
  watch: true
  outcome: always
  changes: *changes
  events: *events

- call: event.mod_watch app/deployed
  args: {data: {version: 3}}
  outcome: always
  events: *events
