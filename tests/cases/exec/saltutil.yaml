- setup:
    files:
      salt://_engines/tick.py: "def start(): pass\n"
      salt://_pillar/vault.py: "def ext_pillar(minion_id, pillar): return {}\n"
      salt://_renderers/upper.py: "def render(data, *args, **kwargs): return data\n"
      salt://_returners/note.py: "def returner(ret): pass\n"
      salt://_utils/first.py: "A = 1\n"
      salt://_utils/second.py: "B = 2\n"

- call: saltutil.sync_engines
  returns: [engines.tick]
  prints: {cat $(find .. -path '*/extmods/engines/tick.py'): "def start(): pass"}
  then:
    - call: saltutil.sync_engines
      returns: []

- call: saltutil.sync_pillar
  returns: [pillar.vault]

- call: saltutil.sync_renderers
  returns: [renderers.upper]

- call: saltutil.sync_returners
  returns: [returners.note]

- call: saltutil.sync_utils
  returns: !unordered [utils.first, utils.second]

- call: saltutil.sync_utils extmod_blacklist=first
  returns: [utils.second]

- setup: {}

- call: saltutil.refresh_modules
  needs: minion
  returns: true

- call: saltutil.term_all_jobs
  returns: []

- setup:
    needs: master
    pillar: {tier: gold}

- before: [cp.cache_file salt://motd]
  files: {salt://motd: hello}
  call: saltutil.clear_cache
  returns: true
  prints: {find ../cache -name motd: ""}

- call: saltutil.pillar_refresh wait=True
  returns: true

- call: saltutil.refresh_resources
  returns: true

- shell: cp ../pki/minion.pub old.pub
  call: saltutil.regen_keys --no-return-event
  returns: null
  prints: {cmp -s old.pub ../pki/minion.pub || echo replaced: replaced}
