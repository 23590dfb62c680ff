- setup:
    files: {fstab: "# Disks\n/dev/sda1 / ext4 defaults 0 1\n/dev/sdb1 /data xfs noatime,ro 0 2\n"}

- call: mount.fstab $DIR/fstab
  returns:
    /: {device: /dev/sda1, fstype: ext4, opts: [defaults], dump: "0", pass: "1"}
    /data: {device: /dev/sdb1, fstype: xfs, opts: [noatime, ro], dump: "0", pass: "2"}

- call: mount.rm_fstab /data /dev/sdb1 $DIR/fstab
  returns: true
  after: {fstab: "# Disks\n/dev/sda1 / ext4 defaults 0 1\n"}

- setup:
    needs: machine
    shell: mkdir /srv/small; mount -t tmpfs small /srv/small

- call: mount.is_mounted /srv/small
  returns: true

- call: mount.mount /srv/new other mkmnt=True fstype=tmpfs opts=size=1m,noexec
  returns: true
  prints: {"findmnt -no SOURCE,OPTIONS /srv/new": !has [other, noexec, size=1024k]}

- call: mount.remount /srv/small small fstype=tmpfs opts=ro
  returns: true
  prints: {findmnt -no OPTIONS /srv/small: !re "ro,.*"}

- call: mount.umount /srv/small
  returns: true
  then:
    - call: mount.is_mounted /srv/small
      returns: false

- files: {swaps: "Filename\tType\tSize\tUsed\tPriority\n/swap.img file 1024 16 -2\n"}
  shell: mount --bind swaps /proc/swaps
  call: mount.swaps
  returns: {/swap.img: {type: file, size: "1024", used: "16", priority: "-2"}}
