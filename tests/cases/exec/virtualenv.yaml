- needs: machine
  fakes:
    virtualenv: case "$*" in *--version*) echo 20.17.1 ;; *) mkdir -p /srv/venv/bin; touch /srv/venv/bin/python ;; esac
  call: virtualenv.create /srv/venv system_site_packages=True
  returns: !has {retcode: 0}
  ran: !has [!re virtualenv --system-site-packages .*/srv/venv]
