- setup:
    files:
      salt://_engines/a.py: ""
      salt://_grains/b.py: ""
      salt://_modules/c.py: ""
      salt://_pillar/d.py: ""
      salt://_renderers/e.py: ""
      salt://_returners/f.py: ""
      salt://_states/g.py: ""
      salt://_tops/h.py: ""
      salt://_utils/i.py: ""
      salt://_runners/own.py: "def answer(): return 42\n"

- {call: saltutil.sync_engines, returns: [engines.a]}
- {call: saltutil.sync_grains, returns: [grains.b]}
- {call: saltutil.sync_modules, returns: [modules.c]}
- {call: saltutil.sync_pillar, returns: [pillar.d]}
- {call: saltutil.sync_renderers, returns: [renderers.e]}
- {call: saltutil.sync_returners, returns: [returners.f]}
- {call: saltutil.sync_states, returns: [states.g]}
- {call: saltutil.sync_tops, returns: [tops.h]}
- {call: saltutil.sync_utils, returns: [utils.i]}
- {call: saltutil.sync_utils extmod_blacklist=i, returns: []}

- call: saltutil.sync_runners
  returns: [runners.own]
  then:
    - {call: own.answer, returns: 42}
    - {call: saltutil.sync_runners, returns: []}
