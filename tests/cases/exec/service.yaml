- setup:
    needs: systemd
    files:
      /etc/systemd/system/app.service: |
        [Unit]
        DefaultDependencies=no
        [Service]
        ExecStartPre=/bin/sh -c 'echo start >>/srv/log'
        ExecStart=/bin/sleep 600
        ExecReload=/bin/sh -c 'echo reload >>/srv/log'
        [Install]
        WantedBy=multi-user.target
      /usr/lib/systemd/system/fixed.service: "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/sleep 600\n"

- name: from start to stop
  call: service.start app
  returns: true
  prints: {systemctl is-active app: active}
  then:
    - call: service.get_running
      returns: !all [!has app, !lacks fixed]
    - call: service.reload app
      returns: true
      after: {/srv/log: "start\nreload\n"}
    - call: service.force_reload app no_block=False
      returns: true
      after: {/srv/log: "start\nreload\nreload\n"}
    - call: service.restart app
      returns: true
      after: {/srv/log: "start\nreload\nreload\nstart\n"}
    - call: service.stop app
      returns: true
      prints: {systemctl is-active app || true: inactive}
    - call: service.start unknown
      error: unknown

- name: what units there are
  call: service.available app
  returns: true
  then:
    - {call: service.available unknown, returns: false}
    - {call: service.missing unknown, returns: true}
    - {call: service.missing app, returns: false}
    - {call: service.enabled app, returns: false}
    - {call: service.disabled app, returns: true}
    - {call: service.get_all, returns: !has [app, fixed]}
    - {call: service.get_disabled, returns: !all [!has app, !lacks fixed]}
    - {call: service.get_static, returns: !all [!has fixed, !lacks app]}
    - {call: service.show app, returns: !has {Id: app.service, ActiveState: inactive}}
    - {call: service.offline, returns: false}

- shell: systemctl enable app; systemctl mask fixed
  call: service.unmask fixed
  returns: true
  prints: {systemctl is-enabled fixed: static}
  then:
    - {call: service.enabled app, returns: true}
    - {call: service.disabled app, returns: false}

- shell: systemctl start app; sed -i '1a Description=Renamed' /etc/systemd/system/app.service
  call: service.systemctl_reload
  returns: true
  prints: {systemctl show --value -p Description app: Renamed}
