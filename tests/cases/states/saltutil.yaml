- setup:
    files:
      salt://_beacons/a.py: ""
      salt://_engines/b.py: ""
      salt://_grains/c.py: ""
      salt://_modules/d.py: ""
      salt://_pillar/e.py: ""
      salt://_renderers/f.py: ""
      salt://_resources/g/__init__.py: ""
      salt://_returners/h.py: ""
      salt://_states/i.py: ""
      salt://_tops/j.py: ""
      salt://_utils/k.py: ""

- call: saltutil.sync_all all
  changes: !has {beacons: [beacons.a], modules: [modules.d], utils: [utils.k]}

- {call: saltutil.sync_beacons x, changes: {beacons: [beacons.a]}}
- {call: saltutil.sync_engines x, changes: {engines: [engines.b]}}
- {call: saltutil.sync_modules x, changes: {modules: [modules.d]}}
- {call: saltutil.sync_pillar x, changes: {pillar: [pillar.e]}}
- {call: saltutil.sync_renderers x, changes: {renderers: [renderers.f]}}
- {call: saltutil.sync_resources x, changes: {resources: [resources.g.__init__]}}
- {call: saltutil.sync_returners x, changes: {returners: [returners.h]}}
- {call: saltutil.sync_states x, changes: {states: [states.i]}}
- {call: saltutil.sync_tops x, changes: {tops: [tops.j]}}
- {call: saltutil.sync_utils x, changes: {utils: [utils.k]}}

- name: custom grains are fetched before any state runs
  files: {salt://_grains/c.py: "def rack(): return {'rack': 4}"}
  before: saltutil.sync_grains x
  call: saltutil.sync_grains x
  outcome: checked
  then:
    - {exec: grains.get rack, returns: 4}
