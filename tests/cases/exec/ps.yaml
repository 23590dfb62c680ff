- call: ps.boot_time
  returns: !sh awk '/^btime/ {print $2}' /proc/stat

- call: ps.boot_time time_format=%Y-%m-%d
  returns: !sh date +%F -d @$(awk '/^btime/ {print $2}' /proc/stat)

- call: ps.num_cpus
  returns: !sh getconf _NPROCESSORS_ONLN

- call: ps.get_pid_list
  returns: !has [1, !sh echo $PPID]

- call: ps.status unknown
  returns: []

# The machine has these files in place of the kernel's.
- setup:
    needs: machine
    files:
      stat: "cpu  300 100 250 9000 50 0 20 0 0 0\ncpu0 300 100 250 9000 50 0 20 0 0 0\nbtime 1700000000\n"
      diskstats: " 8 0 sda 10 1 200 30 40 2 600 70 0 80 90 0 0 0 0\n"
      vmstat: "pswpin 1\npswpout 2\n"
      meminfo: |
        MemTotal: 4000 kB
        MemFree: 1000 kB
        MemAvailable: 3000 kB
        Buffers: 100 kB
        Cached: 500 kB
        Active: 700 kB
        Inactive: 800 kB
        Shmem: 50 kB
        Slab: 60 kB
        SReclaimable: 40 kB
        SwapTotal: 2000 kB
        SwapFree: 1500 kB
    shell: for file in *; do mount --bind $file /proc/$file; done

- call: ps.cpu_times
  returns: &times !has {user: 3.0, nice: 1.0, system: 2.5, idle: 90.0, iowait: 0.5, softirq: 0.2}

- call: ps.cpu_times per_cpu=True
  returns: [*times]

- call: ps.disk_io_counters sda
  returns: !has {read_count: 10, write_count: 40, read_bytes: 102400, write_bytes: 307200, read_time: 30, busy_time: 80}

- call: ps.virtual_memory
  returns: !has {total: 4096000, available: 3072000, free: 1024000, percent: 25.0, cached: 552960, shared: 51200}

- call: ps.swap_memory
  returns: {total: 2048000, used: 512000, free: 1536000, percent: 25.0, sin: 4096, sout: 8192}

- setup: {needs: machine}

- shell: ip link add lan type veth peer other
  call: ps.network_io_counters lan
  returns: {bytes_sent: 0, bytes_recv: 0, packets_sent: 0, packets_recv: 0, errin: 0, errout: 0, dropin: 0, dropout: 0}

- shell: |
    echo '[7] [04711] [ts/0] [ann] [pts/0] [desk] [0.0.0.0] [2023-11-14T22:13:20,000000+00:00]' |
        utmpdump --reverse >/run/utmp
  call: ps.get_users
  returns: [{name: ann, terminal: pts/0, host: desk, started: 1700000000.0, pid: 4711}]

# A booted machine sees only its own processes and mounts.
- setup:
    needs: systemd
    shell: |
      cp /bin/sleep /srv/sleeper; setsid /srv/sleeper 600 >/dev/null 2>&1 & echo $! >pid
      until grep -q '(sleeper) S' /proc/$!/stat; do sleep 0.01; done

- shell: mkdir /srv/small; mount -t tmpfs -o size=1m small /srv/small; head -c 262144 /dev/zero >/srv/small/file
  call: ps.disk_partition_usage all=True
  returns: !has
    - !has {mountpoint: /srv/small, device: small, fstype: tmpfs, total: 1048576, used: 262144, percent: 25.0}

- call: ps.pkill sleeper user=nobody
  returns: null
  then:
    - call: ps.status sleeping
      returns: !has [{name: sleeper, pid: !sh cat pid}]
    - call: ps.pkill sleeper
      returns: {killed: [!sh cat pid]}
      prints: {"while [ -e /proc/$(cat pid) ]; do sleep 0.01; done; echo gone": gone}
