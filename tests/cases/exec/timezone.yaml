- setup:
    needs: machine
    files: {/etc/timezone: "Asia/Kolkata\n", /etc/adjtime: "0.0 0 0.0\n0\nUTC\n"}
    shell: ln -sf /usr/share/zoneinfo/Asia/Kolkata /etc/localtime; rm -f /usr/bin/timedatectl

- call: timezone.get_zonecode
  returns: IST

- call: timezone.get_offset
  returns: "+0530"

- call: timezone.set_zone Asia/Tokyo
  returns: true
  prints: {date +%z: "+0900"}
  after: {/etc/timezone: "Asia/Tokyo\n"}

- setup:
    needs: machine
    shell: mkdir -p /run/systemd/system
    fakes: {timedatectl: }

- call: timezone.set_hwclock localtime
  returns: true
  ran: !has [!re timedatectl set-local-rtc (true|1)]
