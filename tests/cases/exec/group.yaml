- setup:
    needs: machine
    shell: groupadd -g 4711 -U daemon,bin team

- call: group.info team
  returns: &team {name: team, gid: 4711, passwd: x, members: [daemon, bin]}

- call: group.info unknown
  returns: {}

- call: group.getent
  returns: !has [*team, !has {name: root, gid: 0}]

- call: group.chgid team 4712
  returns: true
  prints: {getent group team: "team:x:4712:daemon,bin"}

- call: group.members team sys,bin
  returns: true
  prints: {getent group team: !re "team:x:4711:(sys,bin|bin,sys)"}

- call: group.delete team
  returns: true
  after: {/etc/group: !lacks "team:"}
