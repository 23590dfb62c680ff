- call: pkg.version_cmp 1.10 1.9-1
  returns: -1
  name: an unquoted 1.10 is the number 1.1

- call: pkg.version_cmp 1.0~rc1-1 1.0-1
  returns: -1

- call: pkg.version_cmp 1:1.0-1 2.0-1
  returns: 1

- call: pkg.version_cmp 1:2.0-1 2.0-1 ignore_epoch=True
  returns: 0

- call: pkg.normalize_name bash:all
  returns: bash

- call: pkg.normalize_name bash:s390x
  returns: bash:s390x

# Version 1.0 of `app` is installed, with the `app-data` that it needs. Version 2.0 is on offer.
- setup:
    needs: machine
    files:
      /etc/apt/sources.list: "deb [trusted=yes] file:/srv/repo ./\n"
    shell: |
      publish() {
          rm -rf source; mkdir -p source/DEBIAN source/etc /srv/repo; deb=/srv/repo/$1_$2.deb
          printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: t <t@example.com>\nDescription: t\n$3" \
              >source/DEBIAN/control
          echo $2 >source/etc/$1.conf; echo /etc/$1.conf >source/DEBIAN/conffiles
          dpkg-deb -Znone --build source $deb
          { dpkg-deb --field $deb; echo Filename: ./${deb##*/}; echo Size: $(stat -c %s $deb)
            echo SHA256: $(sha256sum <$deb | cut -c-64); echo; } >>/srv/repo/Packages
      }
      publish app-data 1.0; publish app 1.0 'Depends: app-data\n'; publish app 2.0 'Depends: app-data\n'
      for dir in /etc/apt/sources.list.d /etc/apt/apt.conf.d /var/lib/apt /var/lib/dpkg; do mount -t tmpfs empty $dir; done
      touch /var/lib/dpkg/status; mkdir /var/lib/dpkg/updates /var/lib/dpkg/info
      apt-get update -qq; apt-get install -qq app=1.0

- call: pkg.available_version app
  returns: "2.0"
  then:
    - call: pkg.upgrade_available app
      returns: true
    - call: pkg.upgrade_available app-data
      returns: false

- call: pkg.file_list app
  returns: {errors: [], files: !has /etc/app.conf}

- call: pkg.upgrade
  returns: {app: {old: "1.0", new: "2.0"}}
  after: {/etc/app.conf: "2.0\n"}

- call: pkg.remove app
  returns: {app: {old: "1.0", new: ""}}
  after: {/etc/app.conf: "1.0\n"}
  then:
    - call: pkg.autoremove list_only=True
      returns: [app-data]
    - call: pkg.autoremove
      returns: {app-data: {old: "1.0", new: ""}}

- call: pkg.purge app
  returns: !has {installed: {app: {old: "1.0", new: ""}}}
  after: {/etc/app.conf: null}

- call: pkg.hold app
  returns: {app: !has {result: true, changes: {old: install, new: hold}}}
  prints: {apt-mark showhold: app}
  then:
    - call: pkg.upgrade
      returns: {}
    - call: pkg.unhold app
      returns: {app: !has {result: true, changes: {old: hold, new: install}}}
      prints: {apt-mark showhold: ""}

- setup:
    needs: machine
    files:
      /etc/apt/sources.list: "deb file:/srv/a stable main extra\ndeb file:/srv/b stable main\n"
    shell: rm -rf /etc/apt/sources.list.d/*

- call: pkg.get_repo 'deb file:/srv/a stable main'
  returns: !has {type: deb, uri: "file:/srv/a", dist: stable, comps: [main, extra], file: /etc/apt/sources.list}

- call: pkg.get_repo 'deb file:/srv/c stable main'
  returns: {}

- fakes: {apt-get: }
  call: pkg.del_repo 'deb file:/srv/b stable main'
  returns: !has from /etc/apt/sources.list
  after: {/etc/apt/sources.list: "deb file:/srv/a stable main extra\n"}
