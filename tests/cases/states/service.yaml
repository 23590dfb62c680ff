- setup:
    needs: systemd
    files:
      /usr/lib/systemd/system/app.service: |
        [Unit]
        DefaultDependencies=no
        [Service]
        ExecStartPre=/bin/sh -c 'echo start >>/srv/log'
        ExecStart=/bin/sleep 600
        ExecReload=/bin/sh -c 'echo reload >>/srv/log'

- shell: systemctl mask app
  call: service.unmasked app
  prints: {systemctl is-enabled app: static}

- shell: systemctl start app
  call: service.mod_watch app sfun=running reload=True
  outcome: always
  changes: {app: true}
  after: {/srv/log: "start\nreload\nreload\n"}

- setup: {needs: minion}

- name: Salt reports no change, even at first
  before: &state service.mod_beacon app sfun=running beacon=True
  call: *state
  outcome: same
  then:
    - exec: beacons.list return_yaml=False
      returns: {beacon_service_app: !has [{beacon_module: service}]}
