add_user ann
add_user deploy
make_certificate salt /etc/salt/tls/own
cp /etc/salt/tls/{own,authority}.crt
start_fleet
