- setup:
    needs: machine
    fakes: {halt: , poweroff: , init: , shutdown: , hwclock: }

- call: system.halt
  returns: ""
  ran: [halt]

- call: system.poweroff
  returns: ""
  ran: [poweroff]

- call: system.init 3
  returns: ""
  ran: [init 3]

- call: system.reboot
  returns: ""
  ran: [shutdown -r now]

- call: system.reboot at_time=5
  returns: ""
  ran: [shutdown -r 5]

- call: system.shutdown
  returns: ""
  ran: [shutdown -h now]

- call: system.has_settable_hwclock
  returns: true
  ran: [hwclock --test --systohc]

- fakes: {hwclock: exit 1}
  call: system.has_settable_hwclock
  returns: false

- shell: hostname db1; rm -f /usr/bin/hostnamectl
  call: system.get_computer_name
  returns: db1

- call: system.get_system_date_time "'+0000'"
  returns: !re 20\d\d-\d\d-\d\d \d\d:\d\d:\d\d

# The file `clock` gets the time that would be set: from tests/tools/call.c, or under Salt from this `date`.
- setup:
    needs: machine
    shell: ln -sf /usr/share/zoneinfo/UTC /etc/localtime
    fakes:
      hwclock:
      date: |
        for when; do :; done
        echo $when | sed -E 's/(..)(..)(..)(..)(....).(..)/\5-\1-\2 \3:\4:\6/' >$DIR/clock

- call: system.set_system_date_time 2031 2 3 4 5 6
  returns: true
  after: {clock: "2031-02-03 04:05:06\n"}
  ran: !has [hwclock --systohc]

- call: system.set_system_date_time 2031 2 3 0 5 6 "'+0100'"
  returns: true
  after: {clock: "2031-02-02 23:05:06\n"}

- call: system.set_system_date_time 2031 2 30
  error: no such time
  after: {clock: null}

- call: system.set_system_date 02/03/2031
  returns: true
  after: {clock: !re '2031-02-03 [\d:]+\n'}

- call: system.set_system_time "'11:20 PM'"
  returns: true
  after: {clock: !re '[\d-]+ 23:20:00\n'}
