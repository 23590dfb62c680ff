- setup:
    needs: machine
    shell: |
      mkdir -p source/DEBIAN source/etc; echo 1 >source/etc/app.conf
      printf 'Package: app\nVersion: 1.0\nArchitecture: all\nMaintainer: t <t@example.com>\nDescription: t\n' \
          >source/DEBIAN/control
      dpkg-deb -Znone --build source app.deb
      for dir in /var/lib/apt /var/lib/dpkg; do mount -t tmpfs empty $dir; done
      touch /var/lib/dpkg/status; mkdir /var/lib/dpkg/updates /var/lib/dpkg/info; dpkg -i app.deb

- call: pkg.mod_watch app sfun=removed
  changes: {app: {old: "1.0", new: ""}}
  after: {/etc/app.conf: null}

- name: under listen, it removes what a later state has installed
  files:
    salt://undone.sls: |
      app: {pkg.purged: [listen: [again]]}
      again: {pkg.installed: [sources: [app: $DIR/app.deb], refresh: false]}
  exec: state.apply undone
  returns: !has {pkg_|-listener_app_|-app_|-mod_watch: !has {result: true}}
  after: {/etc/app.conf: null}

- call: pkg.mod_watch app sfun=installed
  outcome: same

- call: pkg.mod_beacon app sfun=latest
  error: takes no beacon
