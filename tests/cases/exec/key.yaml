- setup:
    shell: cp ../pki/minion.pub ../pki/minion_master.pub

- call: key.finger
  returns: !sh grep -v '^-----' ../pki/minion.pub | sha256sum | cut -c-64 | sed 's/../:&/g; s/^://'

- call: key.finger_master hash_type=md5
  returns: !sh grep -v '^-----' ../pki/minion.pub | md5sum | cut -c-32 | sed 's/../:&/g; s/^://'
