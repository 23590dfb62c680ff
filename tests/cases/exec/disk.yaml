- setup:
    needs: machine
    shell: mkdir /srv/small; mount -t tmpfs -o nr_inodes=100 small /srv/small; touch /srv/small/a

- call: disk.inodeusage
  returns: !has {/srv/small: {filesystem: small, inodes: "100", used: "2", free: "98", use: 2%}}

- setup:
    shell: truncate -s 2M image; /sbin/mkfs.ext2 -q -L data -U 01234567-89ab-cdef-0123-456789abcdef image

- call: disk.blkid $DIR/image
  returns: {$DIR/image: !has {LABEL: data, TYPE: ext2, UUID: 01234567-89ab-cdef-0123-456789abcdef}}

- needs: machine
  fakes: {lsblk: echo FSTYPE; blkid -o value -s TYPE $3} # without udev, the real one knows no types
  shell: mkdir /srv/data; mount -o loop image /srv/data; ln -s $(findmnt -no SOURCE /srv/data) device
  call: disk.get_fstype_from_path /srv/data/lost+found
  returns: ext2
  then:
    - call: disk.fstype $DIR/device
      returns: ext2
