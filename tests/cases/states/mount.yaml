- files: {fstab: "/dev/sda1 / ext4 defaults 0 1\n/dev/sdb1 /data xfs noatime 0 2\n"}
  call: mount.fstab_absent /dev/sdb1 fs_file=/data config=$DIR/fstab
  after: {fstab: "/dev/sda1 / ext4 defaults 0 1\n"}
