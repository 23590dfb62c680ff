- needs: master
  pillar: {resources: {dummy: {resource_ids: [lamp]}}}
  call: resource.list_grains
  eventually: true
  returns: {"dummy:lamp": !has {grain_keys: !type list}}
