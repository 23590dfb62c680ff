- setup: {needs: machine}

- call: sysctl.default_config
  returns: !re /etc/sysctl(\.d/99-salt)?\.conf

- name: a parameter of the machine's own network
  files: {sysctl.conf: "# Ours\nnet.ipv4.ip_default_ttl = 50\n"}
  call: sysctl.persist net.ipv4.ip_default_ttl 99 config=$DIR/sysctl.conf
  returns: Updated
  after: {sysctl.conf: "# Ours\nnet.ipv4.ip_default_ttl = 99\n"}
  prints: {cat /proc/sys/net/ipv4/ip_default_ttl: "99"}
  then:
    - call: sysctl.persist net.ipv4.ip_default_ttl 99 config=$DIR/sysctl.conf
      returns: Already set

- call: sysctl.persist net.ipv4.unknown 1 config=$DIR/sysctl.conf
  error: net.ipv4.unknown
