- call: network.is_loopback 127.8.0.1
  returns: true

- call: network.is_loopback 2001:db8::1
  returns: false

- setup:
    needs: machine
    files:
      /etc/hostname: "web1\n"
      /etc/nsswitch.conf: "passwd: files\ngroup: files\nhosts: files\n"
      /etc/hosts: "127.0.0.1 localhost\n192.0.2.7 web1.example.org web1\n2001:db8::7 web1.example.org\n"
    shell: |
      hostname web1
      ip link add lan address 02:00:00:00:00:07 type veth peer other
      ip link set lan addrgenmode none; ip link set other addrgenmode none
      ip address add 192.0.2.7/24 broadcast + dev lan; ip address add 2001:db8::7/64 dev lan nodad
      ip link set lan up; ip link set other up
      ip route add default via 192.0.2.1; ip neighbour add 192.0.2.1 lladdr 02:00:00:00:00:01 dev lan

- call: network.get_hostname
  returns: web1

- call: network.get_fqdn
  returns: web1.example.org

- name: even without enable_fqdns_grains
  call: network.fqdns
  returns: {fqdns: [web1.example.org]}

- call: network.hw_addr lan
  returns: "02:00:00:00:00:07"

- call: network.hwaddr lo
  returns: "00:00:00:00:00:00"

- call: network.interface lan
  returns: [{address: 192.0.2.7, netmask: 255.255.255.0, broadcast: 192.0.2.255, label: lan}]

- call: network.ifacestartswith 192.0
  returns: [lan]

- call: network.in_subnet 192.0.2.0/25
  returns: true

- call: network.in_subnet 192.0.2.128/25
  returns: false

- call: network.ipaddrs
  returns: [192.0.2.7]

- call: network.ipaddrs include_loopback=True
  returns: [127.0.0.1, 192.0.2.7]

- call: network.ip_addrs6
  returns: ["2001:db8::7"]

- call: network.ipaddrs6 cidr=2001:db9::/32
  returns: []

- call: network.ip_networks
  returns: [192.0.2.0/24]

- call: network.ip_networks6
  returns: ["2001:db8::/64"]

- call: network.subnets6
  returns: ["2001:db8::/64"]

- call: network.routes inet
  returns: !unordered
    - !has {destination: 0.0.0.0, gateway: 192.0.2.1, netmask: 0.0.0.0, flags: UG, interface: lan, addr_family: inet}
    - !has {destination: 192.0.2.0, gateway: 0.0.0.0, netmask: 255.255.255.0, flags: U, interface: lan}

- call: network.routes ipx
  error: ipx

- call: network.ip_neighs
  returns: {"02:00:00:00:00:01": 192.0.2.1}

- fakes: {arp: "echo '? (192.0.2.1) at 02:00:00:00:00:01 [ether] PERM on lan'"}
  call: network.arp
  returns: {"02:00:00:00:00:01": 192.0.2.1}

- fakes: {dig: echo the answer}
  call: network.dig example.org
  returns: the answer
  ran: [!re dig .*example.org]

- fakes: {ping: echo 4 received}
  call: network.ping 192.0.2.1
  returns: 4 received
  ran: [!re ping -c 4 .*192.0.2.1]

- fakes: {ping: exit 1}
  call: network.ping 192.0.2.1 timeout=2 return_boolean=True
  returns: false
  retcode: 1
  ran: [!has [-W 2, -c 4, 192.0.2.1]]

- shell: rm -f /usr/bin/hostnamectl
  call: network.mod_hostname db1
  returns: true
  prints: {hostname: db1}
  after: {/etc/hostname: "db1\n", /etc/hosts: !has db1}

- setup: {needs: systemd}

- name: a listening socket is left out
  files:
    connect.py: |
      import os, signal, socket
      server = socket.create_server(("127.0.0.1", 7000))
      client = socket.create_connection(("127.0.0.1", 7000), source_address=("127.0.0.2", 7001))
      if not os.fork():
          signal.pause()
  shell: /usr/bin/python3 connect.py >/dev/null 2>&1
  call: network.active_tcp
  returns: !unordered
    - {local_addr: 127.0.0.1, local_port: 7000, remote_addr: 127.0.0.2, remote_port: 7001}
    - {local_addr: 127.0.0.2, local_port: 7001, remote_addr: 127.0.0.1, remote_port: 7000}
