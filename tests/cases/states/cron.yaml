- setup:
    needs: machine
    fakes:
      crontab: |
        for last; do :; done
        case "$*" in *-l*) cat /srv/crontab ;; */*) cat "$last" >/srv/crontab ;; *) cat >/srv/crontab ;; esac
    files:
      /srv/crontab: "# Lines below here are managed by Salt, do not edit\nMAILTO=ops\nSHELL=/bin/sh\n"

- call: cron.env_absent MAILTO
  changes: {root: MAILTO}
  after: {/srv/crontab: "# Lines below here are managed by Salt, do not edit\nSHELL=/bin/sh\n"}

- call: cron.env_absent UNKNOWN
  outcome: same
