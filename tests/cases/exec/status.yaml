- call: status.version
  returns: !sh cat /proc/version

- call: status.time 'in %Y'
  returns: !re in 20\d\d

- call: status.procs
  returns: !has {1: !has {user: root, cmd: !type str}}

- call: status.uptime
  returns: !has {since_t: !type int, seconds: !between [1, !sh "awk '{print $1 + 1}' /proc/uptime"], days: !type int}

- call: status.loadavg
  returns: {1-min: !between [0, 1000], 5-min: !between [0, 1000], 15-min: !between [0, 1000]}

- setup: {needs: machine}

- shell: mkdir /srv/small; mount -t tmpfs -o size=1m small /srv/small; head -c 4096 /dev/zero >/srv/small/file
  call: status.diskusage /srv/small
  returns: {/srv/small: {total: 1048576, available: 1044480}}

- shell: ip link add lan type veth peer other
  call: status.netdev
  returns: !has {lan: !has {iface: lan, rx_bytes: 0, tx_packets: 0}, lo: !has {iface: lo}}

- call: status.netstats
  returns: !has {TcpExt: !has {SyncookiesSent: 0}, IpExt: !has {InNoRoutes: 0}}

- shell: |
    echo '[7] [00001] [ts/0] [ann] [pts/0] [desk] [0.0.0.0] [2023-11-14T22:13:20,000000+00:00]' |
        utmpdump --reverse >/run/utmp
  fakes:
    w: |
      [ "$1" = -fh ] || printf ' 09:20:00 up 1 day\nUSER TTY LOGIN@ IDLE JCPU PCPU WHAT\n'
      echo 'ann      pts/0    09:15    2:03   0.10s  0.02s vi notes'
  call: status.w
  returns: [{user: ann, tty: pts/0, login: "09:15", idle: "2:03", jcpu: 0.10s, pcpu: 0.02s, what: vi notes}]

# The machine has these files in place of the kernel's.
- setup:
    needs: machine
    files:
      cpuinfo: "processor\t: 0\nflags\t\t: fpu\n\nprocessor\t: 1\nmodel name\t: Scratch\nflags\t\t: fpu sse\n"
      stat: "cpu  300 100 250 9000 50 0 20 5 0 0\nintr 7 3 4\nctxt 99\nbtime 1700000000\nsoftirq 3 1 2\n"
      diskstats: " 8 0 sda 10 1 200 30 40 2 600 70 0 80 90\n"
      meminfo: "MemTotal: 4000 kB\nMemFree: 1000 kB\nMemAvailable: 3000 kB\nSwapTotal: 0 kB\nHugePages_Total: 2\n"
      vmstat: "pswpin 1\npswpout 2\n"
    shell: for file in *; do mount --bind $file /proc/$file; done

- call: status.cpuinfo
  returns: {processor: "1", model name: Scratch, flags: [fpu, sse]}

- call: status.cpustats
  returns:
    cpu: {user: 300, nice: 100, system: 250, idle: 9000, iowait: 50, irq: 0, softirq: 20, steal: 5}
    intr: {total: 7, irqs: [3, 4]}
    softirq: {total: 3, softirqs: [1, 2]}
    ctxt: 99
    btime: 1700000000

- call: status.diskstats
  returns:
    sda: !has {major: 8, minor: 0, device: sda, reads_issued: 10, sectors_written: 600, weighted_ms_spent_in_io: 90}

- call: status.meminfo
  returns: !has {MemTotal: {value: "4000", unit: kB}, HugePages_Total: {value: "2"}}

- call: status.vmstats
  returns: {pswpin: 1, pswpout: 2}
