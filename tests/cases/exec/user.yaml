- setup:
    needs: machine
    shell: groupadd -g 4711 team; useradd -m -u 4711 -g team -G bin -s /bin/sh -c Ann,1,2,3,x ann

- call: user.getent
  returns: !has
    - {name: ann, uid: 4711, gid: 4711, groups: [bin, team], home: /home/ann, shell: /bin/sh, passwd: x,
       fullname: Ann, roomnumber: "1", workphone: "2", homephone: "3", other: x}

- call: user.list_groups ann
  returns: [bin, team]

- call: user.primary_group ann
  returns: team

- call: user.chuid ann 4712
  returns: true
  prints: {id -u ann: "4712", stat -c %u /home/ann: "4712"}

- call: user.chgid ann 1
  returns: true
  prints: {id -gn ann: daemon}

- call: user.chgroups ann sys
  returns: true
  prints: {id -Gn ann: team sys}

- call: user.chgroups ann sys append=True
  returns: true
  prints: {id -Gn ann: team bin sys}

- call: user.chhome ann /srv/ann persist=True
  returns: true
  prints: {echo ~ann: /srv/ann, stat -c %U /srv/ann: ann}
  after: {/home/ann: null}

- call: user.chshell ann /bin/bash
  returns: true
  after: {/etc/passwd: !has ":/home/ann:/bin/bash\n"}

- call: user.chshell unknown /bin/bash
  error: unknown

- call: user.chroomnumber ann 101
  returns: true
  after: {/etc/passwd: !has ":Ann,101,2,3,x:"}

- call: user.chworkphone ann 555-0100
  returns: true
  after: {/etc/passwd: !has ":Ann,1,555-0100,3,x:"}

- call: user.chhomephone ann 555-0101
  returns: true
  after: {/etc/passwd: !has ":Ann,1,2,555-0101,x:"}

- call: user.chother ann remote
  returns: true
  after: {/etc/passwd: !has ":Ann,1,2,3,remote:"}

- name: Salt returns False though it has renamed the user
  call: user.rename ann anne
  returns: !type bool
  prints: {id -un 4711: anne}

- call: user.rename ann daemon
  error: daemon
