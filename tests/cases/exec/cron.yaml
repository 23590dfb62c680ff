- setup:
    needs: machine
    fakes:
      crontab: |
        for last; do :; done
        case "$*" in *-l*) cat /srv/crontab ;; */*) cat "$last" >/srv/crontab ;; *) cat >/srv/crontab ;; esac
    files:
      /srv/crontab: &crontab |
        # by hand
        # Lines below here are managed by Salt, do not edit
        MAILTO=ops
        # SALT_CRON_IDENTIFIER:backup
        5 3 * * * /bin/backup
        @reboot /bin/warm

- call: cron.raw_cron root
  returns: *crontab

- call: cron.list_tab root
  returns: &parsed
    pre: ["# by hand"]
    env: [{name: MAILTO, value: ops}]
    crons:
      - {minute: "5", hour: "3", daymonth: "*", month: "*", dayweek: "*", cmd: /bin/backup, identifier: backup,
         comment: "", commented: false}
    special: [{spec: "@reboot", cmd: /bin/warm, identifier: null, comment: null, commented: false}]

- call: cron.ls root
  returns: *parsed

- call: cron.set_job root 0 12 '*' '*' 1 /bin/report identifier=report
  returns: new
  after: {/srv/crontab: !has "# SALT_CRON_IDENTIFIER:report\n0 12 * * 1 /bin/report\n"}

- call: cron.set_job root 5 4 '*' '*' '*' /bin/backup identifier=backup
  returns: updated
  after: {/srv/crontab: !all [!has "\n5 4 * * * /bin/backup\n", !lacks "5 3"]}

- call: cron.set_job root 5 3 '*' '*' '*' /bin/backup identifier=backup
  returns: present
  after: {/srv/crontab: *crontab}

- call: cron.set_special root @daily /bin/rotate
  returns: new
  after: {/srv/crontab: !has "\n@daily /bin/rotate\n"}

- call: cron.rm_job root /bin/backup identifier=backup
  returns: removed
  after: {/srv/crontab: !all [!lacks backup, !has /bin/warm]}

- call: cron.rm_job root /bin/unknown
  returns: absent

- call: cron.rm_special root /bin/warm
  returns: removed
  after: {/srv/crontab: !all [!lacks /bin/warm, !has /bin/backup]}

- call: cron.set_env root MAILTO admins
  returns: updated
  after: {/srv/crontab: !all [!has "\nMAILTO=admins\n", !lacks ops]}

- call: cron.rm_env root MAILTO
  returns: removed
  after: {/srv/crontab: !lacks MAILTO}
