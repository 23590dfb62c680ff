- setup:
    minion: {shop.host: db1, shop.port: 5432, shopping: true}

- call: config.dot_vals shop
  returns: {shop.host: db1, shop.port: 5432}

- call: config.dot_vals unknown
  returns: {}

- call: config.items
  returns: !has {id: web1, shop.port: 5432, file_client: local}
