- setup:
    before: [[grains.setvals, {roles: [web], site: {rack: 4}, tier: gold}]]

- call: grains.fetch site:rack
  returns: 4

- call: grains.fetch site:row default=unknown
  returns: unknown

- call: grains.has_value site:rack
  returns: true

- call: grains.has_value site:row
  returns: false

- call: grains.ls
  returns: !has [id, kernel, os, roles, site]

- call: grains.append roles db
  returns: {roles: [web, db]}
  then:
    - call: grains.get roles
      returns: [web, db]

- call: grains.append tier silver convert=True
  returns: {tier: [gold, silver]}

- call: grains.delval tier
  returns: !has {changes: {tier: null}, result: true}
  after: {../etc/grains: !has "tier: null"}

- call: grains.delval tier destructive=True
  returns: !has {result: true}
  after: {../etc/grains: !lacks tier}
