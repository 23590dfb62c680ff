- setup:
    pillar: {app: {tier: gold, port: 80}}

- call: pillar.fetch app:port unmask=True
  returns: 80

- call: pillar.fetch app:host default=none-set unmask=True
  returns: none-set

- call: pillar.keys app
  returns: !unordered [tier, port]

- call: pillar.keys unknown
  error: unknown

- call: [pillar.filter_by, {gold: {disks: 4}, default: {disks: 1}, all: {backup: true}}, app:tier, base=all]
  returns: {disks: 4, backup: true}

- call: [pillar.filter_by, {silver: 2, default: 1}, app:tier]
  returns: 1

- call: pillar.file_exists data.sls
  returns: true

- call: pillar.file_exists other.sls
  returns: false
