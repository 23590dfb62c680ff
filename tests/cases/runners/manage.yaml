- name: web1 is connected, and db1 is not
  needs: master
  shell: mkdir -p $ROOT/pki/minions; cp $ROOT/pki/master.pub $ROOT/pki/minions/db1
  call: manage.alived
  returns: [web1]
  then:
    - {call: manage.allowed, returns: [web1]}
    - {call: manage.joined, returns: [web1]}
    - {call: manage.reaped, returns: [web1]}
    - {call: manage.list_state, returns: [web1]}
    - {call: manage.not_alived, returns: [db1]}
    - {call: manage.not_allowed, returns: [db1]}
    - {call: manage.not_joined, returns: [db1]}
    - {call: manage.not_reaped, returns: [db1]}
    - {call: manage.list_not_state, returns: [db1]}
