- setup:
    before: [exec: [grains.setvals, {roles: [web], tier: gold}]]

- call: grains.exists tier
  outcome: same

- call: grains.exists unknown
  error: does not exist

- call: grains.absent tier destructive=True
  changes: {deleted: tier}
  after: {../etc/grains: !lacks tier}

- call: grains.absent tier
  changes: {grain: tier, value: null}
  after: {../etc/grains: !has "tier: null"}

- call: grains.absent roles
  error: force

- call: grains.append roles value=db
  then:
    - exec: grains.get roles
      returns: [web, db]
