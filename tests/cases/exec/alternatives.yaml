- setup:
    needs: machine
    shell: |
      update-alternatives --install /usr/bin/answer answer /usr/bin/true 20
      update-alternatives --install /usr/bin/answer answer /usr/bin/false 10

- call: alternatives.show_current answer
  returns: /usr/bin/true

- call: alternatives.show_current unknown
  returns: false

- call: alternatives.display answer
  returns: !sh update-alternatives --display answer

- call: alternatives.check_exists answer /usr/bin/false
  returns: true
  then:
    - call: alternatives.check_exists answer /usr/bin/yes
      returns: false

- call: alternatives.check_installed answer /usr/bin/true
  returns: true
  then:
    - call: alternatives.check_installed answer /usr/bin/false
      returns: false

- call: alternatives.install answer /usr/bin/answer /usr/bin/yes 30
  returns: !has using /usr/bin/yes
  prints: {readlink /etc/alternatives/answer: /usr/bin/yes}

- call: alternatives.remove answer /usr/bin/true
  returns: !has using /usr/bin/false
  prints: {update-alternatives --list answer: /usr/bin/false}

- call: alternatives.set answer /usr/bin/false
  returns: !has in manual mode
  prints: {readlink /etc/alternatives/answer: /usr/bin/false}
  then:
    - call: alternatives.auto answer
      returns: !has in auto mode
      prints: {readlink /etc/alternatives/answer: /usr/bin/true}
