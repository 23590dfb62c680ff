- files: {hosts: "127.0.0.1 localhost\n"}
  call: dnsutil.hosts_append $DIR/hosts 192.0.2.1 db,db.example.org
  returns: !has 192.0.2.1 db db.example.org
  after: {hosts: !re "127.0.0.1 localhost\n+192.0.2.1 db db.example.org\n?"}

- files: {hosts: "127.0.0.1 localhost\n192.0.2.1 db cache\n"}
  call: dnsutil.hosts_remove $DIR/hosts cache
  returns: null
  after: {hosts: !re '127.0.0.1\s+localhost\n192.0.2.1\s+db\n'}

- name: a serial from the future only grows
  grains: {dnsserial_example.org: "2099010105"}
  call: dnsutil.serial example.org update=True
  returns: "2099010106"

- call: dnsutil.serial example.org update=True
  returns: !re 20\d{6}01

- setup:
    needs: machine
    fakes:
      dig: |
        case "$*" in
        *AAAA*) echo 2001:db8::1 ;;
        *MX*) echo 10 mail.example.org. ;;
        *NS*) echo ns.example.org. ;;
        *) echo 192.0.2.25 ;;
        esac

- call: dnsutil.check_ip 192.0.2.1
  returns: true

- call: dnsutil.check_ip example.org
  returns: false

- call: dnsutil.AAAA example.org nameserver=192.0.2.53
  returns: ["2001:db8::1"]
  ran: [!has ["@192.0.2.53", example.org]]

- call: dnsutil.MX example.org
  returns: [["10", mail.example.org.]]

- call: dnsutil.MX example.org resolve=True nameserver=192.0.2.53
  returns: [["10", 192.0.2.25]]

- call: dnsutil.NS example.org resolve=False
  returns: [ns.example.org.]
