- setup:
    shell: |
      cd $ROOT/pki; mkdir minions minions_pre minions_rejected minions_denied
      for key in minions/web1 minions_pre/web2 minions_pre/db1; do cp master.pub $key; done

- call: key.glob_match web*
  returns: {minions: [web1], minions_pre: [web2]}

- call: key.name_match db1
  returns: {minions_pre: [db1]}

- call: key.glob_match unknown
  returns: {}

- call: [key.accept_dict, {minions_pre: [db1]}]
  returns: {minions: [db1]}
  prints: {ls $ROOT/pki/minions: "db1\nweb1"}

- call: key.reject web*
  returns: {minions: [web1], minions_rejected: [web2]}
  prints: {ls $ROOT/pki/minions: web1, ls $ROOT/pki/minions_rejected: web2}

- call: key.print web1
  returns: {minions: {web1: !has BEGIN PUBLIC KEY}}

- call: key.finger web1
  differs: Fingerprints from the key command
  returns:
    minions:
      web1: &finger !sh grep -v '^-----' $ROOT/pki/master.pub | sha256sum | cut -c-64 | sed 's/../:&/g; s/^://'

- call: key.finger_master
  returns: {local: {master.pub: *finger}}

- call: key.gen new
  returns: {priv: !has PRIVATE KEY, pub: !has BEGIN PUBLIC KEY}
  prints: {find $ROOT/pki -name 'new*': ""}

- call: key.gen_signature None None $ROOT/pki auto_create=True
  returns: true
  prints: {ls $ROOT/pki: !has [master_sign.pem, master_sign.pub, master_pubkey_signature]}
