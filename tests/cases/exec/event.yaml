- needs: master
  call: [event.fire_master, {version: 3}, app/deployed]
  returns: true
  events:
    app/deployed: !has {id: web1, data: {version: 3}}
