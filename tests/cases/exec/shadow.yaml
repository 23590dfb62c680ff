- call: shadow.default_hash
  returns: "!"

- call: shadow.gen_password secret crypt_salt=pepper
  returns: !sh openssl passwd -6 -salt pepper secret

- call: shadow.gen_password secret crypt_salt=pepper algorithm=sha256
  returns: !sh openssl passwd -5 -salt pepper secret

- call: shadow.gen_password secret algorithm=rot13
  error: rot13

- setup:
    needs: machine
    shell: useradd -p hash ann

- call: shadow.set_password ann '$6$pepper$other'
  returns: true
  prints: {"getent shadow ann | cut -d: -f2": $6$pepper$other}

- call: shadow.del_password ann
  returns: true
  prints: {"getent shadow ann | cut -d: -f2": ""}

- call: shadow.lock_password ann
  returns: true
  prints: {"getent shadow ann | cut -d: -f2": "!hash"}

- call: shadow.set_date ann 19000
  returns: true
  prints: {"getent shadow ann | cut -d: -f3": "19000"}

- call: shadow.set_mindays ann 3
  returns: true
  prints: {"getent shadow ann | cut -d: -f4": "3"}

- call: shadow.set_warndays ann 14
  returns: true
  prints: {"getent shadow ann | cut -d: -f6": "14"}

- call: shadow.set_inactdays ann 30
  returns: true
  prints: {"getent shadow ann | cut -d: -f7": "30"}

- call: shadow.set_expire ann 25000
  returns: true
  prints: {"getent shadow ann | cut -d: -f8": "25000"}
