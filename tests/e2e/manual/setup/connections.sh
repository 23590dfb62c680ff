echo '127.0.0.1 salt2.example.com' >>/etc/hosts
start_fleet
