- needs: machine
  fakes:
    virtualenv: |
      case "$*" in *--version*) echo 20.17.1 ;; *) /usr/bin/python3 -m venv --without-pip /srv/venv ;; esac
  call: virtualenv.manage /srv/venv
  prints: {"/srv/venv/bin/python -c 'import sys; print(sys.prefix)'": /srv/venv}
