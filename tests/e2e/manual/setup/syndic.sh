# The upper master is on this machine too, at another address. `ssh top.example.com` selects its configuration.
echo '127.0.0.2 top.example.com' >>/etc/hosts
echo 'interface: 127.0.0.1' >/etc/salt/master
mkdir /var/lib/top.example.com
printf '%s\n' 'root_dir: /var/lib/top.example.com' 'interface: 127.0.0.2' 'order_masters: true' 'timeout: 1' \
    'syndic_wait: 1' >/var/lib/top.example.com/master
install <(printf '%s\n' '#!/bin/sh' 'export SALT_CONFIG_DIR=/var/lib/$1' 'shift' 'exec "$@"') /usr/local/bin/ssh
ssh top.example.com brine-master --daemon
start_fleet
