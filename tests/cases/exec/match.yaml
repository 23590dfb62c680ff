- setup:
    grains: {site: {rack: r42}, ipv4: [192.0.2.7]}
    pillar: {app: {tier: gold}}

- call: match.list db1,web1
  returns: true

- call: match.list web
  returns: false

- call: match.pcre 'web\d'
  returns: true

- call: match.pcre 'web\d' minion_id=db1
  returns: false

- call: match.grain site:rack:r4*
  returns: true

- call: match.grain site/rack/r5* delimiter=/
  returns: false

- call: match.grain_pcre 'site:rack:r\d+$'
  returns: true

- call: match.pillar_pcre 'app:tier:(gold|silver)'
  returns: true

- call: match.pillar_pcre app:tier:old
  returns: false

- call: match.ipcidr 192.0.2.0/24
  returns: true

- call: match.ipcidr 198.51.100.0/24
  returns: false

- call: [match.filter_by, {db*: {port: 5432}, G@site:rack:r42: {port: 80}}]
  args: {merge: {tls: true}}
  returns: {port: 80, tls: true}

- call: [match.filter_by, {db*: 5432, default: 22}]
  returns: 22

- call: [match.search_by, {front: [web*], back: [db*], paying: [I@app:tier:gold]}]
  returns: [front, paying]

- call: [match.search_by, {back: [db*]}]
  returns: null
