- call: hashutil.base64_b64encode 'get salted'
  returns: Z2V0IHNhbHRlZA==

- call: hashutil.base64_decodestring Z2V0IHNhbHRlZA==
  returns: get salted

- shell: seq 40 >numbers
  call: hashutil.base64_encodefile $DIR/numbers
  returns: !re "MQoyCjMK.{68}\n.{72}\n"

- files: {notes: hello}
  call: hashutil.digest_file $DIR/notes checksum=sha256
  returns: !sh sha256sum <notes | cut -c-64

- call: hashutil.digest_file $DIR/missing
  error: missing

- call: hashutil.hmac_compute hello secret
  returns: !sh printf hello | openssl dgst -sha256 -hmac secret -r | cut -c-64

- call: hashutil.md5_digest héllo
  returns: !sh printf héllo | md5sum | cut -c-32

- call: hashutil.sha256_digest hello
  returns: !sh printf hello | sha256sum | cut -c-64

- call: hashutil.sha512_digest hello
  returns: !sh printf hello | sha512sum | cut -c-128
