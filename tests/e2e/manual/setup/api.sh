add_user ann
make_certificate salt /etc/salt/tls/api
start_fleet
