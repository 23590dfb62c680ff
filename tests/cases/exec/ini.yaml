- setup:
    files: {app.ini: "[web]\nport = 80\nhost = here\n\n[db]\nname = shop\n"}

- call: ini.get_ini $DIR/app.ini
  returns: {web: {port: "80", host: here}, db: {name: shop}}

- call: ini.get_option $DIR/app.ini web port
  returns: "80"

- call: ini.get_option $DIR/app.ini db port
  returns: null

- call: [ini.set_option, $DIR/app.ini, {web: {port: "8080", host: here}}]
  returns: {web: {port: {before: "80", after: "8080"}}}
  after: {app.ini: !has "[web]\nport = 8080\nhost = here\n"}

- call: ini.remove_option $DIR/app.ini web port
  returns: "80"
  after: {app.ini: !has "[web]\nhost = here\n"}

- call: ini.remove_section $DIR/app.ini db
  returns: {name: shop}
  after: {app.ini: !all [!lacks [db, shop], !has port = 80]}
